"""Event logs in CSV and JSON lines, as people really write them."""

import json

import pytest

from traces import (EPOCH_NS, assert_refused, count_events, import_checked, list_events,
                    print_events)

CLEAN = 'time,name,stream,size,ratio,note\n20,b,s1,-3,0.5,"é, ""q""\nx"\n10,a,s2,4,1.25,\n'
EVENTS = [(10, "a", "s2", {"size": 4, "ratio": 1.25}),
          (20, "b", "s1", {"size": -3, "ratio": 0.5, "note": 'é, "q"\nx'})]
OBJECTS = [{"time": time, "name": name, "stream": stream, **fields}
           for time, name, stream, fields in EVENTS]
LINES = "".join(json.dumps(event) + "\n" for event in OBJECTS)
SPELLINGS = {
    "clean.csv": CLEAN,
    "no extension": CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "bom.txt": "\ufeff" + CLEAN,
    "utf16.txt": CLEAN.encode("utf-16"),
    "utf16be.csv": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "unended.csv": CLEAN.rstrip(),
    "blank.csv": "\n" + CLEAN.replace("\n10", "\n\n , ,\n10") + ",,,,,\n",
    "title.csv": "Bench log\nsep=,\n" + CLEAN,
    "case.csv": CLEAN.replace("time,name,stream", '"Time", NAME ,Stream'),
    "joined.csv": CLEAN.replace("\n10", "\n" + CLEAN.split("\n")[0] + "\n10"),
    "short.csv": CLEAN.replace("1.25,", "1.25"),
    "german.csv": CLEAN.replace(",", ";").replace(".", ",").replace("é;", "é,"),
    "tabs.tsv": CLEAN.replace(",", "\t").replace("é\t", "é,"),
    "clean.jsonl": LINES,
    "lines.json": "\n" + LINES.replace("\n", "\r\n\r\n").replace('"time"', '"Time"'),
    "utf16.log": LINES.encode("utf-16"),
    "array.json": json.dumps(OBJECTS, indent=2),
}


@pytest.fixture
def write(workdir):
    def make(text, name=None):
        name = name or ("log.jsonl" if text.startswith("{") else "log.csv")
        (workdir / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    return make


def describe(rows):
    return [(row["time_ns"], row["name"], row["thread"], row["fields"]) for row in rows]


@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings_read_the_same(kerf, write, name):
    kerf("import", write(SPELLINGS[name], name))

    assert describe(list_events(kerf, name)) == describe(list_events(kerf, "run.kerf")) == EVENTS


def test_babeltrace_reads_typed_fields(kerf, workdir, write):
    report = import_checked(kerf, write('time,name,stream,n,x,s\n2,b,7,-1,0.5,5" disk\n1,a,7,,,\n'))

    assert (report["summary"]["first_ns"], report["summary"]["last_ns"]) == (1, 2)
    assert print_events(workdir / "out.kerf/ctf") == [
        '[0.000000001] a: { stream = "7" }',
        '[0.000000002] b: { stream = "7" }, { n = -1, x = 0.5, s = "5\\" disk" }']


def test_a_pipe(kerf):
    kerf("import", "--as=events", "/dev/stdin", input=CLEAN)

    assert describe(list_events(kerf, "run.kerf")) == EVENTS


def test_rows_of_one_time_keep_their_order(kerf, write):
    kerf("import", write("time,name,n\n" + "".join(f"{n % 3},e,{n}\n" for n in range(300))))

    assert [row["fields"]["n"] for row in list_events(kerf, "run.kerf")] == sorted(
        range(300), key=lambda n: n % 3)


@pytest.mark.parametrize("text, options, ns", [
    ("1700000000123456789", [], EPOCH_NS + 123456789),
    ("1700000000.123456789", ["--time-unit=s"], EPOCH_NS + 123456789),
    ("1.5e3", ["--time-unit=us"], 1_500_000), ("12.0", [], 12), ("2.5", ["--time-unit=ns"], 3),
    ("-1.25", ["--time-unit=s"], -1_250_000_000), ('"1,5"', ["--time-unit=ms"], 1_500_000),
    ("5", ["--clock-offset=1700000000"], EPOCH_NS + 5), ("5", ["--clock-offset", "-1us"], -995),
    ('"2023-11-14T22:13:20.000000007Z"', [], EPOCH_NS + 7),
    ('"2023-11-14 23:13:20,5 +01:00"', ["--time-unit=ms"], EPOCH_NS + 500_000_000)], ids=str)
@pytest.mark.parametrize("form", ["time,name\n%s,e\n", '{"time": %s, "name": "e"}'])
def test_times_are_exact(kerf, write, form, text, options, ns):
    assert import_checked(kerf, write(form % text), *options)["summary"]["first_ns"] == ns


def test_a_time_without_a_zone_is_local(kerf, write):
    report = kerf.json("report", write("time,name\n2023-11-15 00:13:20,e\n"), env={"TZ": "EET-2"})

    assert report["summary"]["first_ns"] == EPOCH_NS and "no zone" in report["notes"][0]


@pytest.mark.parametrize("cells, values", [
    (["1", "-2"], [1, -2]), (["1", "2.5"], [1.0, 2.5]), (["1", "N/A"], ["1", "N/A"]),
    (["007", "8"], ["007", "8"]), ([2**64 - 1, 1], [2**64 - 1, 1]), ([-2**63], [-2**63]),
    ([2**63, -1], [str(2**63), "-1"]), ([2**64], [str(2**64)]), (["1e999"], ["1e999"]),
    ([2**53 + 1, "0.5"], [str(2**53 + 1), "0.5"]), (["NaN", "1"], ["nan", 1.0]),
    (["Nan"], ["Nan"]), (['"1,5"'], ["1,5"])], ids=str)
def test_a_type_holds_all_of_a_columns_values(kerf, write, cells, values):
    kerf("import", write("time,name,x\n" + "".join(f"1,e,{cell}\n" for cell in cells) + "2,f,3\n"))

    assert repr([row["fields"]["x"] for row in list_events(kerf, "run.kerf")]) == repr([*values, 3])


def test_json_values(kerf, write):
    import_checked(kerf, write(json.dumps({
        "time": 1, "name": "e", "stream": 4, "quoted": "12", "empty": "", "none": None, "ok": True,
        "args": {"a": {"b": 1}, "time": 2}, "args_time": 3, "list": [1, {"x": "/"}]})))

    assert describe(list_events(kerf, "out.kerf")) == [(1, "e", "4", {
        "quoted": "12", "empty": "", "ok": "true", "args_a_b": 1, "args_time": 2, "args_time_2": 3,
        "list": '[1,{"x":"/"}]'})]


def test_odd_names(kerf, write):
    name = 'x"; }; \\ \x1b[2J'
    report = import_checked(kerf, write(
        "time,name,a b,a_b,event,_event,1st,größe,,a b,id\n"
        '1,"%s",1,2,3,4,5,6,7,8,9\n' % name.replace('"', '""')))

    assert count_events(report) == {name: 1}
    assert list_events(kerf, "out.kerf")[0]["fields"] == {
        "a_b_2": 1, "a_b": 2, "event": 3, "_event": 4, "1st": 5, "grosse": 6, "unnamed": 7,
        "a_b_3": 8, "id": 9}
    assert report["notes"][0] == 'the column "a b" of log.csv is the field a_b_2'
    assert "\x1b" not in kerf("report", "out.kerf").stdout + kerf("report", "out.kerf",
                                                                  "--events").stdout


def test_thousands_of_streams_share_a_few_files(kerf, workdir, write):
    report = import_checked(kerf, write("time,name,stream\n" + "".join(
        f"{n},e,s{n % 3000}\n" for n in range(6000))))

    assert len(list((workdir / "out.kerf/ctf").iterdir())) == 257
    assert [row["events"] for row in report["tables"]["threads"]] == [2] * 3000


def test_a_log_of_no_events(kerf, write):
    assert kerf.json("import", write("time,name\n"))["summary"]["events"] == 0
    assert "it has no events" in kerf("report").stdout


def rows(header, make, count):
    return header + "".join(map(make, range(count)))


GOOD = '{"time": 1, "name": "e"}\n'
BAD = {
    "it is empty": "\n",
    "line 1 is: when,what": "when,what\n1,e\n",
    "line 1 has two columns called time": "time,name,TIME\n",
    'line 4: "soon" is not a time': 'time,name\n1,"a\nb"\nsoon,e\n',
    "line 2: it has no time": "time,name\n,e\n",
    "line 2: it has no name": GOOD + '{"time": 1, "name": null}',
    "line 2: it has 3 cells": "time,name\n1,e,x\n",
    "line 2 opens a quote": 'time,name\n1,"e\n2,f\n',
    "line 2 has a stray quote": 'time,name\n1,"e\n2,"f"\n',
    "line 2: the time 1.5 has a fraction": "time,name\n1.5,e\n",
    "could be a decimal point or group thousands": 'time,name\n"1,500",e\n',
    "more than 146 years": "time,name\n1e19,e\n",
    "line 2 is not UTF-8": "time,name\n1,é\n".encode("latin-1"),
    "starts as UTF-16": CLEAN.encode("utf-16")[:-1],
    "line 2: it is not a JSON object": GOOD + "[1]\n",
    "line 1: it is not a JSON object": "# bench\n" + GOOD,
    "the file ends in the middle": GOOD + GOOD[:10],
    "two members called": '{"time": 1, "Time": 2, "name": "e"}',
    "more than 64 bits": '{"time": 1, "name": "e", "x": 18446744073709551616}',
    "holds \\u0000": '{"time": 1, "name": "e\\u0000f"}',
    "nested deeper than the limit of 32": '{"x": ' + "[" * 40,
    "line 2 starts a row that is longer": "time,name\n1," + "e" * 2**20,
    "line 1: it is longer than the limit": '{"x": "' + "e" * 2**20 + '"}',
    "1,024 bytes in a name": "time,name\n1," + "e" * 1025,
    "1,024 bytes in a field's name": "time,name," + "e" * 1025,
    "1,000 fields": rows("time,name", ",c{}".format, 1001),
    "20,000 kinds of event": rows("time,name\n", "1,e{}\n".format, 20001),
    "100,000 fields in all": rows(rows("time,name", ",c{}".format, 500) + "\n",
                                  lambda n: f"1,e{n}{',1' * 500}\n", 201),
    "100,000 streams": rows("time,name,stream\n", "1,e,{}\n".format, 100001),
}


@pytest.mark.parametrize("phrase", BAD)
def test_a_bad_log_is_explained(kerf, write, phrase):
    assert_refused(kerf, [write(BAD[phrase], "log.csv")], "cannot read log.csv: ", phrase)


def test_a_huge_file_is_refused_unread(kerf, workdir):
    with open(workdir / "log.csv", "wb") as file:
        file.truncate(2**40)

    assert_refused(kerf, ["log.csv"], "limit of 1.00 GiB", timeout=10)


@pytest.mark.parametrize("offset, phrase", [("soon", "not a duration"), ("2e9", "unit is unknown"),
                                            ("1700000000000", "too large"),
                                            ("9000000000", "146 years")])
def test_a_bad_offset(kerf, write, offset, phrase):
    assert_refused(kerf, [write(CLEAN), "--clock-offset", offset], "--clock-offset", phrase)
