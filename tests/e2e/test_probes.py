"""<kerf/probe.h> compiles everywhere, other tools see its probes, and Kerf counts them exactly."""

import collections
import re
import shutil

import pytest

import harness
from harness import rows_by_name
from recordings import check_recording, count_calls, record_unchanged, trace

INCLUDE = f"-I{harness.ROOT}/include"
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-Wshadow", "-Wconversion"]
COLLECTED = ["-ffunction-sections", "-Wl,--gc-sections"]
HITS = {"request": 40, "copied": 20, "first": 10, "crowded": 10, "crowded_value": 10, "outer": 10,
        "inner": 5, "leaf": 5, "done": 10, "block": 10, "within": 10, "negative": 1, "huge": 1,
        "pointer": 1, "same_pointer": 1}


@pytest.fixture
def kinds(build):
    return build("probes/kinds.c", INCLUDE, "-O2", "-g")


def count_hits(report):
    hits = collections.Counter()
    for row in report["tables"]["probes"]:
        hits[row["name"]] += row["hits"]
    return dict(+hits)


def read_values(kerf):
    """Each probe's values, as Babeltrace reads them."""
    values = collections.defaultdict(list)
    text = harness.run(["babeltrace2", kerf.cwd / "run.kerf" / "ctf"]).stdout
    for name, value in re.findall(r" (\S+): .*{ value = (\d+) }", text):
        values[name].append(int(value))
    return values


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ["-O0", "-std=c89"]), ("gcc", ["-O2", "-masm=intel"]), ("gcc", ["-O3", "-flto"]),
    ("gcc", ["-Os", "-no-pie", *COLLECTED]), ("gcc", ["-O2", "-fuse-ld=gold"]),
    ("clang", ["-O0"]), ("clang", ["-O2", "-flto", "-fuse-ld=lld", *COLLECTED]),
    ("clang", ["-O2", "-fuse-ld=lld", *COLLECTED]), ("g++", ["-O2", "-std=c++98"]),
    ("clang++", ["-O2", "-Wno-deprecated"])])
def test_every_kind(user_kerf, build, compiler, flags):
    program = build("probes/kinds.c", INCLUDE, *STRICT, *flags, compiler=compiler)
    report = record_unchanged(user_kerf, ["--probes", *trace("*starts_with_probe*")], program,
                              status=0)
    values = read_values(user_kerf)

    assert count_hits(report) == HITS
    assert count_calls(report) == {"outer": 10, "inner": 5, "block": 10, "starts_with_probe": 10}
    assert count_calls(report, "unfinished") == {}
    assert {row["name"]: row["count"] for row in report["tables"]["transactions"]} == {
        "request": 10, "block": 10}
    assert values["first"] == values["request:resume"] == list(range(10))
    assert values["negative"] == [2**64 - 2] and values["huge"] == [0xfedcba9876543210]
    assert values["pointer"] == values["same_pointer"]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("flags", [["-O0"], ["-O2", "-ffunction-sections"], ["-O2", "-flto"]])
def test_templates_inline_functions_and_libraries(user_kerf, build, compiler, flags):
    common = [INCLUDE, *STRICT, "-Wold-style-cast", *flags]
    linker = ["-Wl,--gc-sections", *(["-fuse-ld=lld"] if compiler == "clang++" else [])]

    def part(number, *more, name):
        return build("probes/templates.cc", *common, f"-DPART={number}", *more, compiler=compiler,
                     name=name)

    program = part(1, part(2, "-c", name="two.o"),
                   part(3, "-shared", "-fPIC", *linker, name="libthree.so"), *linker, name="parts")
    report = record_unchanged(user_kerf, ["--probes"], program, status=0)

    assert count_hits(report) == {"in_template": 6, "doubled": 6, "in_inline": 6, "in_lambda": 3}
    assert rows_by_name(report, "transactions")["in_inline"]["count"] == 6


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("options, names", [
    (["--probes=cr*"], {"crowded", "crowded_value"}), (["--probes=outer"], {"outer"}),
    (["--probes=inner,leaf", "--probes=done"], {"inner", "leaf", "done"}),
    (["--trace=probe:first"], {"first"})])
def test_a_subset(user_kerf, build, level, options, names):
    program = build("probes/kinds.c", INCLUDE, level)
    report = record_unchanged(user_kerf, options, program, status=0)

    assert count_hits(report) == {name: HITS[name] for name in names}
    assert count_calls(report, "unfinished") == {}
    assert "commonest probe" in report["headline"] or names & {"outer", "inner"}


def test_file_and_line_survive_strip(user_kerf, kinds):
    source = (harness.PROGRAMS / "probes" / "kinds.c").read_text().splitlines()
    stripped = shutil.copy(kinds, user_kerf.cwd)
    harness.run(["strip", stripped])

    for program, file in (kinds, str(harness.PROGRAMS / "probes/kinds.c")), (stripped, "kinds.c"):
        recorded = record_unchanged(user_kerf, ["--probes"], program)["tables"]["probes"]
        listed = user_kerf.json("list", program, "probe:*")["tables"]["sites"]
        assert len(recorded) == len(listed) == 19
        for row in recorded + listed:
            assert row["file"] == file
            assert f"({row['name'].removeprefix('probe:')}" in source[row["line"] - 1]
        assert all(row["kind"] == "probe" and row["hookable"] for row in listed)


def test_gdb_stops_at_a_probe_and_reads_its_value(kinds):
    output = harness.run(["gdb", "-nx", "-batch", "-ex", "break -probe-stap kerf:huge",
                          "-ex", "run", "-ex", "print/x $_probe_arg0", kinds]).stdout

    assert "= 0xfedcba9876543210" in output


def test_a_probe_that_is_off_is_one_nop(build, workdir):
    source = workdir / "one.c"
    source.write_text("#include <kerf/probe.h>\nvoid f(long x) { KERF_PROBE_VALUE(p, x); }\n")
    code = harness.run(["objdump", "-d", build(source, INCLUDE, "-O2", "-c")]).stdout

    assert re.findall(r"^ +\w+:\t[\w ]+\t(\w+)", code, re.MULTILINE) == ["nopl", "ret"]


@pytest.mark.parametrize("compiler", ["gcc", "clang++"])
def test_a_binary_without_probes(user_kerf, build, compiler):
    program = build("probes/kinds.c", INCLUDE, *STRICT, "-Wno-deprecated", "-DKERF_DISABLE",
                    compiler=compiler)
    result = user_kerf("record", "--probes", "--", program, status=125)

    assert "stapsdt" not in harness.run(["readelf", "-S", program]).stdout
    assert result.stdout == user_kerf.run_program(program).stdout
    assert "matched no probe" in result.stderr and "it has no probes" in result.stderr


def test_a_probe_that_does_not_exist(user_kerf, kinds):
    assert "the probes are" in user_kerf("record", "--probes=lief", "--", kinds, status=125).stderr
    assert "no probe in" in user_kerf("list", kinds, "probe:lief", status=2).stderr


def test_a_probe_whose_code_is_something_else(user_kerf, kinds):
    address = int(rows_by_name(user_kerf.json("list", kinds), "sites")["probe:done"]["address"], 16)
    image = bytearray(kinds.read_bytes())
    assert image[address:address + 5] == bytes.fromhex("0f1f440000")
    image[address:address + 5] = b"\x90" * 5
    program = user_kerf.cwd / "changed"
    program.write_bytes(image)
    program.chmod(0o755)
    report = record_unchanged(user_kerf, ["--probes"], program, status=0)

    assert count_hits(report) == {name: hits for name, hits in HITS.items() if name != "done"}
    assert any("cannot switch on probe done" in note for note in report["notes"])


def test_a_probe_from_a_later_header_is_counted_and_left_out(user_kerf, build, workdir):
    source = workdir / "later.c"
    source.write_text('#include <kerf/probe.h>\nint main(void) { KERF_TXN_BEGIN(t); '
                      'KERF_SITE_(77, "novel", "", 0); KERF_TXN_END(t); }\n')
    report = record_unchanged(user_kerf, ["--probes"], build(source, INCLUDE), status=0)

    assert report["summary"]["unknown_events"] == report["summary"]["stray_events"] == 1
    assert [row["route"] for row in report["tables"]["routes"]] == ["t > t"]


def test_another_clock(user_kerf, kinds):
    report = record_unchanged(user_kerf, ["--probes"], kinds, env={"KERF_CLOCK": "monotonic"})

    assert count_hits(report) == HITS


def test_probes_cause_no_page_fault(user_kerf, build):
    program = build("probes/shapes.c", INCLUDE, "-O2", "-g")

    assert user_kerf("record", "-q", "--probes", "--", program,
                     "print_faults_in_flood").stdout == "0\n"


def test_a_new_thread_does_not_stop_to_map_its_whole_buffer(user_kerf, build):
    program = build("probes/shapes.c", INCLUDE, "-O2", "-g")

    assert int(user_kerf("record", "-q", "--probes", "--", program, "new_thread").stdout) < 64
    assert check_recording(user_kerf)["summary"]["transactions"] == 1000


def test_stacks_stay_whole_through_probes(either_kerf, build):
    program = build("probes/shapes.c", INCLUDE, "-O2", "-g")
    either_kerf("record", "-q", "--sample", "--probes", "--", program, *["overload"] * 5)
    stacks = either_kerf.json("report", "--table=stacks")["tables"]["stacks"]
    inside = [row for row in stacks if "(kerf)" in row["stack"] and "ld-linux" not in row["stack"]]

    assert sum(row["weight"] for row in inside) > 5
    assert [row for row in stacks if re.search(r"\((cut|unknown)\).*(flood|overload|kerf)",
                                               row["stack"])] == []


def test_events_are_listed_by_probe(user_kerf, kinds):
    user_kerf("record", "-q", "--probes", "--", kinds)
    check_recording(user_kerf)

    assert len(user_kerf("report", "--events", "--name=request:*",
                         "--format=csv").stdout.splitlines()) == 1 + 40
