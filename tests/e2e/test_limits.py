"""Input past a limit of docs/limits.md is refused with a message, in little memory and CPU time."""

import json
import os

import pytest

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
DEEP = "[" * 100_000
OMNITRACE = '{"omnitrace": {"causal": {"records": ['
PERUN = '{"header": {}, "collector_info": {}, "global": {"resources": ['
HYPERFINE = '{"results": [{"command": "a", "mean": 1, "times": ['
LOG = "time,name,stream\n"


@pytest.fixture
def refuses(kerf):
    """The CPU limit is far above what a refusal needs: it only ends a run that has gone astray."""
    capped = kerf.under("prlimit", f"--data={256 * MIB}", "--cpu=20")

    def check(phrase, command, *arguments):
        errors = capped(command, *arguments, status=125 if command == "record" else 2).stderr
        assert phrase in errors, errors[:2000]
        assert len(errors) < 2000, errors[:2000]

    return check


def lines(pattern, count):
    return "".join(pattern.replace("#", str(i)) for i in range(count))


def profile(tables=1, columns=1, rows=0):
    schema = {"key": [], "view": "table",
              "columns": [{"name": f"c{i}", "type": "integer"} for i in range(columns)]}
    return json.dumps({"kerf": 1, "kind": "record", "meta": {}, "summary": {}, "notes": [],
                       "schema": {f"t{i}": schema for i in range(tables)},
                       "tables": {f"t{i}": [{}] * rows for i in range(tables)}})


def write_sparse(path, start, size):
    path.write_text(start)
    os.truncate(path, size)


@pytest.mark.parametrize("name, start, limit", [
    ("saved.json", '{"kerf": 1', 128), ("saved.json", '{"kerf": 1, "kind": "causal"', 128),
    ("a.folded", "a;b 1\n", 128), ("a.perf", PERUN, 128), ("hyperfine.json", HYPERFINE, 128),
    ("table.csv", "size,cost\n1,2\n", 128)])
def test_a_large_file(refuses, workdir, name, start, limit):
    write_sparse(workdir / name, start, limit * MIB + 1)

    refuses(f"limit of {limit} MiB", "fit", name)


@pytest.mark.parametrize("name, make, phrase", [
    ("tables.json", lambda: profile(tables=1001), "1000 tables"),
    ("columns.json", lambda: profile(columns=2001), "2000"),
    ("cells.json", lambda: profile(columns=2000, rows=17_000), "cells"),
    ("deep.json", lambda: '{"kerf": 1, "meta": ' + DEEP, "nest"),
    ("deep-omnitrace.json", lambda: OMNITRACE + DEEP, "nest"),
    ("deep.perf", lambda: PERUN + DEEP, "nest"),
    ("deep-hyperfine.json", lambda: HYPERFINE + DEEP, "nest"),
    ("deep.coz", lambda: '{"type": "runtime", "a": ' + DEEP + "\n\n", "nest"),
    ("dense.json", lambda: '{"kerf": 1, "meta": [' + "{}," * 9_000_000, "objects"),
    ("dense-omnitrace.json", lambda: OMNITRACE + "{}," * 9_000_000, "objects"),
    ("dense.perf", lambda: PERUN + "{}," * 9_000_000, "objects"),
    ("dense-hyperfine.json", lambda: HYPERFINE + "{}," * 9_000_000, "objects"),
    ("hungry.json", lambda: '{"kerf": 1, "meta": [' + "{}," * 1_000_000 + "{}]}", "memory"),
    ("line.coz", lambda: "startup\ttime=1\nexperiment\tselected=" + "a" * MIB + "\n", "1 MiB"),
    ("columns.perf", lambda: PERUN + lines('{"uid": "a", "c#": 1},', 1001) + "{}]}}", "1,000"),
    ("cells.csv", lambda: lines("c#,", 999) + "c\n" + ("1," * 999 + "1\n") * 20_001,
     "20,000,000 cells"),
    ("row.csv", lambda: "size,cost\n1,2\n" + "1," * MIB + "\n", "1 MiB"),
    ("names.csv", lambda: "name,size,cost\n" + lines("f#,1,1\nf#,2,2\nf#,3,3\n", 20_001), "20,000"),
    ("log-lines.csv", lambda: LOG + "1\n" * 50_000_000, "50,000,000 lines"),
    ("log-streams.csv", lambda: LOG + lines("1,a,s#\n", 100_001), "100,000"),
    ("log-kinds.csv", lambda: LOG + lines("1,e#,s\n", 20_001), "20,000"),
    ("log-name.csv", lambda: LOG + "1," + "e" * 1025 + ",s\n", "1,024")],
    ids=lambda value: value if isinstance(value, str) and "." in value else "")
def test_too_much_in_a_file(refuses, workdir, name, make, phrase):
    (workdir / name).write_text(make())

    refuses(phrase, "report" if name.startswith("log") else "fit", name)


@pytest.mark.parametrize("name, size, phrase", [
    ("manifest.json", 16 * MIB, "16.0 MiB"), ("symbols/symbols.tsv", 2 * GIB, "2.00 GiB")])
def test_a_large_part_of_a_recording(kerf, refuses, workdir, name, size, phrase):
    kerf("record", "--", "true")
    os.truncate(workdir / "run.kerf" / name, size + 1)

    refuses(phrase, "report")


def test_a_codelet_and_the_files_for_tuning_it(kerf, refuses, workdir, build):
    (workdir / "a.c").write_text("int f(void) { return 0; } int main(void) { return f(); }")
    kerf("capture", "f", "--", build(workdir / "a.c", "-g"))
    write_sparse(workdir / "list.csv", "flags\n", 16 * MIB + 1)
    refuses("16.0 MiB", "tune", "--variants=list.csv", "call.codelet")
    write_sparse(workdir / "compile_commands.json", "[", 128 * MIB + 1)
    refuses("128 MiB", "tune", "--build-dir=.", "call.codelet")
    (workdir / "compile_commands.json").write_text(DEEP)
    refuses("nest", "tune", "--build-dir=.", "call.codelet")

    for name in "pages.zst", "log.zst", "state.zst", "codelet.json":
        os.truncate(workdir / "call.codelet" / name, 17 * GIB)
        refuses(name, "replay", "call.codelet")


JOB = "[job a]\ncommand = true {n}\n"


@pytest.mark.parametrize("text, phrase", [
    ("#" * MIB + "\n", "1.00 MiB"), (lines("[job j#]\ncommand = true\n", 1001), "1000 jobs"),
    (JOB + "param.n = 1..1000000000000\n", "1000"),
    (JOB + "workload.n = string 32769\n", "32"), (JOB + "workload.n = text 1000000000\n", "GiB"),
    (JOB + lines("param.p# = 1\n", 101), "100 parameters"),
    (JOB + lines("workload.w# = string 1\n", 101), "100 workloads")],
    ids=["bytes", "jobs", "values", "string", "text", "parameters", "workloads"])
def test_kerf_ini(kerf, refuses, workdir, text, phrase):
    kerf.run_program("git", "init", "-q")
    kerf.run_program("git", "-c", "user.name=a", "-c", "user.email=a@example.org", "commit",
                     "--allow-empty", "-m", "first")
    (workdir / "kerf.ini").write_text(text)

    refuses(phrase, "history", "run")


@pytest.mark.parametrize("sql, phrase", [
    ("SELECT " + "(" * 10_000, "deep"), ("SELECT 1" + "+1" * 10_000, "1000"),
    ("SELECT 1" + ",1" * 2000, "too many columns"),
    ("SELECT 1" + " UNION SELECT 1" * 500, "too many terms"),
    ("SELECT 1 FROM t0" + ",t0" * 64, "64 tables"), ("SELECT zeroblob(2000000000)", "too big"),
    ("SELECT hex(zeroblob(400000000))", "memory")],
    ids=["nesting", "expression", "columns", "unions", "joins", "value", "memory"])
def test_sql(refuses, workdir, sql, phrase):
    (workdir / "saved.json").write_text(profile())

    refuses(phrase, "query", "saved.json", sql)


@pytest.mark.parametrize("arguments, phrase", [
    (["record", "--trace=f@arg65", "--", "true"], "64"),
    (["record", *(f"--txn=f{i}" for i in range(1001)), "--", "true"], "1000 transactions"),
    (["capture", "f", "--call=" + lines("1#,", 256) + "1", "--", "true"], "256"),
    (["causal", "--speedups=" + lines("#,", 22)[2:-1], "--", "true"], "20"),
    (["bench", *(f"true {i}" for i in range(101))], "100"),
    (["bench", "true " + "a" * 64 * KIB], "65536 bytes"),
    (["diff", *["a"] * 52], "50")],
    ids=["argument", "transactions", "calls", "speed-ups", "commands", "command", "baselines"])
def test_arguments(refuses, arguments, phrase):
    refuses(phrase, *arguments)
