"""What the tests of kerf query and of the SQLite export share."""

import collections
import json

import harness
from traces import Trace

HOSTILE = ['a"; DROP TABLE x; --', "</script><img onerror=x>", "=cmd()", "\x1b[2J", "é'`]"]
ENTRY, EXIT = "lttng_ust_cyg_profile:func_entry", "lttng_ust_cyg_profile:func_exit"

# The options of kerf record, a program, and its arguments.
RUNS = {
    "calls": (["--sample=5000", "--trace=spin@arg1", "--trace=recurse", "--trace=tick"],
              "sample/caller.c", ["mixed"]),
    "jumps": (["--trace=t_*"], "trace/jumps.c", ["longjmp", "thread_exit"]),
    "probes": (["--probes", "--trace=step"], "probes/shapes.c",
               ["across_threads", "routes", "forks"]),
    "broken": (["--txn=handle@arg1", "--txn=recurse"], "probes/shapes.c", ["cut_off"]),
}


def record(kerf, build, name):
    options, source, arguments = RUNS[name]
    kerf("record", "-q", "--on-full=wait", *options, "--",
         build(source, f"-I{harness.ROOT}/include", "-O2", "-g"), *arguments)
    return kerf.cwd / "run.kerf"


def make_function_trace(path):
    """Two threads' calls, of which one is cut off by a loss and one by the end."""
    trace = Trace(path, {ENTRY: "address addr;", EXIT: "address addr;"}, context="i32 vtid;")
    trace.add_packet([(0, ENTRY, "iQ", 1, 1), (2, ENTRY, "iQ", 2, 1), (3, ENTRY, "iQ", 1, 2),
                      (7, EXIT, "iQ", 1, 2), (10, EXIT, "iQ", 1, 1)])
    trace.add_packet([(20, ENTRY, "iQ", 3, 2)], discarded=2)
    return path


def save_profile(path, tables):
    """tables maps each name to its columns' types, by name, and its rows, as lists."""
    path.write_text(json.dumps({
        "kerf": 1, "kind": "test",
        "schema": {name: {"columns": [{"name": column, "type": kind}
                                      for column, kind in columns.items()]}
                   for name, (columns, _) in tables.items()},
        "tables": {name: [dict(zip(columns, row)) for row in rows]
                   for name, (columns, rows) in tables.items()}}))
    return path


def quote(name):
    return '"' + name.replace('"', '""') + '"'


def assert_totals_agree(select, report):
    """select(sql) gives tuples. The each_ tables must add up to the report's tables."""
    tables = report["tables"]
    calls = collections.defaultdict(lambda: (0, 0, 0, 0))
    for row in (row for row in tables["calls"] if row["calls"]):
        calls[row["name"]] = tuple(
            total + row[column] for total, column
            in zip(calls[row["name"]], ["calls", "unfinished", "total_ns", "self_ns"]))

    assert select("SELECT count(*) FROM each_event") == [(report["summary"]["events"],)]
    assert {name: tuple(rest) for name, *rest in select(
        "SELECT name, count(*), sum(NOT finished), total(duration_ns * NOT recursive),"
        " total(self_ns) FROM each_call GROUP BY 1")} == calls
    assert set(select("SELECT name, category, sum(intact), sum(NOT intact), max(duration_ns)"
                      " FROM each_transaction GROUP BY 1, 2")) == {
        (row["name"], row["category"], row["count"], row["incomplete"], row["max_ns"])
        for row in tables.get("transactions", []) if row["count"] or row["incomplete"]}
    assert set(select("SELECT name, route, count(*) FROM each_transaction WHERE intact"
                      " GROUP BY 1, 2")) == {
        (row["txn"], row["route"], row["count"]) for row in tables.get("routes", [])}
