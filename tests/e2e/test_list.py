"""kerf list says what can be traced, and why not."""

import csv
import re

import pytest

import harness
from harness import rows_by_name

LIBC = "/lib/x86_64-linux-gnu/libc.so.6"


@pytest.fixture
def program(build):
    return build("trace/names.cc", "-O2", "-g")


def names(kerf, *arguments):
    return sorted(row["name"] for row in kerf.json("list", *arguments)["tables"]["sites"])


def test_rows_give_the_source(user_kerf, program):
    row = rows_by_name(user_kerf.json("list", program), "sites")["add"]
    assert (row["kind"], row["hookable"], row["reason"]) == ("function", True, None)
    source = harness.PROGRAMS / "trace" / "names.cc"
    assert row["file"] == str(source)
    assert "long add(" in source.read_text().splitlines()[row["line"] - 1]


def test_refusals_come_first_with_reasons(user_kerf):
    profile = user_kerf.json("list", LIBC)
    hookable = [row["hookable"] for row in profile["tables"]["sites"]]
    assert hookable == sorted(hookable)
    assert 0.99 * len(hookable) < sum(hookable) < len(hookable)
    assert all(row["reason"] for row in profile["tables"]["sites"] if not row["hookable"])
    assert profile["summary"]["functions"] == len(hookable)
    assert profile["summary"]["hookable"] == sum(hookable)


def test_the_entry_point_is_refused(user_kerf, program):
    [row] = user_kerf.json("list", program, "_start")["tables"]["sites"]
    assert not row["hookable"] and "entry point" in row["reason"]


@pytest.mark.parametrize("name", ["dlopen", "vfork", "_setjmp"])
def test_functions_that_cannot_be_timed_say_so(user_kerf, name):
    for row in user_kerf.json("list", LIBC, name)["tables"]["sites"]:
        assert row["hookable"] and "not timed" in row["reason"]


@pytest.mark.parametrize("site, expected", [
    ("add", ["add", "shop::Book::add", "shop::Book::add"]),
    ("names:shop::tw*", ["shop::twice<double>", "shop::twice<long>"]),
    ("operator*", ["shop::Book::operator*"]),
    ("hidden@arg1", ["(anonymous namespace)::hidden"]),
])
def test_a_site_selects_rows(user_kerf, program, site, expected):
    assert names(user_kerf, program, site) == expected


def test_every_listed_name_is_a_site(user_kerf, program):
    for name in set(names(user_kerf, program)):
        assert name in names(user_kerf, program, name)


def test_cold_parts_and_linker_stubs_are_left_out(user_kerf, program):
    assert "main.cold" in harness.run(["nm", program]).stdout
    listed = names(user_kerf, program)
    assert listed.count("main") == 1
    assert not [name for name in listed if re.search(r"\.cold|@plt", name)]


def test_a_stripped_program(user_kerf, program):
    harness.run(["strip", "-o", user_kerf.cwd / "bare", program])
    profile = user_kerf.json("list", "./bare")
    assert sum(row["name"].startswith("bare+0x") for row in profile["tables"]["sites"]) > 15
    assert any("--debug-dir" in note for note in profile["notes"])

    harness.run(["objcopy", "--only-keep-debug", program, user_kerf.cwd / "symbols"])
    (user_kerf.cwd / "debug").mkdir()
    (user_kerf.cwd / "symbols").rename(user_kerf.cwd / "debug" / "bare.debug")
    assert names(user_kerf, "--debug-dir=debug", "./bare") == names(user_kerf, program)


def test_nothing_in_a_static_program_is_hookable(user_kerf, build):
    program = build("trace/only_exit.c", "-O2", "-static")
    [row] = user_kerf.json("list", program, "main")["tables"]["sites"]
    assert not row["hookable"] and "static" in row["reason"]


def test_a_program_is_found_along_path(user_kerf):
    assert names(user_kerf, "sqlite3") == names(user_kerf, "/usr/bin/sqlite3")


def test_text_and_csv(user_kerf, program):
    text = user_kerf("list", program, "twice").stdout.splitlines()
    assert text[0].startswith("2 of 2 functions")
    assert text[-1].startswith("next: kerf record --trace")
    rows = csv.DictReader(user_kerf("list", "--format=csv", program).stdout.splitlines())
    assert sorted(row["name"] for row in rows) == names(user_kerf, program)


def test_a_site_that_matches_nothing_gets_near_names(user_kerf, program):
    result = user_kerf("list", program, "twise", status=2)
    assert "twise" in result.stderr and "twice" in result.stderr


@pytest.mark.parametrize("content", [None, b"", b"#!/bin/sh\n", b"\x7fELF\x02\x01\x01"],
                         ids=["missing", "empty", "script", "cut"])
def test_a_file_that_is_no_binary(user_kerf, content):
    if content is not None:
        (user_kerf.cwd / "input").write_bytes(content)
    result = user_kerf("list", "./input", status=2)
    assert result.stdout == ""
    assert result.stderr.startswith("kerf: error: ") and "input" in result.stderr
