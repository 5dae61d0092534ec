"""Traced calls are counted exactly, and their arguments and results pass through untouched."""

import re

import pytest

import harness
from harness import rows_by_name
from recordings import count_calls, record_tallied, record_unchanged, trace

SHAPES = ["nested", "recursion", "clones", "values", "registers", "errno"]
SQL = """
    CREATE TABLE t(a INTEGER PRIMARY KEY, b TEXT);
    INSERT INTO t SELECT value, printf('%x', value * 7919) FROM generate_series(1, 200);
    CREATE INDEX by_b ON t(b);
    SELECT substr(b, 1, 1), count(*), avg(a) FROM t GROUP BY 1 ORDER BY 2, 1;
"""


@pytest.fixture
def calls(build):
    return build("trace/calls.c")


@pytest.fixture
def crowds(build):
    return build("trace/crowds.c", "-O2", "-mno-red-zone")


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O0"), ("gcc", "-O2"), ("gcc", "-O3"), ("gcc", "-Os"),
    ("gcc", "-O2 -fno-pie -no-pie"), ("gcc", "-O2 -fcf-protection=full -fno-plt"),
    ("clang", "-O0"), ("clang", "-O2 -fuse-ld=lld"),
    ("clang", "-O3 -fno-pie -no-pie -fcf-protection=full"),
])
def test_counts_match_the_programs_own(user_kerf, build, compiler, flags):
    program = build("trace/calls.c", *flags.split(), compiler=compiler)
    record_tallied(user_kerf, program, *SHAPES)


def test_values_survive_a_buffer_that_keeps_filling(user_kerf, calls):
    record_tallied(user_kerf, calls, *SHAPES, options=["--trace=t_*", "--buffer-size=64K"])


@pytest.mark.parametrize("clock", [{}, {"KERF_CLOCK": "monotonic"}], ids=["default", "monotonic"])
def test_avx_values_survive(user_kerf, calls, clock):
    harness.require_cpu_feature("avx")
    record_tallied(user_kerf, calls, "vectors", env=clock)


def test_monotonic_clock(user_kerf, calls):
    report = record_tallied(user_kerf, calls, *SHAPES, "threads", env={"KERF_CLOCK": "monotonic"})
    assert 0 < rows_by_name(report, "calls")["t_descend"]["total_ns"] < report["summary"]["wall_ns"]


def test_tracing_while_sampling(either_kerf, calls):
    record_tallied(either_kerf, calls, *SHAPES, "threads", options=["--trace=t_*", "--sample"])


def test_threads(user_kerf, calls):
    report = record_tallied(user_kerf, calls, "threads")
    events = [row["events"] for row in report["tables"]["threads"] if row["events"]]
    assert events == [report["summary"]["events"] // 40] * 40


@pytest.mark.parametrize("mode", [
    "threads_at_once", "threads_in_turn", "processes_in_turn", "race", "robust_mutexes",
    "main_thread_exit"])
def test_crowds(user_kerf, crowds, mode):
    record_tallied(user_kerf, crowds, mode)


def test_call_sites_past_the_limit_are_counted_but_not_timed(user_kerf, crowds):
    report = record_unchanged(user_kerf, trace("t_step"), crowds, "call_sites", status=0)
    assert count_calls(report) == {"t_step": 200000}
    assert any("not timed" in note for note in report["notes"])


def test_a_million_tail_calls(user_kerf, calls):
    report = record_tallied(user_kerf, calls, "tail_calls")
    for row in report["tables"]["calls"]:
        assert row["self_ns"] <= row["total_ns"] <= report["summary"]["wall_ns"]


def test_clones_go_by_their_functions_name(user_kerf, calls):
    symbols = harness.run(["nm", calls]).stdout
    assert "t_constprop.constprop" in symbols and "t_isra.isra" in symbols
    record_tallied(user_kerf, calls, "clones", options=trace("t_constprop", "t_isra"))


def test_a_call_that_goes_on_into_a_split_part_counts_once(user_kerf, calls):
    assert "t_split.part" in harness.run(["nm", calls]).stdout
    record_tallied(user_kerf, calls, "split", options=trace("t_split"))


def test_sites_that_overlap_count_once(user_kerf, calls):
    record_tallied(user_kerf, calls, "nested", options=trace("t_leaf", "t_*", "calls:t_leaf"))


@pytest.mark.parametrize("mode, root", [("nested", "t_outer"), ("recursion", "t_descend")])
def test_self_times_add_up_to_the_outermost_call(user_kerf, calls, mode, root):
    report = record_tallied(user_kerf, calls, mode)
    rows = rows_by_name(report, "calls")
    whole = rows[root]["total_ns"]
    assert whole == pytest.approx(rows[root]["max_ns"], rel=0.01)
    assert whole == pytest.approx(sum(row["self_ns"] for row in rows.values()), rel=0.01)
    for row in rows.values():
        assert 0 <= row["self_ns"] <= row["total_ns"] <= whole <= report["summary"]["wall_ns"]
        assert row["p50_ns"] <= row["p99_ns"] <= row["p999_ns"] <= row["max_ns"]


def count_with_gdb(kerf, names, *command):
    script = ["set breakpoint pending on", "break __libc_start_main", "run", "delete"]
    for name in names:
        script += [f"break *{name}", "ignore $bpnum 1000000"]
    script += ["continue", "info breakpoints"]
    gdb = kerf.run_program("gdb", "-batch", "-nx", *(f"-ex={line}" for line in script),
                           "--args", *command, env={"SHELL": "/bin/sh"})
    hits = re.findall(r"<(\w+)>\n\s+breakpoint already hit (\d+)", gdb.stdout)
    return {name: int(count) for name, count in hits}


def test_libsqlite3_counts_match_gdb(user_kerf):
    names = ["sqlite3_step", "sqlite3_prepare_v2", "sqlite3_column_text", "sqlite3_free",
             "sqlite3Malloc", "sqlite3VdbeExec", "sqlite3BtreeInsert", "sqlite3GetToken"]
    command = ["sqlite3", "-init", "/dev/null", ":memory:", SQL]
    expected = count_with_gdb(user_kerf, names, *command)
    assert set(expected) == set(names)

    named = record_unchanged(user_kerf, trace(*names), *command, status=0)
    assert count_calls(named) == expected
    assert {row["module"] for row in named["tables"]["calls"]} == {"libsqlite3.so.0"}
    everything = record_unchanged(user_kerf, trace("libsqlite3.so.0:*"), *command)
    assert expected.items() <= count_calls(everything).items()
    assert count_calls(everything, "unfinished") == {}


def test_every_function_of_a_large_program(user_kerf, build):
    program = build(harness.ROOT / "examples" / "sqlite_queries.c", "-O2", "-g",
                    "-l:libsqlite3.a", "-lm")
    sites = user_kerf.json("list", program)["tables"]["sites"]
    assert len(sites) > 1000
    assert sum(site["hookable"] for site in sites) >= 0.99 * len(sites)

    report = record_unchanged(user_kerf, trace("*"), program, "0.002", status=0)
    assert len(count_calls(report)) > 500
    assert count_calls(report)["main"] == 1
    assert count_calls(report, "unfinished") == {}


@pytest.mark.parametrize("site", ["libc.so.6:*", "*:*"])
def test_all_of_libc_under_threads(user_kerf, calls, site):
    report = record_tallied(user_kerf, calls, "threads", "values", options=trace("t_*", site))
    assert count_calls(report)["pthread_create"] == 40


@pytest.mark.parametrize("command", [
    ["ls", "-l", "/usr/include/linux/netfilter"],
    ["bash", "-c", "for i in 3 1 2; do echo $((i * i)); done | sort -n; exit 7"],
    ["perl", "-e", 'eval { die "caught\\n" }; print $@, 2 ** 0.5'],
    ["sqlite3", "-init", "/dev/null", ":memory:", SQL],
    ["git", "hash-object", "/usr/include/stdio.h"],
], ids=lambda command: command[0])
def test_everything_in_a_debian_program(user_kerf, command):
    report = record_unchanged(user_kerf, trace("*:*"), *command)
    assert count_calls(report)["malloc"] > 0


@pytest.mark.parametrize("library", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
def test_a_program_with_its_own_allocator(user_kerf, build, library):
    program = build("trace/calls.c", "-O2", "-fno-builtin", "-Wl,--no-as-needed", f"-l:{library}")
    report = record_tallied(user_kerf, program, "threads", options=trace("t_*", f"{library}:*"))
    assert any(row["module"] == library and row["calls"] >= 40 for row in report["tables"]["calls"])


@pytest.mark.parametrize("compiler, sanitizer", [
    ("gcc", "address"), ("clang", "address"), ("gcc", "thread")])
@pytest.mark.parametrize("site", ["t_*", "malloc", "*:*"])
def test_a_sanitized_program(user_kerf, build, compiler, sanitizer, site):
    program = build("trace/calls.c", "-O1", f"-fsanitize={sanitizer}", compiler=compiler)
    # Older sanitizers collide at random with a widely randomised address space.
    record_tallied(user_kerf, "setarch", "-R", program, "clones", "threads",
                   options=trace("t_*", site))


def test_asan_started_directly(user_kerf, build):
    program = build("trace/calls.c", "-O1", "-fsanitize=address", compiler="gcc")
    record_tallied(user_kerf.under("setarch", "-R"), program, "values", "threads")
