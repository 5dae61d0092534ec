"""kerf export --to sqlite writes a database that SQLite finds sound, with the report's totals."""

import contextlib
import functools
import os
import sqlite3

import pytest

import harness
from queries import (HOSTILE, RUNS, assert_totals_agree, make_function_trace, quote, record,
                     save_profile)


def select(path, sql):
    with contextlib.closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


def assert_sound(path):
    assert harness.run(["sqlite3", path, "PRAGMA integrity_check"]).stdout == "ok\n"


def export(kerf, path, *options):
    """Returns a function that runs SQL on the database."""
    kerf("export", path, "--to=sqlite", "-o", "out.db", *options)
    assert_sound(kerf.cwd / "out.db")
    return functools.partial(select, kerf.cwd / "out.db")


@pytest.mark.parametrize("name", RUNS)
def test_it_has_the_reports_tables_and_totals(user_kerf, build, name):
    path = record(user_kerf, build, name)
    ask, report = export(user_kerf, path), user_kerf.json("report")

    assert_totals_agree(ask, report)
    for table, rows in report["tables"].items():
        assert ask(f"SELECT * FROM {table}") == [tuple(row.values()) for row in rows]
    for table in "each_event", "each_call", "each_transaction":
        sql = f"SELECT * FROM {table}"
        assert ask(sql) == [tuple(row.values())
                            for row in user_kerf.json("query", path, sql)["tables"]["result"]]


def test_a_selection_is_the_reports(kerf, build):
    ask = export(kerf, record(kerf, build, "probes"))
    starts = [start for start, in ask("SELECT start_ns FROM each_transaction ORDER BY 1")]
    (tid,), = ask("SELECT tid FROM each_transaction ORDER BY start_ns DESC LIMIT 1")

    for options in [f"--since={starts[10]}ns", f"--until={starts[-10]}ns"], [f"--thread={tid}"]:
        ask, report = export(kerf, "run.kerf", *options), kerf.json("report", *options)
        listed = kerf.json("report", "--events", *options)["tables"]["each_event"]
        assert 0 < len(listed) < report["summary"]["events"]
        assert_totals_agree(ask, {**report, "summary": {"events": len(listed)}})


def test_a_trace_through_a_pipe(kerf, workdir):
    make_function_trace(workdir / "in")
    assert_totals_agree(export(kerf, "in"), kerf.json("report", "in"))
    kerf.run_program("sh", "-c", '"$0" export in --to=sqlite -o - | cat > piped.db', kerf.path)

    assert (workdir / "piped.db").read_bytes() == (workdir / "out.db").read_bytes()


def test_values_of_every_size(kerf, workdir):
    integers = [sign * 2**bits + step for bits in range(63) for sign in (1, -1) for step in (-1, 0)]
    lengths = [0, 1, 100_000]
    tables = {
        "integers": ({"n": "integer"}, [(n,) for n in [*integers, -2**63, 2**63 - 1]]),
        "texts": ({"text": "string"}, [(("0123456" * length)[:length],) for length in lengths]),
        "others": ({"x": "number", "b": "boolean"}, [(-0.1, True), (7, False), (None, None)]),
        **{f"wide{count}": ({f"c{n}": "integer" for n in range(count)}, [tuple(range(count))])
           for count in (1, 2000)},
        **{name: (dict.fromkeys(HOSTILE, "string"), [tuple(HOSTILE)]) for name in HOSTILE},
    }
    ask = export(kerf, save_profile(workdir / "p.json", tables))

    for name, (columns, rows) in tables.items():
        assert ask(f"SELECT {', '.join(map(quote, columns))} FROM {quote(name)}") == rows


def test_a_name_like_a_uri_is_a_name(kerf, workdir):
    make_function_trace(workdir / "in")
    (workdir / "file:a?b").mkdir()
    kerf("export", "in", "--to=sqlite", "-o", "file:a?b/out.db")

    assert select(workdir / "file:a?b/out.db", "SELECT count(*) > 0 FROM each_call") == [(1,)]


def test_it_replaces_only_its_own_databases(kerf, workdir):
    make_function_trace(workdir / "in")
    export(kerf, "in")
    harness.run(["sqlite3", workdir / "out.db", "CREATE INDEX i ON each_call (tid); VACUUM"])
    export(kerf, "in")
    harness.run(["sqlite3", workdir / "mine.db", "CREATE TABLE Kerf AS SELECT 1"])

    assert "will not replace" in kerf("export", "in", "--to=sqlite", "-o", "mine.db",
                                      status=2).stderr
    assert select(workdir / "mine.db", "SELECT * FROM Kerf") == [(1,)]


def test_a_failure_leaves_no_file(kerf, workdir, build):
    path = record(kerf, build, "probes")
    arguments = ["export", path, "--to=sqlite", "-o", "out.db"]

    assert "cannot write the database" in kerf.under("prlimit", "--fsize=50000")(
        *arguments, status=2).stderr
    stream = path / "ctf/stream-0"
    os.truncate(stream, stream.stat().st_size - 8)
    assert "is damaged" in kerf(*arguments, status=2).stderr
    assert list(workdir.iterdir()) == [path]
    assert_totals_agree(export(kerf, path, "--salvage"), kerf.json("report", "--salvage"))
