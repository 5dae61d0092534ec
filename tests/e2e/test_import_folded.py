"""Folded stacks as an input: kerf import, report and diff."""

import pytest

from harness import rows_by_name

CLEAN = "main;parse;read 12\nmain;draw 5\nmain;draw;draw 2\nmain;parse;read 1\n"
STACKS = {"main;parse;read": 13, "main;draw": 5, "main;draw;draw": 2}


def report(kerf, text, name="stacks.txt"):
    (kerf.cwd / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return kerf.json("report", name)


def weights(profile):
    return {row["stack"]: row["weight"] for row in profile["tables"]["stacks"]}


def test_stacks_add_up_into_functions(user_kerf):
    profile = report(user_kerf, CLEAN)
    figures = {name: (row["samples"], row["total_samples"], row["self_pct"], row["total_pct"])
               for name, row in rows_by_name(profile, "functions").items()}

    assert weights(profile) == STACKS
    assert figures == {"main": (0, 20, 0, 100), "parse": (0, 13, 0, 65), "read": (13, 13, 65, 65),
                       "draw": (7, 7, 35, 35)}
    assert profile["summary"] == {"samples": 20, "bad_lines": 0}
    assert profile["headline"] == "read takes 65.0% of 20 samples"


@pytest.mark.parametrize("text", [
    CLEAN.replace("\n", "\r\n"), CLEAN.replace("\n", "\r"), "\ufeff" + CLEAN, CLEAN.rstrip(),
    CLEAN.replace("\n", "  \n\n \n"), CLEAN.replace(" ", "\t"), CLEAN.encode("utf-16"),
], ids=["crlf", "cr", "bom", "no-last-newline", "blanks", "tabs", "utf-16"])
def test_other_spellings_read_the_same(kerf, text):
    profile = report(kerf, text)
    assert (weights(profile), profile["notes"]) == (STACKS, [])


def test_frames_keep_spaces_and_numbers_and_counts_keep_fractions(kerf):
    assert weights(report(kerf, "app;operator new(unsigned long) 1.5\napp;worker 2 .25\n")) == {
        "app;operator new(unsigned long)": 1.5, "app;worker 2": 0.25}


def test_of_two_counts_the_second_is_the_weight(kerf):
    profile = report(kerf, "a;b 3 4\na;c 5 0\n")

    assert profile["tables"]["stacks"] == [{"stack": "a;b", "weight": 4, "first_weight": 3},
                                           {"stack": "a;c", "weight": 0, "first_weight": 5}]
    assert "two counts on each line" in profile["notes"][0]


def test_bad_lines_are_counted(kerf):
    bad = ["no count", "a;b -3", "a;b 0x1f", "a;b 1.2.3", "a;b nan", "a;b 1e99", "17", "# of 3"]
    profile = report(kerf, CLEAN + "\r\n" + "\n".join(bad))

    assert weights(profile) == STACKS
    assert profile["summary"]["bad_lines"] == len(bad)
    assert "8 lines that are not a stack and a count, starting with line 6" in profile["notes"][0]


def test_files_pool_and_a_pipe_is_read(kerf):
    report(kerf, CLEAN)
    kerf("import", "stacks.txt", "stacks.txt")

    assert weights(kerf.json("report", "profile.json")) == {s: 2 * n for s, n in STACKS.items()}
    assert weights(kerf.json("report", "--as=folded", "/dev/stdin", input=CLEAN)) == STACKS


def test_diff_compares_functions(kerf):
    report(kerf, CLEAN, "old")
    report(kerf, CLEAN + "main;parse;read 13\n", "new")
    changes = {row["name"]: row["change_pct"]
               for row in kerf.json("diff", "old", "new")["tables"]["comparisons"]
               if row["metric"] == "samples"}

    assert (changes["read"], changes["draw"]) == (100, 0)


@pytest.mark.parametrize("arguments, message", [
    ("empty.folded", "it is empty"),
    ("empty.txt", "empty.txt: it is empty\n  fix:   check that it was written"),
    ("prose.txt", "cannot tell what prose.txt is"),
    ("prose.folded", "no line ends in a count"),
    ("latin.folded", "line 2 is not UTF-8"),
    ("good.folded log.csv", "log.csv: it is of another kind"),
    ("good.folded missing", "missing: No such file"),
    ("good.folded --since=1", "cannot select events in folded stacks"),
])
def test_refusals(kerf, workdir, arguments, message):
    files = {"empty.folded": b"\n", "prose.folded": b"some words\n", "good.folded": b"a 1\n",
             "empty.txt": b"", "prose.txt": b"some words\n",
             "latin.folded": b"a 1\ncaf\xe9 2\n", "log.csv": b"time,name\n1,a\n"}
    for name, content in files.items():
        (workdir / name).write_bytes(content)
    assert message in kerf("report", *arguments.split(), status=2).stderr
