"""kerf diff: on made-up profiles, whose answers are exact, and on real recordings."""

import csv
import json
import shlex

import pytest

import harness

NAME = {"name": "name", "type": "string"}
TIME = {"name": "time_ns", "type": "number", "unit": "ns", "better": "lower"}
COUNT = {"name": "count", "type": "integer", "role": "weight"}


def table(rows, columns=(NAME, TIME), key=("name",), **hints):
    names = [column["name"] for column in columns]
    return {"key": key, "columns": columns, **hints}, [dict(zip(names, row)) for row in rows]


@pytest.fixture
def save(workdir):
    """save("old", things=table(...)) writes a profile and gives its name."""
    def write(path, meta=None, summary=None, notes=(), **tables):
        (workdir / path).write_text(json.dumps({
            "kerf": 1, "kind": "made-up", "meta": meta or {}, "summary": summary or {},
            "schema": {name: pair[0] for name, pair in tables.items()},
            "tables": {name: pair[1] for name, pair in tables.items()}, "notes": notes}))
        return path

    return write


def pick(profile, *columns, **wanted):
    return [tuple(row[column] for column in columns) for row in profile["tables"]["comparisons"]
            if wanted.items() <= row.items()]


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def follow_next(kerf, profile):
    return kerf(*shlex.split(profile["next"].split("   (")[0])[1:]).stdout


def test_each_kind_of_row(kerf, save):
    save("old", things=table([("tiny", 3), ("big", 4000), ("lost", 500), ("zero", 0), ("idle", 0),
                              ("unknown", None)]))
    save("new", things=table([("tiny", 30), ("big", 3000), ("born", 700), ("zero", 5), ("idle", 0),
                              ("unknown", 9000)]))
    diff = kerf.json("diff", "old", "new")
    assert pick(diff, "name", "old", "new", "change_pct", "verdict", "status") == [
        ("big", 4000, 3000, -25, None, None), ("born", None, 700, None, "new", "new"),
        ("lost", 500, None, None, None, "gone"), ("tiny", 3, 30, 900, None, None),
        ("zero", 0, 5, None, None, None), ("idle", 0, 0, 0, None, None),
        ("unknown", None, 9000, None, None, None)]
    assert set(pick(diff, "job", "low_pct", "high_pct", "pairs", "metric", "unit", "table")) == {
        (None, None, None, None, "time_ns", "ns", "things")}
    text = lines_of(kerf("diff", "old", "new").stdout)
    assert text[0] == "big: time fell from 4.00 µs to 3.00 µs (-25.0%)"
    assert {"3 ns 30 ns +900.0% tiny", "500 ns - - gone lost", "0 ns 0 ns 0.0% idle"} <= set(text)
    assert "no interval" in text[-2] and text[-1].startswith("next: kerf report new")
    rows = list(csv.DictReader(kerf("diff", "old", "new", "--format=csv").stdout.splitlines()))
    assert (rows[0]["name"], float(rows[0]["change_pct"])) == ("big", -25)


@pytest.mark.parametrize("old, new, headline", [
    ([("rare", 10, 1), ("often", 10, 1000)], [("rare", 500, 1), ("often", 11, 1000)],
     "often: time rose from 10 ns to 11 ns (+10.0%)"),
    ([("a", 10, 1)], [("a", 11, 1), ("b", 5, 1)], "b is new: time is 5 ns"),
    ([("a", 10, 1), ("b", 5, 1)], [("a", 11, 1)], "b is gone: time was 5 ns"),
    ([("a", 10, 1)], [("a", 10, 1)], "no main metric changed"),
])
def test_the_headline_weighs_a_change(kerf, save, old, new, headline):
    save("old", things=table(old, (NAME, TIME, COUNT)))
    save("new", things=table(new, (NAME, TIME, COUNT)))
    assert kerf.json("diff", "old", "new")["headline"] == headline


def test_mixed_metrics_keep_their_units_through_a_saved_result(kerf, save):
    columns = (NAME, TIME, {"name": "peak_bytes", "type": "integer", "unit": "bytes"}, COUNT)
    save("old", things=table([("a", 1000, 1024, 2000)], columns, compare="in-full"))
    save("new", things=table([("a", 2000000, 512, 2000)], columns, compare="in-full"))
    text = kerf("diff", "old", "new").stdout
    assert {"1.00 µs 2.00 ms +199900.0% time a", "1.00 KiB 512 B -50.0% peak a",
            "2,000 2,000 0.0% count a"} <= set(lines_of(text))
    kerf("diff", "old", "new", "-o", "diff.json")
    assert kerf("report", "diff.json").stdout == text
    assert "nothing to compare" in kerf("diff", "diff.json", "diff.json", status=2).stderr


def test_baselines_are_not_pooled(kerf, save):
    save("v1", things=table([("a", 200), ("lost", 1)]))
    save("v2", things=table([("a", 100), ("lost", 2), ("b", 7)]), more=table([("x", 1)]))
    save("new", things=table([("a", 300), ("b", 7)]), more=table([("x", 1)]))
    diff = kerf.json("diff", "v1", "v2", "new")
    assert pick(diff, "name", "baseline", "change_pct", "status") == [
        ("a", "v1", 50, None), ("a", "v2", 200, None), ("b", "v1", None, "new"),
        ("b", "v2", 0, None), ("lost", "v1", None, "gone"), ("lost", "v2", None, "gone"),
        ("x", "v2", 0, None)]
    assert diff["headline"].endswith("(+200.0%), against v2")
    assert "v1 has no more to compare" in diff["notes"]
    assert {"200 ns 100 ns 300 ns +50.0% +200.0% a", "1 ns 2 ns - - - gone lost"} <= set(
        lines_of(kerf("diff", "v1", "v2", "new").stdout))


def test_notes_say_what_else_differs(kerf, save):
    things = table([("a", 1), ("a", 2)])
    save("old", {"machine": {"cpu": "A"}}, {"sample_period_ns": 1000, "exit_status": 3},
         ["dropped", "shared"], things=things, extra=things, other=things)
    save("new", {"machine": {"cpu": "B"}}, {"sample_period_ns": 2000}, ["shared", *"0123456789"],
         things=things, other=table([("a", 1)], (NAME, {**TIME, "unit": "ms"})))
    notes = "\n".join(kerf.json("diff", "old", "new")["notes"])
    for part in ("different machines (cpu A and B)", "each 1.00 µs and new each 2.00 µs",
                 "old: the program's exit status was 3", "old: dropped", "every input: shared",
                 "new has more notes", "new has no extra", "other of old is left out", "same key,"):
        assert part in notes
    save("plain", {"machine": {"cpu": "A"}}, {"sample_period_ns": 1000}, things=table([("a", 1)]))
    assert len(kerf.json("diff", "plain", "plain")["notes"]) == 1


def test_odd_profiles_give_a_valid_result(kerf, save):
    keys = [{"name": name, "type": "string"} for name in ("status", "new_time_ns")]
    keys.append({"name": "file", "type": "integer", "show": "where-file"})
    key = [column["name"] for column in keys]
    for path, number, kind in (("old", 1e-308, "number"), ("new", 2**63, "integer")):
        odd = table([("\x1b[2J", None, 7, number), ("\x1b[2J", "", 7, -1)],
                    (*keys, {**TIME, "type": kind}), key)
        save(path, {"machine": [1]}, {"wall_ns": "x", "exit_status": []}, odd=odd,
             comparisons=table([("a", 1)]), keyless=table([("a", 1)], key=()))
    kerf("diff", "old", "new", "-o", "diff.json")
    assert pick(kerf.json("report", "diff.json"), "table", "change_pct") == [("odd", None),
                                                                             ("odd", 0)]
    assert "\x1b" not in kerf("diff", "old", "new").stdout


def test_large_tables_match_even_if_all_rows_share_a_name(kerf, save):
    count = 40000
    columns = (NAME, TIME, {"name": "file", "type": "string", "show": "where-file"})
    for path, order in (("old", 1), ("new", -1)):
        rows = [("f" if i % 2 else f"g{i}", i + 1, f"/{path}/{i}.c") for i in range(count)]
        save(path, things=table(rows[::order], columns, ("name", "file")))
    rows = csv.DictReader(kerf("diff", "old", "new", "--format=csv").stdout.splitlines())
    assert [row["change_pct"] for row in rows] == ["0.0"] * count


@pytest.mark.parametrize("arguments, message", [
    ([], "diff needs a baseline and a new result"),
    (["a"], "diff needs a baseline and a new result"),
    (["a"] * 52, "too many baselines"),
    (["a", "absent"], "absent"),
    (["a", "b", "a"], "b and a have no table in common"),
    (["a", "a", "--table=thing"], "a has no rows in such a table; it has things, rare\n"),
    (["a", "a", "--table=ids"], "its rows have no counterparts"),
    (["b", "a", "--table=rare"], "no baseline has rows in it"),
    (["a", "a", "--since=1"], "cannot pool or filter a"),
    (["a", "a", "--slowest=1"], "--slowest lists single transactions"),
    (["wide"] * 51, "too much to compare"),
])
def test_errors(kerf, save, arguments, message):
    row = [("x", 1)]
    save("a", things=table(row), rare=table(row, compare="on-request"),
         ids=table(row, compare="never"))
    save("b", others=table(row))
    save("wide", things=table([(str(i),) for i in range(700)],
                              (NAME, *({**TIME, "name": str(i)} for i in range(300)))))
    result = kerf("diff", *arguments, status=2)
    assert message in result.stderr and result.stdout == ""


def build_version(workdir, version, padding, counts):
    """Two files, each with a static function "helper" that it calls so often."""
    (workdir / version).mkdir()
    sources = {name: "\n" * padding + f"static void helper(void) {{ getpid(); }}\n"
               f"void {name}(void) {{ for (int i = 0; i < {count}; i++) helper(); }}\n"
               for name, count in counts.items()}
    sources["main"] = "void a(void), b(void);\nint main(void) { a(); b(); }\n"
    for name, text in sources.items():
        (workdir / version / f"{name}.c").write_text("#include <unistd.h>\n" + text)
    harness.run(["gcc", "-g", "a.c", "b.c", "main.c", "-o", f"../app-{version}"],
                cwd=workdir / version)
    return f"./app-{version}"


def test_functions_match_across_real_builds(kerf, workdir):
    for version, padding, counts in (("old", 0, {"a": 10, "b": 400}),
                                     ("new", 7, {"a": 30, "b": 100})):
        program = build_version(workdir, version, padding, counts)
        kerf("record", "-o", f"{version}.kerf", "--trace=helper", "--trace=main", "--", program)
    diff = kerf.json("diff", "old.kerf", "new.kerf")
    assert list(diff["tables"]) == ["comparisons", "calls"]
    found = pick(diff, "file", "line", "module", "change_pct", name="helper", metric="calls")
    assert sorted((file[-7:], *rest) for file, *rest in found) == [
        ("new/a.c", 9, "app-new", 200), ("new/b.c", 9, "app-new", -75)]
    assert "--function" in diff["next"] and "Traced calls" in follow_next(kerf, diff)

    edges = kerf.json("diff", "old.kerf", "new.kerf", "--table=callees", "--table=comparisons")
    assert sorted(pick(edges, "table", "name", "old", "new", metric="calls")) == [
        ("callees", "main / helper", 10, 30), ("callees", "main / helper", 400, 100)]
    kerf("report", "old.kerf", "-o", "old.json")
    assert kerf.json("diff", "old.json", "new.kerf")["tables"]["calls"] == diff["tables"]["calls"]
    error = kerf("diff", "old.kerf", "new.kerf", "--thread=app-old", status=2).stderr
    assert "new.kerf: no thread" in error


def test_a_planted_cause_leads(kerf, build):
    planted = build("probes/planted.c", "-O2", "-g", f"-I{harness.ROOT / 'include'}")
    for cause in ("none", "segment"):
        kerf("record", "-o", cause, "--probes", "--on-full=wait", "--", planted, cause, 2000)
    diff = kerf.json("diff", "none", "segment")
    assert diff["headline"].startswith("request: mean time rose")
    assert list(diff["tables"]) == ["comparisons", "transactions", "tail", "routes", "segments",
                                    "probes"]
    leader = diff["tables"]["segments"][0]
    assert (leader["from"], leader["to"]) == ("parsed", "found")
    for name, path in (("old", "none"), ("new", "segment")):
        row = kerf.json("report", path)["tables"]["transactions"][0]
        compared = dict(pick(diff, "metric", name, table="transactions"))
        assert compared == {key: row[key] for key in row.keys() - {"name", "category"}}

    slow = kerf.json("diff", "none", "segment", "--category-by=parsed")
    assert pick(slow, "old", "new", name="request / category 1", metric="count") == [(20, 20)]
    assert "--category-by" in slow["next"] and "Transactions" in follow_next(kerf, slow)

    kerf("record", "-o", "sampled", "--", planted, "segment", 1000)
    error = kerf("diff", "sampled", "segment", status=2).stderr
    assert "the first has functions; the second has transactions" in error
    assert list(kerf.json("diff", "sampled", "sampled")["tables"]) == ["comparisons", "functions"]
    assert kerf.json("diff", "sampled", "sampled", "--table=stacks")["tables"]["stacks"]
    callers = kerf.json("diff", "sampled", "sampled", "--table=callers")["tables"]["callers"]
    assert callers[0]["old_samples"] == callers[0]["new_samples"] > 0
