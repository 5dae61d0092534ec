"""Other tracers' CTF keeps its events, values and times, alone and merged."""

import csv
import os
import shutil
import struct
from pathlib import Path

import pytest

import harness
from recordings import count_calls
from traces import (EPOCH_NS, Trace, assert_refused, count_events, import_checked,
                    import_unchanged, list_events, make_ticks, print_events)

UUID = "2a6422d0-6cee-11e0-8c08-cb07d7b3a564"
EVERY_TYPE = """
    loglevel = 4;
    context := struct { i32 depth; };
    fields := struct {
        i32 negative; u64 huge; address where;
        integer { size = 3; align = 8; } low; integer { size = 5; align = 1; signed = true; } high;
        floating_point { exp_dig = 8; mant_dig = 24; align = 8; } single;
        floating_point { exp_dig = 11; mant_dig = 53; align = 8; } wide;
        string _string;
        enum : u8 { "a b" = 0 ... 9, other = 10 } state;
        struct { u8 pair[2]; u8 count; struct { u8 x; } points[count]; } nested;
        enum : u8 { number, text } kind;
        variant <kind> { u32 number; string text; } choice;
    };
"""


def get_span(report):
    return [report["summary"][name] for name in ("events", "first_ns", "last_ns")]


@pytest.mark.parametrize("order", ["le", "be"])
def test_every_type_is_kept(kerf, workdir, order):
    trace = Trace(workdir / "in", {"all": EVERY_TYPE}, order=order, context="i32 vtid;")
    bits = {"le": 0b11110_101, "be": 0b101_11110}[order]
    head = (77, -4, -5, 2**64 - 1, 0xdead, bits, 0.5, 0.1)
    trace.add_packet([(5, "all", "iiiQQBfdzBBBBBBBI", *head, 'é "q"', 3, 1, 2, 2, 8, 9, 0, 42)])
    trace.add_packet([(6, "all", "iiiQQBfdzBBBBBz", *head, "", 99, 1, 2, 0, 1, "hi")], cpu=3)

    import_unchanged(kerf, trace.path)
    common = {"depth": -4, "negative": -5, "huge": 2**64 - 1, "where": "0xdead", "low": 5,
              "high": -2, "single": 0.5, "wide": 0.1}
    for path in ("in", "out.kerf"):
        assert [(row["time_ns"], row["tid"], row["fields"]) for row in list_events(kerf, path)] == [
            (EPOCH_NS + 5, 77, {
                **common, "cpu_id": 0, "string": 'é "q"', "state": "a b", "kind": "number",
                "nested": {"pair": [1, 2], "count": 2, "points": [{"x": 8}, {"x": 9}]},
                "choice": {"number": 42}}),
            (EPOCH_NS + 6, 77, {
                **common, "cpu_id": 3, "string": "", "state": 99, "kind": "text",
                "nested": {"pair": [1, 2], "count": 0, "points": []}, "choice": {"text": "hi"}})]


def test_lengths_and_tags_from_further_out_are_repeated(kerf, workdir):
    trace = Trace(workdir / "in", {"far": """
        fields := struct {
            u8 n; enum : u8 { "_int", "_none" } kind;
            struct { u8 items[n]; } inner;
            u8 grid[2][n];
            u8 shared[stream.event.context.width];
            variant <kind> { u8 _int; struct { } _none; } choice;
        };"""}, context="u8 width;")
    trace.add_packet([(1, "far", "B" * 8, 1, 1, 0, 10, 11, 12, 13, 14)])

    import_checked(kerf, "in")
    assert list_events(kerf, "out.kerf")[0]["fields"] == {
        "cpu_id": 0, "width": 1, "n": 1, "kind": "_int",
        "inner": {"items_length": 1, "items": [10]},
        "grid": [{"value_length": 1, "value": [11]}, {"value_length": 1, "value": [12]}],
        "shared_length": 1, "shared": [13], "choice_tag": "as_int", "choice": {"as_int": 14}}


def test_report_takes_a_trace_as_it_is(kerf, workdir):
    make_ticks(workdir / "in")
    imported = import_unchanged(kerf, workdir / "in")

    for path in ("in", "in/metadata", "out.kerf/ctf"):
        report = kerf.json("report", path)
        assert get_span(report) == get_span(imported) == [10, EPOCH_NS + 10, EPOCH_NS + 100]
        assert report["tables"] == imported["tables"]
    assert kerf("report", "in", "--format=csv").stdout == "name,count\ntick,10\n"
    assert count_events(kerf.json("report", "in", "--thread=cpu1", "--since=20ns")) == {"tick": 4}
    assert count_events(kerf.json("report", "in", "out.kerf")) == {"tick": 20}
    assert "offset_s = 1700000000;" in (workdir / "out.kerf/ctf/metadata").read_text()


def test_packetized_metadata(kerf, workdir):
    metadata = make_ticks(workdir / "in", uuid=UUID) / "metadata"
    text = metadata.read_bytes()
    metadata.write_bytes(b"".join(
        struct.pack("<I16sIII5B", 0x75d11d57, bytes.fromhex(UUID.replace("-", "")), 0,
                    8 * (37 + len(part)), 8 * (37 + len(part)), 0, 0, 0, 1, 8) + part
        for part in (text[:500], text[500:])))

    assert count_events(import_unchanged(kerf, workdir / "in")) == {"tick": 10}
    os.truncate(metadata, 700)
    assert_refused(kerf, ["in"], "in/metadata", "cut short", timeout=30)


def make_untimed(path):
    path.mkdir()
    (path / "metadata").write_text("""/* CTF 1.8 */
        trace { major = 1; minor = 8; byte_order = be; };
        event { name = "word"; fields := struct { string text; }; };""")
    (path / "stream-0").write_bytes(b"one\0\0three\0")
    return path


def test_no_clock_and_no_packet_context(kerf, workdir):
    make_untimed(workdir / "in")

    assert get_span(import_checked(kerf, "in")) == [3, None, None]
    for path in ("in", "out.kerf"):
        assert [(row["time_ns"], row["fields"]["text"]) for row in list_events(kerf, path)] == [
            (None, "one"), (None, ""), (None, "three")]
        assert "have no time" in kerf("report", path, "--since=1", status=2).stderr
    make_ticks(workdir / "timed")
    assert_refused(kerf, ["timed", "in"], "cannot merge in with timed")
    make_ticks(workdir / "both/timed")
    make_untimed(workdir / "both/untimed")
    assert_refused(kerf, ["both"], "cannot merge the traces in both")


def test_a_folder_of_traces_with_different_clocks(kerf, workdir):
    make_ticks(workdir / "in/kernel", [1000, 3000], env='domain = "kernel"; cores = 2;')
    make_ticks(workdir / "in/ust/uid/0", [1, 3], order="be", env='domain = "ust"; cores = 2;',
               clock="freq = 1000000; offset_s = 1700000000; offset = 1; absolute = true;")

    import_unchanged(kerf, workdir / "in")
    assert [row["time_ns"] - EPOCH_NS for row in list_events(kerf, "out.kerf")] == [
        1000, 2000, 3000, 4000]
    metadata = (workdir / "out.kerf/ctf/metadata").read_text()
    assert all(entry in metadata for entry in ('domain = "kernel"', 'domain_2 = "ust"', "cores ="))
    assert "cores_2" not in metadata


def test_rotated_chunks_are_one_trace(kerf, workdir):
    make_ticks(workdir / "in/chunk-1", [1, 2], uuid=UUID)
    make_ticks(workdir / "in/chunk-2", [3, 4], uuid=UUID)

    report = import_unchanged(kerf, workdir / "in")
    assert [row["events"] for row in report["tables"]["threads"]] == [2, 2]


def test_discarded_events_stay_counted(kerf, workdir):
    trace = Trace(workdir / "in", {"tick": ""})
    for time, discarded in enumerate([0, 5, 5, 12]):
        trace.add_packet([(time, "tick", "")], discarded=discarded)

    assert import_unchanged(kerf, trace.path)["summary"]["lost_events"] == 12
    for path in ("in", "out.kerf/ctf"):
        assert kerf.json("report", path)["summary"]["lost_events"] == 12
    assert import_checked(kerf, "out.kerf", output="again.kerf")["summary"]["lost_events"] == 12


@pytest.mark.parametrize("counts", [[3], [0, 3, 1]])
def test_a_loss_of_unknown_size_is_noted(kerf, workdir, counts):
    trace = Trace(workdir / "in", {"tick": ""})
    for time, count in enumerate(counts):
        trace.add_packet([(time, "tick", "")], discarded=count)

    assert any("unknown number" in note for note in import_checked(kerf, trace.path)["notes"])


def test_a_trace_without_events(kerf, workdir):
    Trace(workdir / "in", {"tick": ""})
    kerf("import", "in")

    for path in ("in", "run.kerf"):
        assert get_span(kerf.json("report", path)) == [0, None, None]


def test_clock_offset_moves_a_trace(kerf, workdir):
    make_ticks(workdir / "in")

    assert get_span(import_checked(kerf, "in", "--clock-offset", "-1.5s"))[1] == (
        EPOCH_NS + 10 - 1_500_000_000)


def test_more_streams_than_the_soft_limit_on_files(kerf, workdir):
    trace = Trace(workdir / "in", {"tick": ""})
    for stream in range(1100):
        trace.add_packet([(stream, "tick", "")], stream=stream)

    imported = kerf.under("prlimit", "--nofile=100:2000").json("import", "in")
    assert imported["summary"]["events"] == 1100 and "ulimit -n" in imported["notes"][0]


@pytest.fixture
def record(kerf, build):
    def make(output, *options):
        kerf("record", "-q", "-o", output, *options, "--", build("sample/caller.c"), "mixed")
        return kerf.json("report", output)

    return make


def test_a_log_lines_up_with_a_recording(kerf, workdir, record):
    before = record("run.kerf", "--sample=5000", "--trace=spin@arg1", "--trace=batch")
    own = list_events(kerf, "run.kerf")
    entry = next(row for row in own if row["fields"]["function"] == "batch")
    (workdir / "log.csv").write_text("time,name\n0,mark\n")

    after = import_checked(kerf, "run.kerf", "log.csv", f"--clock-offset={entry['time_ns'] + 1}ns",
                           output="run.kerf")
    assert count_calls(after) == count_calls(before) == {"batch": 1, "spin": 2001}
    for table in ("functions", "lines", "stacks"):
        assert sorted(map(str, after["tables"][table])) == sorted(map(str, before["tables"][table]))
    assert after["meta"]["command"] == before["meta"]["command"]
    merged = list_events(kerf, "run.kerf")
    assert merged.pop(merged.index(entry) + 1)["name"] == "mark"
    assert sorted(map(str, merged)) == sorted(map(str, own))
    assert kerf.json("report", "run.kerf.old") == {
        **before, "next": before["next"].replace("run.kerf", "run.kerf.old")}


def test_recordings_with_different_ids_merge(kerf, workdir, build, record):
    first, second = record("a", "--trace=spin"), record("b", "--trace=tick", "--trace=batch")
    kerf("record", "-q", "-o", "c", "--probes", "--",
         build("probes/kinds.c", "-O2", "-g", f"-I{harness.ROOT / 'include'}"))
    make_ticks(workdir / "in")

    merged = import_checked(kerf, "a", "b", "in", "c", "c")
    assert count_calls(merged).items() >= {**count_calls(first), **count_calls(second)}.items()
    parts = [row for path in ("a", "b", "in", "c", "c") for row in list_events(kerf, path)]
    assert any("value" in row["fields"] for row in parts)
    assert sorted(str({**row, "elapsed_ns": 0}) for row in list_events(kerf, "out.kerf")) == sorted(
        str({**row, "elapsed_ns": 0}) for row in parts)
    assert "check --time-unit and --clock-offset" in kerf("import", "a", "in").stdout


def test_probes_and_transactions_are_kept(kerf, workdir, build):
    kerf("record", "-q", "--probes", "--txn=scoped", "--",
         build("probes/kinds.c", "-O2", "-g", f"-I{harness.ROOT / 'include'}"))
    make_ticks(workdir / "in")
    before = kerf.json("report")["tables"]
    after = import_checked(kerf, "run.kerf", "in")["tables"]

    assert after["probes"] == before["probes"] != []
    assert len(before["transactions"]) > 1
    for name, row in harness.rows_by_name({"tables": after}, "transactions").items():
        old = harness.rows_by_name({"tables": before}, "transactions")[name]
        assert row["count"] == old["count"]
        assert row["mean_ns"] == pytest.approx(old["mean_ns"], abs=3)
    assert len(after["transactions"]) == len(before["transactions"])


def test_recordings_at_different_rates_do_not_merge(kerf, record):
    record("a", "--sample=100")
    record("b", "--sample=200")

    assert_refused(kerf, ["a", "b"], "cannot merge b", "kerf report")
    assert_refused(kerf, ["a", "--clock-offset=1"], "does not move a recording")
    assert_refused(kerf, ["a", "--time-unit=s"], "is for event logs")


def test_barectf(kerf, workdir):
    if not shutil.which("barectf"):
        pytest.skip("barectf is not installed")
    sources = harness.PROGRAMS / "import"
    (workdir / "in").mkdir()
    kerf.run_program("barectf", "generate", "--metadata-dir=in", sources / "firmware.yaml")
    kerf.run_program("gcc", "-I.", "-xc", sources / "firmware.c.in", "barectf.c", "-o", "firmware")
    with open(workdir / "in/stream", "wb") as stream:
        kerf.run_program("./firmware", stdout=stream)

    assert count_events(import_unchanged(kerf, workdir / "in")) == {"reading": 100}
    assert list_events(kerf, "out.kerf")[-1]["fields"].items() >= {
        "flags": 3, "volts": 24.75, "sensor": "left", "samples": [-1, 2, -3]}.items()


def test_sample_traces(kerf, workdir):
    """$KERF_CTF_SAMPLES holds traces, and an expected.tsv: trace, events, first_ns, last_ns."""
    if "KERF_CTF_SAMPLES" not in os.environ:
        pytest.skip("KERF_CTF_SAMPLES names no folder of traces")
    folder = Path(os.environ["KERF_CTF_SAMPLES"])
    rows = list(csv.DictReader((folder / "expected.tsv").read_text().splitlines(), delimiter="\t"))
    assert rows
    for row in rows:
        expected = [None if row[name] == "-" else int(row[name])
                    for name in ("events", "first_ns", "last_ns")]
        assert get_span(kerf.json("report", folder / row["trace"])) == expected
        assert get_span(import_unchanged(kerf, folder / row["trace"])) == expected
        assert print_events(workdir / "out.kerf/ctf") == print_events(folder / row["trace"])
