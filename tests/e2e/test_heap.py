"""kerf record --heap counts exactly, or without bias, whichever allocator the program has."""

import re
import signal

import pytest

from attaching import attached, list_remains, running
from harness import PROGRAMS
from recordings import check_recording, record_unchanged
from servers import wait_until

COLUMNS = ["allocations", "allocated_bytes", "leaked_bytes", "temporary_allocations", "peak_bytes"]
ALLOCATORS = [[], ["-Wl,--no-as-needed", "-l:libjemalloc.so.2"],
              ["-Wl,--no-as-needed", "-l:libtcmalloc_minimal.so.4"]]
ALLOCATOR_NAMES = ["glibc", "jemalloc", "tcmalloc"]
UNEXPORTED = ["-static-libstdc++", "-Wl,-u,malloc,-u,_Znwm,--exclude-libs,ALL",
              "-l:libjemalloc_pic.a"]
BATCH_BYTES = 64 << 10
SQL = """create table t(a, b);
    with recursive n(i) as (select 1 union all select i + 1 from n limit 3000)
    insert into t select i, printf('%d%d', i, i * i) from n; create index x on t(b);
    select count(*), max(b) from t group by a % 7;"""


@pytest.fixture
def blocks(build):
    return build("heap/blocks.c")


def profile(kerf, *command, options=("--heap",), **run_options):
    return record_unchanged(kerf, options, *command, **run_options)


def sites(report, prefix="h_"):
    """The columns of each function, summed over its lines."""
    sums = {}
    for row in report["tables"]["heap"]:
        if row["function"].startswith(prefix):
            so_far = sums.get(row["function"], [0] * len(COLUMNS))
            sums[row["function"]] = [a + row[column] for a, column in zip(so_far, COLUMNS)]
    return sums


def stacks(report):
    return {row["stack"]: row for row in report["tables"]["heap_stacks"]}


@pytest.mark.parametrize("mode", ["--heap", "--heap=events"])
@pytest.mark.parametrize("flags", ALLOCATORS, ids=ALLOCATOR_NAMES)
def test_each_function(user_kerf, build, flags, mode):
    # jemalloc has none, and tcmalloc's asks for whole pages.
    lacks_pvalloc = bool(flags)
    report = profile(user_kerf, build("heap/blocks.c", "-O2", "-g", *flags), "each", options=[mode],
                     status=0,
                     env={"WITHOUT_PVALLOC": "1"} if lacks_pvalloc else {})
    found = sites(report)
    # Two of them share an inlined helper.
    both = sites(report, "aligned_into")["aligned_into"]

    assert both[:4] == [20, 3840, 1152, 14]
    assert len(found) == 10 - lacks_pvalloc
    assert {name: row[:4] for name, row in found.items()} == dict.fromkeys(found,
                                                                           [10, 1920, 576, 7])


@pytest.mark.parametrize("flags", [*ALLOCATORS, UNEXPORTED], ids=[*ALLOCATOR_NAMES, "unexported"])
def test_new_and_containers(user_kerf, build, flags):
    report = profile(user_kerf, build("heap/objects.cc", "-O2", "-g", *flags), options=["--heap"],
                     status=0, env={"TCMALLOC_LARGE_ALLOC_REPORT_THRESHOLD": "0"})

    assert [row[:4] for row in sites(report).values()] == [[10, 1920, 576, 7]] * 6
    assert sites(report, "fill")["fill"][:3] == [11, 8 * 2047, 0]


def test_rust_containers(user_kerf, build):
    assert sites(profile(user_kerf, build("heap/vectors.rs")),
                 "vectors::")["vectors::fill"][:3] == [8, 8 * 1020, 0]


def test_fortrans_library_is_no_site(user_kerf, build):
    rows = profile(user_kerf, build("heap/arrays.f90", "-O1", "-g"), status=0)["tables"]["heap"]

    assert sum(row["allocated_bytes"] for row in rows
               if (row["file"] or "").endswith("arrays.f90") and row["line"] == 6) >= 800000
    assert not [row for row in rows if "gfortran" in (row["module"] or "")]


def test_failures_and_empty_blocks(user_kerf, blocks):
    found = sites(profile(user_kerf, blocks, "edges", status=0))

    assert found["h_first"][:3] == [2, 100, 0]
    assert found["h_resize"] == [2, (1 << 20) + 300, 0, 2, 1 << 20]


@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["-O2", *ALLOCATORS[1]]])
def test_all_five_sums_are_the_programs_own(user_kerf, build, flags):
    program = build("heap/blocks.c", "-g", *flags)
    report = profile(user_kerf, program, "shuffle", status=0)
    own = [list(map(int, line.split()))
           for line in user_kerf.run_program(program, "shuffle").stdout.splitlines()]
    tables, summary = report["tables"], report["summary"]

    assert sites(report) == {"h_first": own[0], "h_second": own[1]}
    for table in "heap", "heap_stacks", "heap_sizes":
        for column in "allocations", "allocated_bytes":
            assert sum(row[column] for row in tables[table]) == summary[column]
    assert all(row["min_bytes"] <= row["allocated_bytes"] / row["allocations"] <= row["max_bytes"]
               for row in tables["heap_sizes"])
    assert max(row["highest_bytes"] for row in tables["heap_over_time"]) == summary["peak_bytes"]
    assert summary["events"] < 500


def test_frees_from_other_threads(user_kerf, blocks):
    found = sites(profile(user_kerf, blocks, "threads", status=0))

    assert found["h_first"][:4] == [100000, 10000000, 10000, 0]
    assert found["h_second"][:4] == [100, 5000, 5000, 0]
    assert 100000 - 5 * BATCH_BYTES <= found["h_first"][4] <= 410000


def test_children_that_exit_and_exec(user_kerf, blocks):
    assert sites(profile(user_kerf, "sh", "-c", f"{blocks} children; true", status=0)) == {
        "h_first": [1, 1000000, 1000000, 0, 1000000],
        "h_second": [30, 61000000, 61000000, 0, 3000000]}


@pytest.mark.parametrize("mode, function", [
    ("handed_off", "h_first"), ("gathered", "h_second"), ("children_killed", "h_first"),
    ("array_grown", "h_resize_array"), ("main_ended", "h_first")])
def test_the_peak_is_of_what_is_live(user_kerf, blocks, mode, function):
    report = profile(user_kerf, blocks, mode, status=0)

    assert {name: row[4] for name, row in sites(report).items() if row[4]} == {function: 6000000}
    assert max(row["highest_bytes"] for row in report["tables"]["heap_over_time"]) == pytest.approx(
        6000000, abs=2 * BATCH_BYTES)
    assert not {"malloc", "calloc"} & set(sites(report, ""))


def test_charts_in_text_have_their_whole_span(user_kerf, blocks):
    def lines(table, *options):
        text = user_kerf("report", f"--table={table}", *options).stdout
        return [line.split() for line in text.splitlines() if re.match(r" +[\d.]+ \S+  ", line)]

    tables = profile(user_kerf, blocks, "burst")["tables"]
    every, thinned = lines("heap_over_time", "--all"), lines("heap_over_time", "--limit=3")

    assert len(lines("heap_sizes", "--limit=3")) == len(tables["heap_sizes"]) == 16
    assert len(every) > len(thinned) == 3
    assert (thinned[0], thinned[-1]) == (every[0], every[-1])
    assert any("MiB" in line for line in thinned)


def test_sigkill(user_kerf, blocks):
    assert sites(profile(user_kerf, blocks, "killed", status=137)) == {"h_first": [1000, 10000,
                                                                                   10000, 0, 10000]}


@pytest.mark.parametrize("flags", [["-O2"], ["-O2", "-fno-omit-frame-pointer"]])
def test_stacks_that_end_alike_are_told_apart(user_kerf, build, flags):
    program = build("heap/blocks.c", "-g", *flags)
    found = {stack: row for stack, row in stacks(profile(user_kerf, program, "paths")).items()
             if ";left;" in stack}

    assert len(found) == 4096
    for stack, row in found.items():
        path = int("".join(str(int(name == "right")) for name in stack.split(";")[-13:-1]), 2)
        assert (row["allocations"], row["allocated_bytes"]) == (3, 3 * path)
    assert {stack.split(";")[-3]: row["allocated_bytes"] for stack,
            row in stacks(profile(user_kerf, program, "stretches")).items()
            if ";stretch;" in stack} == {"padded": 100, "bare": 200}


def test_deep_stacks_handlers_and_coroutines(user_kerf, blocks):
    counts = {stack: row["allocations"] for stack,
              row in stacks(profile(user_kerf, blocks, "places", status=0)).items()}

    def count(pattern):
        return sum(number for stack, number in counts.items() if re.search(pattern, stack))

    assert count(r"^\(cut\)(;descend){127};h_first$") == 1
    assert count(r";main;.*;h_second$") == 5
    assert count(r"h_first$") == 6


def test_two_libraries_at_one_address(user_kerf, build, blocks):
    libraries = {name.upper(): str(build("heap/plugin.c", "-O2", "-shared", "-fPIC",
                                         name=f"{name}.so")) for name in ("first", "second")}
    report = profile(user_kerf, blocks, "plugins", status=0, env=libraries)

    assert {row["module"]: row["allocations"] for row in report["tables"]["heap"]
            if row["function"] == "plugin"} == {"first.so": 2, "second.so": 2}


def test_beside_other_sources(either_kerf, blocks):
    report = profile(either_kerf, blocks, "shuffle",
                     options=["--heap", "--sample", "--trace=malloc", "--txn=h_first",
                              "--on-full=wait"])
    counts = {row["name"]: row["calls"] for row in report["tables"]["calls"]}

    assert counts["malloc"] == report["summary"]["allocations"]
    assert counts["h_first"] == sites(report)["h_first"][0]
    assert counts["h_first"] == report["tables"]["transactions"][0]["count"]
    assert all(stack.startswith("_start;") for stack in stacks(report))


def test_sampling_is_unbiased(user_kerf, blocks):
    report = profile(user_kerf, blocks, "plenty", options=["--heap=sampled"], status=0)
    found = sites(report)

    # Each bound is over five standard deviations.
    assert found["h_first"][:2] == pytest.approx([1e6, 48e6], rel=0.35)
    assert found["h_first"][2] == pytest.approx(24e6, rel=0.5)
    assert found["h_resize"][:4] == pytest.approx([1e6, 176e6, 0, 1e6], rel=0.2)
    assert found["h_second"][:2] == pytest.approx([1e5, 1e8], rel=0.25)
    assert [row["allocations"] for row in report["tables"]["heap_sizes"]
            if row["max_bytes"] == 1 << 20] == [1]
    assert all(row["margin_pct"] for row in report["tables"]["heap"])
    assert "estimates" in "".join(report["notes"])


def test_events(user_kerf, blocks):
    profile(user_kerf, blocks, "edges", options=["--heap=events"])
    lines = user_kerf.run_program("babeltrace2", "run.kerf/ctf").stdout
    blocks = re.findall(r"(allocation|free): .*?(?:\"(\w+)\".*)?address = (0x\w+), size = (\d+)",
                        lines)
    listed = user_kerf("report", "--events", "--name=h_resize").stdout

    assert [(kind, allocator, int(size)) for kind, allocator, _, size in blocks[-5:]] == [
        ("free", "", 100), ("allocation", "realloc", 1 << 20), ("free", "", 1 << 20),
        ("allocation", "realloc", 300), ("free", "", 300)]
    assert blocks[0][2] == blocks[-5][2]
    assert blocks[-2][2].lower() in listed.lower() and "main;edges;h_resize" in listed


def test_wrappers_and_exclusions(user_kerf, blocks):
    def functions(*options):
        return set(sites(user_kerf.json("report", *options), ""))

    assert set(sites(profile(user_kerf, blocks, "paths", options=["--heap", "--wrapper=h_first"]),
                     "")) == {"left", "h_second"}
    assert functions("--wrapper=h_*") == {"left", "right"}
    assert functions("--wrapper=h_*", "--wrapper=left", "--wrapper=right") == {"paths"}
    assert functions("--exclude=right") == {"left"}
    assert functions("--function=h_second") == {"h_second"}
    assert functions("--exclude-file=blocks.c") == functions("--exclude-file=*/heap/*") == set()
    assert "locks.c matches nothing" in user_kerf("report", "--exclude-file=locks.c").stdout


def test_lines_or_how_to_get_them(user_kerf, build, blocks):
    source = (PROGRAMS / "heap/blocks.c").read_text().splitlines()
    row = profile(user_kerf, blocks, "killed")["tables"]["heap"][0]
    report = profile(user_kerf, build("heap/blocks.c", "-O2"), "killed")

    assert "h_first" in source[row["line"] - 3] and row["file"].endswith("heap/blocks.c")
    assert (report["tables"]["heap"][0]["function"],
            report["tables"]["heap"][0]["file"]) == ("h_first", None)
    assert "build it with -g" in "".join(report["notes"])


def test_pooling_importing_and_comparing(user_kerf, blocks):
    once = sites(profile(user_kerf, blocks, "killed", options=["--heap", "-o", "a.kerf"]))
    profile(user_kerf, blocks, "threads", options=["--heap", "-o", "b.kerf"])
    user_kerf("import", "a.kerf", "-o", "copy.kerf")

    assert sites(check_recording(user_kerf, "copy.kerf")) == once
    assert sites(user_kerf.json("report", "a.kerf", "b.kerf"))["h_first"][0] == 101000
    assert "pool" in user_kerf("import", "a.kerf", "b.kerf", "-o", "both.kerf", status=2).stderr
    assert "h_first" in user_kerf("diff", "a.kerf", "b.kerf").stdout


def test_sqlite_agrees_with_valgrind(kerf):
    command = ["sqlite3", ":memory:", SQL]
    summary = profile(kerf, *command, status=0)["summary"]
    said = kerf.run_program("valgrind", "--run-libc-freeres=no", *command).stderr.replace(",", "")
    oracle = re.search(r"exit: (\d+) bytes in (\d+) blocks\n"
                       r".*usage: (\d+) allocs \d+ frees (\d+) bytes", said)

    assert summary["allocations"] > 5000
    assert [summary[name] for name in ("leaked_bytes", "leaked_allocations", "allocations",
                                       "allocated_bytes")] == list(map(int, oracle.groups()))


def test_attaching_again_and_again(user_kerf, blocks):
    with running(user_kerf, blocks, "serve") as target:
        for size in 100, 200, 300:
            with attached(user_kerf, target, "--heap") as run:
                target.ask("allocate", 1000)
                target.ask("allocate", size)
            assert sites(run.report)["h_first"][:3] == [2, 1000 + size, size]
            assert "live then" in "".join(run.report["notes"])
            assert list_remains(target.pid) == []
        target.finish()


def test_the_sums_so_far_outlast_kerf(user_kerf, blocks):
    with running(user_kerf, blocks, "serve") as target:
        with attached(user_kerf, target, "--heap", end=signal.SIGKILL):
            wait_until(lambda: "h_resize" in sites(user_kerf.json("report")))
        assert "h_resize" in sites(user_kerf.json("report"))
        assert target.ask("allocate", 10) == 0
        target.finish()


@pytest.mark.parametrize("options, phrase", [
    (["--heap=all"], "sampled"), (["--wrapper=f"], "add --heap"),
    (["--heap", "--wrapper=f@arg0"], "f@arg0"),
    (["--heap", "--txn=f", "--keep-slower-than=1"], "--max-size")])
def test_mistakes(kerf, options, phrase):
    assert phrase in kerf("record", *options, "--", "true", status=125).stderr


def test_what_has_no_heap_profile(kerf, build):
    static = build("trace/only_exit.c", "-static")
    kerf("record", "--", "true")

    assert "record with --heap" in kerf("report", "--exclude=f", status=2).stderr
    assert "cannot profile the heap" in kerf("record", "--heap", "--", static, status=125).stderr
