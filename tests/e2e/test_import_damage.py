"""A damaged trace is named, and a failed import leaves everything as it was."""

import os
import random
import re
import signal
import struct
import time

import pytest

from harness import ANY_STATUS
from recordings import check_recording
from traces import Trace, assert_refused, count_events, make_ticks


def overwrite(offset, data):
    def damage(path):
        with open(path, "r+b") as file:
            file.seek(offset)
            file.write(data)

    return damage


def replace_text(old, new):
    return lambda path: path.write_text(path.read_text().replace(old, new))


def replace_with_fifo(path):
    path.unlink()
    os.mkfifo(path)


DAMAGE = {
    "cut in a packet": ("cpu1", lambda path: os.truncate(path, path.stat().st_size - 5)),
    "cut in a header": ("cpu1", lambda path: os.truncate(path, 10)),
    "zeroed": ("cpu1", lambda path: path.write_bytes(bytes(500))),
    "wrong magic": ("cpu1", overwrite(0, b"\1")),
    "unknown stream class": ("cpu1", overwrite(4, b"\7")),
    "no packet size": ("cpu1", overwrite(32, bytes(16))),
    "unknown event": ("cpu1", overwrite(60, b"\x63")),
    "time leaps": ("cpu1", overwrite(64, b"\xff\xff")),
    "time overflows": ("cpu1", overwrite(64, b"\xff" * 8)),
    "a stray file": ("README", lambda path: path.write_text("Recorded on the test bench. " * 9)),
    "no metadata": ("metadata", lambda path: path.unlink()),
    "empty metadata": ("metadata", lambda path: path.write_text("")),
    "cut metadata": ("metadata", lambda path: os.truncate(path, 500)),
    "unknown type": ("metadata", replace_text("u32 n;", "u33 n;")),
    "a stopped clock": ("metadata", replace_text("freq = 1000000000;", "freq = 0;")),
    "CTF 2": ("metadata", lambda path: path.write_text('\x1e{"type": "preamble", "version": 2}')),
    "a fifo": ("metadata", replace_with_fifo),
}


@pytest.mark.parametrize("case", DAMAGE)
def test_the_damaged_file_is_named(kerf, workdir, case):
    name, damage = DAMAGE[case]
    make_ticks(workdir / "in/a")
    damage(make_ticks(workdir / "in/b") / name)

    assert_refused(kerf, ["in"], f"in/b/{name}")
    for options in ([], ["--events"]):
        assert f"in/b/{name}" in kerf("report", "in", *options, status=2).stderr


def test_causes_are_told_in_plain_words(kerf, workdir):
    replace_text("u32 n;", "u32 n")(make_ticks(workdir / "syntax") / "metadata")
    replace_text("freq = 1000000000;", "")(make_ticks(workdir / "crash") / "metadata")
    os.truncate(make_ticks(workdir / "cut") / "cpu0", 70)

    assert_refused(kerf, ["syntax"], "syntax/metadata", "line 23", "syntax error")
    assert_refused(kerf, ["cut"], "cut/cpu0", "cut short")
    crash = kerf("import", "crash", status=ANY_STATUS)
    assert crash.returncode == 0 or "give each clock a freq" in crash.stderr


def test_a_wrong_index(kerf, workdir):
    trace = Trace(workdir / "in", {"tick": ""})
    trace.add_packet([(1, "tick", "")]).add_packet([(2, "tick", "")])
    (workdir / "in/index").mkdir()
    (workdir / "in/index/cpu0.idx").write_bytes(struct.pack(">4I", 0xc1f1dcc1, 1, 0, 56) + b"".join(
        struct.pack(">7Q", offset, 576, 576, at, at, 0, 0) for at, offset in [(1, 0), (2, 70)]))

    assert_refused(kerf, ["in"], "in/index/cpu0.idx", "remove it")


def test_a_length_of_billions(kerf, workdir):
    trace = Trace(workdir / "in", {"list": "u32 n; u8 items[n];"})
    trace.add_packet([(1, "list", "IB", 100_000_000, 1)])

    assert_refused(kerf, ["in"], "in/cpu0")


def test_random_damage_is_an_error_or_goes_unnoticed(kerf, workdir):
    generator = random.Random(1)
    files = sorted(make_ticks(workdir / "in").iterdir())
    statuses = set()
    for _ in range(60):
        path = generator.choice(files)
        intact = path.read_bytes()
        overwrite(generator.randrange(len(intact)), generator.randbytes(2))(path)
        result = kerf("import", "in", status=ANY_STATUS)
        statuses.add(result.returncode)
        if result.returncode:
            assert re.match(r"kerf: error: (the files of )?in\b", result.stderr), result.stderr
        else:
            check_recording(kerf)
        path.write_bytes(intact)
    assert statuses == {0, 2}


def test_salvage_reports_what_came_before_the_damage(kerf, workdir):
    trace = Trace(workdir / "in", {"tick": ""})
    trace.add_packet([(time, "tick", "") for time in [*range(100), 7, 200]])

    report = kerf.json("report", "in", "--salvage")
    assert count_events(report) == {"tick": 100} and "in/cpu0" in report["notes"][0]


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: os.truncate(path, 0)])
def test_damage_after_the_import_is_named(kerf, workdir, damage):
    kerf("import", make_ticks(workdir / "in"))
    damage(workdir / "run.kerf/ctf/cpu1")

    assert "run.kerf/ctf/cpu1" in kerf("report", status=2).stderr


def test_what_is_no_trace(kerf, workdir):
    (workdir / "empty").mkdir()

    assert_refused(kerf, ["empty"], "empty is not a recording or a CTF trace")
    assert_refused(kerf, ["absent"], "there is no recording absent")
    assert_refused(kerf, ["/bin/true"], "cannot tell what /bin/true is")


@pytest.mark.parametrize("name", ["in", "in/cpu1"])
def test_no_permission_is_not_damage(user_kerf, workdir, name):
    make_ticks(workdir / "in")
    (workdir / name).chmod(0)

    assert_refused(user_kerf, ["in"], f"cannot read {name}", "Permission denied")
    (workdir / name).chmod(0o755)


def test_too_few_descriptors_is_not_damage(kerf, workdir):
    trace = Trace(workdir / "in", {"tick": ""})
    for stream in range(50):
        trace.add_packet([(1, "tick", "")], stream=stream)

    assert_refused(kerf.under("prlimit", "--nofile=40"), ["in"], "all 50 streams", "ulimit")


def test_a_failed_import_keeps_the_output_and_the_one_before(kerf, workdir):
    kerf("import", make_ticks(workdir / "first", [1]))
    kerf("import", make_ticks(workdir / "second", [1, 2]))
    overwrite(60, b"\x63")(make_ticks(workdir / "bad") / "cpu1")

    assert_refused(kerf, ["bad"], "bad/cpu1")
    assert count_events(kerf.json("report", "run.kerf")) == {"tick": 2}
    assert count_events(kerf.json("report", "run.kerf.old")) == {"tick": 1}


def test_outputs_that_are_refused(kerf, workdir):
    make_ticks(workdir / "in")

    assert_refused(kerf, ["in", "-o", "in"], "in is a directory that is not a recording")
    assert_refused(kerf, ["in", "-o", "in/cpu0"], "in/cpu0 is a file")
    assert_refused(kerf, ["in", "-o", "in/cpu0/below"], "cannot create in/cpu0/below")


def test_a_full_disk(kerf, workdir, build):
    limited = kerf.under("prlimit", "--fsize=100000")
    make_ticks(workdir / "in", range(20000))
    kerf("record", "-q", "-o", "calls", "--trace=tick", "--", build("sample/caller.c"), "flood",
         50000)

    assert_refused(limited, ["in"], "File too large", "ulimit -f")
    assert_refused(limited, ["calls"], "cannot write run.kerf", "File too large")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_import_leaves_nothing(kerf, workdir, number):
    Trace(workdir / "in", {"tick": ""}).add_packet([(1, "tick", "")] * 1_000_000)

    with kerf.start("import", "in") as process:
        while not list(workdir.glob(".kerf-*/ctf/cpu0")):
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(number)
        process.communicate(timeout=30)
    assert process.returncode == -number and os.listdir(workdir) == ["in"]
