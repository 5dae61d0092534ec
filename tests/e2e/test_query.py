"""kerf query runs read-only SQL over a profile's tables and over each event."""

import csv
import functools
import io
import os
import re
import signal
import sqlite3

import pytest

import harness
from long_runs import LOSSLESS, build_endless, wait_until
from queries import (HOSTILE, RUNS, assert_totals_agree, make_function_trace, quote, record,
                     save_profile)

COUNTING = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c {})"


def ask(kerf, path, sql, *options):
    return kerf.json("query", path, sql, *options)["tables"]["result"]


def select(kerf, path, sql, *options):
    return [tuple(row.values()) for row in ask(kerf, path, sql, *options)]


@pytest.fixture(scope="module")
def recording(build, tmp_path_factory):
    return record(harness.Kerf(harness.KERF, tmp_path_factory.mktemp("query")), build, "broken")


@pytest.fixture
def flood(kerf, build):
    kerf("record", "-q", "--trace=tick", "--txn=tick", "--on-full=wait", "--",
         build("sample/caller.c"), "flood", 100000)
    return kerf.cwd / "run.kerf"


@pytest.mark.parametrize("name", RUNS)
def test_the_rows_add_up_to_the_report(user_kerf, build, name):
    path = record(user_kerf, build, name)
    report = user_kerf.json("report")

    assert report["summary"]["calls"]
    assert_totals_agree(functools.partial(select, user_kerf, path), report)
    assert ask(user_kerf, path, "SELECT time_ns, elapsed_ns, pid, tid, thread, name, fields"
               " FROM each_event") == user_kerf.json("report", "--events")["tables"]["each_event"]
    assert select(user_kerf, path, "SELECT count(*) FROM each_event"
                  " WHERE function IS NOT fields ->> 'function'") == [(0,)]
    assert set(select(user_kerf, path, "SELECT tid, count(*) FROM each_call GROUP BY 1")) == set(
        select(user_kerf, path,
               "SELECT tid, count(*) FROM each_event WHERE name LIKE 'enter%' GROUP BY 1"))


def test_integers_of_every_length_are_spelt_in_full(kerf, workdir):
    numbers = [sign * (10**power + step) for power in range(19) for step in (-1, 0, 1, 23)
               for sign in (1, -1)] + [2**63 - 1, -2**63]
    path = save_profile(workdir / "p.json", {"t": ({"n": "integer"}, [[n] for n in numbers])})

    assert kerf("query", path, "SELECT n FROM t", "--format=csv").stdout.split() == [
        "n", *map(str, numbers)]


def test_repeated_texts_survive_the_blocks_of_a_long_result(kerf, workdir):
    texts = ["", 'a"b', "é,", "x" * 700]
    path = save_profile(workdir / "p.json", {"t": ({"n": "integer", "text": "string"}, [
        (n, texts[n // 7 % 4]) for n in range(3000)])})
    expected = [{"n": str(n), "text": texts[n // 7 % 4]} for n in range(3000)]
    sql = "SELECT CAST(n AS TEXT) AS n, text FROM t"

    assert kerf.json("query", path, sql)["tables"]["result"] == expected
    for words in ["query", path, sql], ["report", path]:
        assert list(csv.DictReader(kerf(*words, "--format=csv").stdout.splitlines())) == expected


def test_every_table_of_the_report_is_there(kerf, recording):
    report = kerf.json("report", recording)
    listed = {row["table"]: row["columns"].split(", ")
              for row in kerf.json("query", recording)["tables"]["result"]}

    assert set(listed) == {*report["tables"], "summary", "each_event", "each_call",
                           "each_transaction"}
    for name, rows in report["tables"].items():
        assert listed[name] == [column["name"] for column in report["schema"][name]["columns"]]
        assert ask(kerf, recording, f"SELECT * FROM {name}") == rows
    assert dict(select(kerf, recording, "SELECT * FROM summary")) == report["summary"]


def test_the_path_may_be_left_out(kerf, recording):
    assert kerf("query", "SELECT count(*) AS n FROM each_transaction", "--format=csv",
                cwd=recording.parent).stdout == "n\n102\n"


def test_traces_and_their_imports(kerf, workdir):
    make_function_trace(workdir / "in")
    kerf("import", "in", "-o", "out.kerf")

    for path in "in", "out.kerf":
        assert_totals_agree(functools.partial(select, kerf, path), kerf.json("report", path))
        assert select(kerf, path, "SELECT name, caller, tid, start_ns, duration_ns, self_ns,"
                      " finished FROM each_call ORDER BY start_ns") == [
            ("0x1", None, 1, 0, 10, 6, True), ("0x1", None, 2, 2, 0, 0, False),
            ("0x2", "0x1", 1, 3, 4, 4, True), ("0x2", None, 3, 20, 0, 0, False)]


def test_only_kept_transactions_are_listed(kerf, build):
    kerf("record", "-q", *LOSSLESS, "--probes", "--keep-slower-than=100ns", "--",
         build_endless(build), "mixed", 500, 2)
    result = kerf.json("query", "run.kerf", "SELECT duration_ns FROM each_transaction")

    assert sorted(row["duration_ns"] for row in result["tables"]["result"]) == sorted(
        row["duration_ns"] for row in kerf.json("report", "--slowest=10000")["tables"]["slowest"])
    assert any("slower than" in note for note in result["notes"])


@pytest.mark.parametrize("sql", [
    "SELECT a.name, b.name, count(*) FROM each_call a JOIN each_call b"
    " ON a.start_ns < b.start_ns GROUP BY 1, 2",
    "SELECT (SELECT count(*) FROM each_call c WHERE c.start_ns >= t.start_ns)"
    " FROM each_transaction t",
    "SELECT t.route, c.name FROM each_transaction t FULL JOIN each_call c"
    " ON c.start_ns = t.start_ns AND c.name != 'handle' ORDER BY 1, 2",
    "SELECT count(*) FROM each_event WHERE function IN (SELECT name FROM each_call"
    " WHERE NOT finished) OR elapsed_ns > (SELECT max(start_ns) FROM each_transaction)",
    "SELECT fields, lag(fields) OVER (ORDER BY rowid), max(fields) OVER () FROM each_event",
    "SELECT calls.name, count(*) FROM each_call JOIN calls USING (name) GROUP BY 1",
])
def test_joins_agree_with_plain_tables(kerf, recording, sql):
    plain = sqlite3.connect(":memory:")
    for table in set(re.findall(r"each_\w+|calls", sql)):
        rows = ask(kerf, recording, f"SELECT * FROM {table}")
        plain.execute(f"CREATE TABLE {table} ({', '.join(rows[0])})")
        plain.executemany(f"INSERT INTO {table} VALUES (:{', :'.join(rows[0])})", rows)

    assert select(kerf, recording, sql) == plain.execute(sql).fetchall() != []


def test_a_log_is_read_again_for_a_join_unless_it_is_a_pipe(kerf, workdir):
    log = "time,name,x\n1,a,5\n2,b,7\n"
    sql = "SELECT sum(a.fields ->> 'x') FROM each_event a, each_event b"
    (workdir / "log.csv").write_text(log)

    assert select(kerf, "log.csv", sql) == [(24,)]
    assert "cannot read /dev/stdin again" in kerf(
        "query", "/dev/stdin", "--as=events", sql, input=log, status=2).stderr
    assert "2" in kerf("query", "/dev/stdin", "--as=events", "SELECT count(*) FROM each_event",
                       input=log).stdout


def test_files_of_totals(kerf, workdir):
    (workdir / "a.folded").write_text("main;f 3\nmain;g 4\n")
    (workdir / "t.csv").write_text("n,cost\n1,2.5\n2,4\n")

    assert select(kerf, "a.folded", "SELECT sum(weight) FROM stacks") == [(7,)]
    (table, _), *_ = select(kerf, "t.csv", "SELECT name, 1 FROM sqlite_schema", "--as=table")
    assert select(kerf, "t.csv", f"SELECT sum(cost) FROM {table}", "--as=table") == [(6.5,)]
    assert "holds totals" in kerf("query", "a.folded", "SELECT * FROM each_call", status=2).stderr


@pytest.mark.parametrize("table", ["each_event", "each_call", "each_transaction"])
def test_damage_counts_only_once_it_is_reached(kerf, flood, table):
    """So the first query has made no report."""
    stream = max((flood / "ctf").glob("stream-*"), key=lambda path: path.stat().st_size)
    os.truncate(stream, stream.stat().st_size - 8)
    count = f"SELECT count(*) AS n FROM {table}"

    assert len(ask(kerf, flood, f"SELECT * FROM {table} LIMIT 3")) == 3
    assert "is damaged" in kerf("query", flood, count, status=2).stderr
    salvaged = kerf.json("query", flood, count, "--salvage")
    assert salvaged["tables"]["result"][0]["n"] > 1000
    assert any("skipped" in note for note in salvaged["notes"])


def test_memory_does_not_grow_with_the_rows(kerf, flood):
    def measure(rows):
        for _ in range(rows):
            assert process.stdout.readline()
        with open(f"/proc/{process.pid}/status") as status:
            return int(re.search(r"VmHWM:\s*(\d+)", status.read())[1])

    with kerf.start("query", flood, "SELECT * FROM each_event", "--format=csv",
                    env={"ASAN_OPTIONS": "quarantine_size_mb=0"}) as process:
        early_kib, late_kib = measure(50_000), measure(140_000)
        process.communicate()
    assert late_kib < early_kib + 2048


@pytest.mark.parametrize("sql", [
    "DELETE FROM calls", "DELETE FROM each_call", "UPDATE calls SET calls = 0 RETURNING name",
    "WITH x AS (SELECT 1) INSERT INTO summary SELECT 1, 2 FROM x", "CREATE TEMP TABLE t (a)",
    "DROP TABLE each_event", "ATTACH 'other.db' AS other", "VACUUM INTO 'copy.db'", "BEGIN",
    "SELECT load_extension('absent')", "SELECT fts3_tokenizer('simple')",
    "PRAGMA writable_schema = 1", "UPDATE sqlite_master SET name = 'x'"])
def test_a_query_may_only_read(kerf, workdir, recording, sql):
    result = kerf("query", recording, sql, status=2)

    assert "a query may only read" in result.stderr
    assert (result.stdout, list(workdir.iterdir())) == ("", [])


@pytest.mark.parametrize("sql, phrases", [
    ("SELECT 1,\r\n\tc.duraton_ns FROM each_call c",
     ["line 2, column 2", "|  c.duraton_ns FROM each_call c\n       |  ^", "mean duration_ns?"]),
    ("SELECT * FROM Transacions", ["column 15", "did you mean transactions?"]),
    ("SELECT cont(*) FROM calls", ["did you mean count?"]),
    ("SELECT zzz(1)", ["pragma_function_list"]),
    ("SELECT from FROM segments", ["column 8", 'write "from"']),
    ("SELECT * FROM calls WHERE", ["incomplete input", "column 26"]),
    ("SELECT [\x1b[2J]", [r"\x1b[2J"]),
    ("SELECT 1; DELETE FROM each_call", ["one statement"]),
    ("SELECT :n", ["the parameter :n has no value"]),
    (" /* nothing */ ;", ["is empty"]),
    ("SELECT json('{')", ["malformed JSON"]),
    pytest.param("SELECT " + "(" * 5000 + "1" + ")" * 5000, ["WITH"], id="deep"),
])
def test_mistakes_are_explained(kerf, recording, sql, phrases):
    result = kerf("query", recording, sql, status=2)

    assert all(phrase in result.stderr for phrase in phrases), result.stderr
    assert result.stdout == "" and "\x1b" not in result.stderr


def test_text_in_double_quotes_gets_a_note(kerf, recording):
    result = kerf.json("query", recording,
                       '\ufeffSELECT calls FROM calls WHERE name = "handle"; -- the end\r\n')

    assert result["tables"]["result"] == [{"calls": 2}]
    assert '"handle" is no column, so it is read as text' in result["notes"]


def test_repeated_names_and_odd_values(kerf, recording):
    assert ask(kerf, recording, "SELECT 1 AS a, 2 AS A, 3 AS a_2, x'00ff' AS '', 1e999 AS '',"
               " CAST(x'ff' AS TEXT) AS bad") == [
        {"a": 1, "A_2": 2, "a_2_2": 3, "": "00FF", "_2": None, "bad": "\ufffd"}]
    assert kerf("query", recording, "SELECT 1 WHERE 0").stdout == "no rows\n"


def test_a_column_may_change_its_type_late(kerf, recording):
    sql = COUNTING.format("LIMIT 2000") + """SELECT iif(n < 2000, n, 'last'), iif(n < 2000, NULL,
        0.5), iif(n < 2000, 'text', n) FROM c"""
    kerf("query", recording, sql, "-o", "saved.json")

    assert select(kerf, "saved.json", "SELECT * FROM result")[-2:] == [
        (1999, None, "text"), ("last", 0.5, "2000")]
    assert kerf("report", "saved.json", "--all").stdout == kerf("query", recording, sql).stdout
    assert select(kerf, recording, "SELECT finished FROM each_call UNION ALL SELECT 'x'"
                  " UNION ALL SELECT 7")[-2:] == [("x",), (7,)]


def test_hostile_names_stay_text(kerf, workdir):
    columns = dict.fromkeys(HOSTILE, "string")
    save_profile(workdir / "p.json", {
        **{name: (columns, [HOSTILE]) for name in HOSTILE},
        "sqlite_master": ({"a": "integer", "A": "boolean"}, [[2**64 - 1, True]]),
        "t": ({"a": "number"}, []), "T": ({"a": "number"}, [[0.5]])})
    sql = f"SELECT * FROM {quote(HOSTILE[0])}"

    for name in HOSTILE:
        assert ask(kerf, "p.json", f"SELECT * FROM {quote(name)}") == [dict(zip(HOSTILE, HOSTILE))]
    assert ask(kerf, "p.json", "SELECT *, printf('%u', _sqlite_master.a) AS u"
               " FROM _sqlite_master, T_2") == [
        {"a": -1, "A_2": True, "a_3": 0.5, "u": str(2**64 - 1)}]
    for arguments in [], [sql], [sql, "--format=csv"], [sql, "--format=markdown"]:
        assert "\x1b" not in kerf("query", "p.json", *arguments).stdout
    assert [row[2] for row in csv.reader(io.StringIO(
        kerf("query", "p.json", sql, "--format=csv").stdout))] == ["'=cmd()"] * 2


def test_ctrl_c_leaves_valid_json(kerf, recording):
    with kerf.start("query", recording, COUNTING.format("") + "SELECT n FROM c",
                    "--format=json") as process:
        start = process.stdout.read(1000)
        os.killpg(process.pid, signal.SIGINT)
        rows = harness.parse_json(start + process.stdout.read())["tables"]["result"]
        assert "interrupted" in process.stderr.read()

    assert process.returncode == 2
    assert [row["n"] for row in rows] == list(range(1, len(rows) + 1))


def test_ctrl_c_leaves_no_file(kerf, workdir, recording):
    sql = COUNTING.format("") + "SELECT n FROM c WHERE n < 2000"
    with kerf.start("query", recording, sql, "-o", "out.csv") as process:
        wait_until(lambda: list(workdir.iterdir()))
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.communicate()[1]

    assert list(workdir.iterdir()) == []


def test_head_ends_it_quietly(kerf, recording):
    result = kerf.run_program("sh", "-c", """trap '' PIPE; "$0" query "$1" "$2" | head -n 3""",
                              kerf.path, recording, COUNTING.format("") + "SELECT n FROM c")

    assert (result.stdout.split(), result.stderr) == (["n", "1", "2"], "")
