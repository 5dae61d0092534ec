"""Samples give the right shares, stacks and names, with perf_event and with timers."""

import re
import shutil

import pytest

import harness
from harness import rows_by_name
from recordings import check_recording, record_unchanged

MAIN = "_start;.*;main;run_mode"


@pytest.fixture
def shapes(build):
    return build("sample/shapes.c")


@pytest.fixture
def root_kerf(kerf):
    check = rows_by_name(kerf.json("doctor"), "checks")["perf_event_kernel"]
    if not check["available"]:
        pytest.skip(f"cannot sample the kernel: {check['detail']}")
    return kerf


def record(kerf, options, *command):
    """For a program that would only burn the same time again if it were also run plainly."""
    result = kerf("record", "-q", *options, "--", *command)
    assert result.stdout.endswith("done\n")
    return check_recording(kerf)


def share(report, pattern):
    """The percentage of samples whose stack starts with frames that match the pattern."""
    stacks = report["tables"]["stacks"]
    matching = [row for row in stacks if re.match(f"(?:{pattern})(;|$)", row["stack"])]
    return 100 * sum(row["weight"] for row in matching) / sum(row["weight"] for row in stacks)


def assert_both_children_are_whole(report):
    """They compete for the CPUs, and then timers' ticks fall on them unevenly."""
    shares = [share(report, f"{MAIN};children;heavy"), share(report, f"{MAIN};execed;light")]
    # The kernel's share is that of fork and exec, which a busy host can stretch at will.
    assert min(shares) > 0.15 * sum(shares)
    assert sum(shares) > 0.8 * (100 - share(report, r"(.*;)?\(kernel\)"))


def about(percent):
    return pytest.approx(percent, abs=12)


def line_of(text):
    lines = (harness.PROGRAMS / "sample" / "shapes.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def notes(report):
    return "\n".join(report["notes"])


@pytest.mark.parametrize("flags", ["-O0", "-O2 -fomit-frame-pointer", "-O2 -no-pie"])
def test_shares_and_whole_stacks(either_kerf, build, flags):
    report = record(either_kerf, [], build("sample/shapes.c", "-g", *flags.split()), "split")
    functions = rows_by_name(report, "functions")

    assert functions["heavy"]["self_pct"] == about(75)
    assert functions["light"]["self_pct"] == about(25)
    assert functions["middle"]["self_pct"] < 2
    assert share(report, f"{MAIN};split;middle;heavy") == about(75)
    assert share(report, f"{MAIN};split;light") == about(25)
    assert "heavy" in report["headline"]
    assert report["summary"]["lost_samples"] == 0


def test_timers_say_that_they_stand_in(timer_kerf, shapes):
    result = timer_kerf("record", "--", shapes, "execed")

    assert "sampled with timers" in result.stderr
    assert "perf_event is refused" in notes(check_recording(timer_kerf))


@pytest.mark.parametrize("hz", [100, 4000])
def test_rate(either_kerf, shapes, hz):
    summary = record(either_kerf, [f"--sample={hz}"], shapes, "split")["summary"]

    assert summary["sample_period_ns"] >= 1e9 / hz
    assert summary["samples"] * summary["sample_period_ns"] == pytest.approx(400e6, rel=0.25)


def test_threads(either_kerf, shapes):
    report = record(either_kerf, [], shapes, "threads", "first", "second")
    threads = rows_by_name(report, "threads")

    assert set(threads) == {"shapes", "first", "second"}
    assert len({row["pid"] for row in threads.values()}) == 1
    assert threads["first"]["cpu_ns"] == pytest.approx(150e6, rel=0.3)
    assert share(report, ".*clone3?;start_thread;worker;heavy") == about(75)
    assert share(report, f"{MAIN};threads;light") == about(25)


def test_forked_and_execed_children(either_kerf, shapes):
    report = record(either_kerf, [], shapes, "children")

    assert len({row["pid"] for row in report["tables"]["threads"]}) == 3
    assert_both_children_are_whole(report)


def test_behind_a_shell(either_kerf, shapes):
    report = record(either_kerf, [], "sh", "-c", f"{shapes} execed && env -i {shapes} execed")

    assert share(report, f"{MAIN};execed;light") > 70
    assert sum(row["cpu_ns"] > 100e6 for row in report["tables"]["threads"]) == 2


def test_inlined_frames_and_lines(either_kerf, shapes):
    report = record(either_kerf, [], shapes, "inlined")
    hottest = report["tables"]["lines"][0]

    assert share(report, f"{MAIN};inlined;outer_inline;inner_inline") > 85
    assert (hottest["function"], hottest["line"]) == ("inner_inline",
                                                      line_of("inner_inline's line"))
    assert hottest["file"].endswith("sample/shapes.c")
    assert report["tables"]["functions"][0]["line"] == line_of("void inner_inline")


@pytest.mark.parametrize("source, name", [("names.cc", "shop::Book<int>::add"),
                                          ("names.rs", "names::solver::relax"),
                                          ("names.f90", "solver::relax")])
def test_names_are_as_in_the_source(either_kerf, build, source, name):
    flags = ("-O1", "-g", "-fno-inline") if source.endswith("f90") else ()
    report = record_unchanged(either_kerf, [], build(f"sample/{source}", *flags))
    function = rows_by_name(report, "functions")[name]

    assert function["total_pct"] > 75
    assert function["file"].endswith(source)
    assert share(report, f"_start;.*;{re.escape(name)}") > 75
    assert either_kerf.json("report", "--function", name)["tables"]["callers"]


def test_stripped_functions_keep_their_own_bounds(either_kerf, shapes, workdir):
    harness.run(["strip", "-o", workdir / "bare", shapes])
    symbols = {name: int(address, 16) for address, name in
               re.findall(r"^(\w+) T (\w+)$", harness.run(["nm", shapes]).stdout, re.M)}
    report = record(either_kerf, [], "./bare", "split")
    functions = rows_by_name(report, "functions")

    assert functions[f"bare+{symbols['heavy']:#x}"]["self_pct"] == about(75)
    assert functions[f"bare+{symbols['light']:#x}"]["self_pct"] == about(25)
    assert "bare has no symbols" in notes(report)


@pytest.mark.parametrize("found_by", ["debuglink", "build id"])
def test_separate_debug_file(either_kerf, shapes, workdir, found_by):
    build_id = re.search(r"Build ID: (\w+)", harness.run(["readelf", "-n", shapes]).stdout)[1]
    by_id = workdir / "debug" / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    debug_file = by_id if found_by == "build id" else workdir / "bare.debug"
    by_id.parent.mkdir(parents=True)
    harness.run(["objcopy", "--only-keep-debug", shapes, debug_file])
    link = [f"--add-gnu-debuglink={debug_file}"] if found_by == "debuglink" else []
    harness.run(["objcopy", "--strip-all", *link, shapes, workdir / "bare"])
    report = record(either_kerf, ["--debug-dir", "debug"], "./bare", "inlined")

    assert share(report, f"{MAIN};inlined;outer_inline;inner_inline") > 85
    assert "no symbols" not in notes(report)


def test_system_time_shows_as_kernel(either_kerf, shapes):
    functions = rows_by_name(record(either_kerf, [], shapes, "kernel"), "functions")

    assert functions["(kernel)"]["self_pct"] == about(50)
    assert functions["heavy"]["self_pct"] == about(50)


def test_kernel_samples_keep_their_user_stacks(root_kerf, shapes):
    report = record(root_kerf, [], shapes, "kernel")

    assert share(report, rf"{MAIN};kernel;read_zeros;.*\(kernel\)") == about(50)


def test_stacks_pass_through_vfork(root_kerf, shapes):
    report = record(root_kerf, ["--sample=20000"], shapes, "vforks")

    assert share(report, r"\(cut\);_*vfork") == 0
    assert share(report, f"{MAIN};vforks") > 30


def test_stacks_of_library_constructors_are_whole(either_kerf, build):
    library = build("sample/plugin.c", "-O2", "-g", "-shared", "-fPIC", "-DWORK=at_load",
                    "-DAT_LOAD", name="libearly.so")
    program = build("sample/shapes.c", "-O2", "-g", "-Wl,--no-as-needed", library)
    report = record(either_kerf, [], program, "execed")

    assert share(report, ".*;plugin_entry;at_load") == about(50)
    assert share(report, r".*\((cut|unknown)\)") < 5


def test_time_of_short_processes_is_sampled_or_said_to_be_missing(either_kerf):
    script = "for i in $(seq 200); do /bin/true; done; echo done"
    report = record(either_kerf, ["--sample=100"], "sh", "-c", script)
    summary = report["summary"]

    assert (summary["samples"] * summary["sample_period_ns"] > summary["cpu_ns"] / 2
            or "too short to be sampled" in notes(report))


def test_stacks_pass_through_the_vdso(either_kerf, shapes):
    report = record(either_kerf, [], shapes, "vdso")
    functions = report["tables"]["functions"]
    in_vdso = sum(row["self_pct"] for row in functions if "vdso" in (row["module"] or ""))
    in_kernel = sum(row["self_pct"] for row in functions if row["name"] == "(kernel)")

    assert in_vdso + in_kernel > 40
    assert share(report, f"{MAIN};vdso") + in_kernel > 90


def test_stacks_pass_through_signal_handlers(either_kerf, shapes):
    report = record(either_kerf, [], shapes, "handler")

    assert share(report, f"{MAIN};handler;.*raise;.*on_signal;heavy") > 85


def test_libraries_that_take_turns_at_one_address(either_kerf, build, shapes):
    plugins = [build("sample/plugin.c", "-O2", "-g", "-shared", "-fPIC", f"-DWORK=work_{letter}",
                     name=f"lib{letter}.so") for letter in "ab"]
    report = record(either_kerf, [], shapes, "plugins", *plugins)

    for letter in "ab":
        assert rows_by_name(report, "functions")[f"work_{letter}"]["module"] == f"lib{letter}.so"
        assert share(report, f"{MAIN};plugins;plugin_entry;work_{letter}") == about(50)


def test_stack_deeper_than_8_kb(either_kerf, shapes):
    report = record(either_kerf, [], shapes, "deep", 30, 1000, 200)

    assert share(report, f"{MAIN};deep(;descend){{30}};heavy") > 85
    assert 85 < rows_by_name(report, "functions")["descend"]["total_pct"] <= 100


def test_stack_deeper_than_perf_event_copies_is_marked(perf_kerf, shapes):
    report = record(perf_kerf, [], shapes, "deep", 100, 2000, 200)

    assert share(report, r"\(cut\)(;descend)+;heavy") > 85
    assert "(cut)" in notes(report)


def test_timers_walk_a_stack_deeper_than_64_kb(timer_kerf, shapes):
    report = record(timer_kerf, [], shapes, "deep", 100, 2000, 200)

    assert share(report, f"{MAIN};deep(;descend){{100}};heavy") > 85


def test_stack_of_too_many_frames_is_marked(either_kerf, shapes):
    report = record(either_kerf, [], shapes, "deep", 50000, 8, 200)

    assert share(report, r"\(cut\)(;descend)+;heavy") > 70


@pytest.mark.parametrize("flag", ["-static", "-static-pie"])
def test_static_program_with_perf_event(perf_kerf, build, flag):
    report = record(perf_kerf, [], build("sample/shapes.c", "-O2", "-g", flag, "-w"), "split")

    assert share(report, f"{MAIN};split;middle;heavy") == about(75)


def test_binary_that_deletes_itself(either_kerf, shapes, workdir):
    shutil.copy(shapes, workdir / "app")
    report = record(either_kerf, [], "./app", "vanish", "app")

    assert not (workdir / "app").exists()
    assert share(report, f"{MAIN};vanish;heavy") == about(50)
    assert report["tables"]["lines"][0]["file"].endswith("shapes.c")


def test_recording_outlives_its_binary_and_its_place(either_kerf, shapes, workdir):
    shutil.copy(shapes, workdir / "app")
    before = record(either_kerf, [], "./app", "execed")
    (workdir / "app").unlink()
    (workdir / "run.kerf").rename(workdir / "moved")

    assert check_recording(either_kerf, "moved")["tables"] == before["tables"]


def test_stacks_stay_whole_through_hooks(either_kerf, shapes):
    options = ["--sample", "--trace", "split", "--trace", "middle", "--trace", "heavy"]
    report = record(either_kerf, options, shapes, "split")

    assert share(report, f"{MAIN};split;middle;heavy") == about(75)
    assert rows_by_name(report, "calls")["heavy"]["calls"] == 1


def test_stacks_stay_whole_through_hooks_in_children(either_kerf, shapes):
    report = record(either_kerf, ["--sample", "--trace", "*"], shapes, "children")

    assert_both_children_are_whole(report)


def test_samples_that_land_inside_hooks(either_kerf, shapes):
    report = record(either_kerf, ["--sample", "--trace", "tiny"], shapes, "busy_calls")

    assert share(report, rf"{MAIN};busy_calls|\(kernel\)") > 90
    assert share(report, r".*\((cut|unknown)\)") < 2
