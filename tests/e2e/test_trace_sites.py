"""Each form of site finds its functions in C, C++, Rust and Fortran, with their arguments."""

import re

import pytest

import harness
from recordings import count_calls, record_beside_plain, record_unchanged, trace

SOURCES = {
    "c++": ("trace/names.cc", "-O2", "-g"),
    "rust": ("trace/names.rs", "-O", "-g"),
    "rust-v0": ("trace/names.rs", "-O", "-g", "-Csymbol-mangling-version=v0"),
    "fortran": ("trace/names.f90", "-O0", "-g"),
}


def marked_line(source):
    lines = (harness.PROGRAMS / "trace" / source).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if "the line of" in line]
    return f"trace/{source}:{number}"


def sizes(report):
    return {row["size"]: row["calls"] for row in report["tables"]["sizes"]}


RUST_SITES = {
    "relax": 4, "solver::relax": 4, "names::solver::relax": 4, "names:relax": 4, "twice": 8,
    "names::solver::*": 12, "Grid::grow": 3, "Grid::area": 2, "Shape::area": 2,
    "<names::Grid as names::Shape>::area": 2, marked_line("names.rs"): 3,
}
SITES = {
    "c++": {
        "add": 20, "::add": 15, "Book::add": 5, "shop::Book::add": 5, "names:Book::add": 5,
        "_ZN4shop4Book3addEi": 2, marked_line("names.cc"): 2, "Book::Book": 1, "~Book": 1,
        "operator*": 4, "Book::operator*=": 6, "operator<": 7, "Book::operator()": 8,
        "Book::title": 10, "twice": 23, "twice<long>": 11, "Shelf::room": 13, "hidden": 14,
        "shop::Book::?dd": 5, "*:shop::tw*": 23,
    },
    "rust": RUST_SITES,
    "rust-v0": RUST_SITES,
    "fortran": {
        "relax": 2, "solver::relax": 2, "RELAX": 2, "__solver_MOD_relax": 2, "solver::*": 2,
        marked_line("names.f90"): 2, "smooth": 3, "Smooth": 3, "smooth_": 3, "names:smooth": 3,
        "inner": 4, "heat": 1, "MAIN__": 1,
    },
}


@pytest.mark.parametrize("language, site", [
    (language, site) for language in SITES for site in SITES[language]])
def test_site(user_kerf, build, language, site):
    report = record_unchanged(user_kerf, trace(site), build(*SOURCES[language]), status=0)
    assert sum(count_calls(report).values()) == SITES[language][site]


@pytest.mark.parametrize("language, names", [
    ("c++", {"shop::Book::add", "shop::Book::title", "shop::twice<long>", "shop::Book::~Book"}),
    ("rust", {"names::solver::relax", "<names::Grid as names::Shape>::area"}),
    ("rust-v0", {"names::solver::relax", "<names::Grid as names::Shape>::area"}),
    ("fortran", {"heat", "solver::relax", "smooth", "inner"}),
], ids=list(SOURCES))
def test_every_printed_name_is_a_site(user_kerf, build, language, names):
    program = build(*SOURCES[language])
    counts = count_calls(record_unchanged(user_kerf, trace("*"), program, status=0))
    assert names <= set(counts)

    report = record_unchanged(user_kerf, trace(*(f"names:{name}" for name in counts)), program)
    assert count_calls(report) == counts
    report = record_unchanged(user_kerf, trace(*counts), program)
    assert set(count_calls(report)) >= set(counts)


def test_functions_without_symbols_go_by_their_address(user_kerf, build):
    program = build(*SOURCES["c++"])
    address = int(re.search(r"(\w+) T _Z3addll", harness.run(["nm", program]).stdout)[1], 16)
    harness.run(["strip", "-o", user_kerf.cwd / "bare", program])
    report = record_unchanged(user_kerf, trace(f"bare+{address + 1:#x}"), "./bare")
    assert count_calls(report) == {f"bare+{address:#x}": 15}

    counts = count_calls(record_unchanged(user_kerf, trace("*"), "./bare"))
    assert count_calls(record_unchanged(user_kerf, trace(*counts), "./bare")) == counts


def test_a_site_in_a_module_named_as_it_was_run(user_kerf, build):
    (user_kerf.cwd / "alias").symlink_to(build(*SOURCES["c++"]))
    report = record_unchanged(user_kerf, trace("alias:hidden"), "./alias")
    assert list(count_calls(report).values()) == [14]


def test_an_indirect_function_is_traced_in_the_form_chosen(user_kerf, build):
    report = record_unchanged(user_kerf, trace("strlen"), build(*SOURCES["c++"]))
    assert count_calls(report)["strlen"] >= 9


@pytest.mark.parametrize("arguments, status, panics", [([], 0, 5), (["uncaught"], 101, 6)])
def test_rust_panics(user_kerf, build, arguments, status, panics):
    report = record_unchanged(user_kerf, trace("*"), build(*SOURCES["rust"]), *arguments,
                              status=status, env={"RUST_BACKTRACE": "0"})
    assert count_calls(report)["names::give_up"] == 6
    assert count_calls(report, "unfinished")["names::give_up"] == panics
    assert count_calls(report)["<names::Grid as core::ops::drop::Drop>::drop"] == 7


@pytest.mark.parametrize("site, size", {
    "widths@arg1": -1, "widths@arg2": 0xfffe, "widths@arg3": -3, "widths@arg4": 0xfffffffc,
    "widths@arg5": -5000000000, "widths@arg6": 6000000000, "widths@arg7": -7, "widths@arg8": 8,
    "widths@arg1:u8": 255, "widths@arg2:i16": -2, "widths@arg4:i32": -4,
    "widths@arg3:u64": 0x12345678fffffffd, "mixed@arg1": 11, "mixed@arg2": 22,
    "pointed@arg1:ref": -9, "pointed@arg1:ref:u32": 0x1fff7,
}.items())
def test_argument(user_kerf, build, site, size):
    report = record_unchanged(user_kerf, trace(site), build("trace/arguments.c"), "0")
    assert sizes(report) == {size: 1}


@pytest.mark.parametrize("site, size", {
    "widths@arg3": 0x12345678fffffffd, "widths@arg3:i32": -3, "widths@arg8": 8, "mixed@arg2": 11,
    "pointed@arg1:ref": 0x1fff7,
}.items())
def test_argument_without_debug_information(user_kerf, build, site, size):
    report = record_unchanged(user_kerf, trace(site), build("trace/arguments.c", "-O2"), "0")
    assert sizes(report) == {size: 1}


@pytest.mark.parametrize("language, site, expected", [
    ("c++", "_ZN4shop4Book3addEi@arg2", {5: 2}),
    ("c++", "operator<@arg2", {-7: 7}),
    ("c++", "room@arg1", {3: 13}),
    ("rust", "relax@arg1", {9: 4}),
    ("fortran", "relax@arg2", {-7: 2}),
    ("fortran", "smooth@arg1", {5000000000: 3}),
])
def test_argument_in_other_languages(user_kerf, build, language, site, expected):
    assert sizes(record_unchanged(user_kerf, trace(site), build(*SOURCES[language]))) == expected


@pytest.mark.parametrize("mode", ["extremes", "unmapped"])
def test_following_a_bad_pointer_harms_nothing(user_kerf, build, mode):
    report = record_unchanged(user_kerf, trace("pointed@arg1:ref"), build("trace/arguments.c"),
                              "0", mode, status=0)
    assert count_calls(report) == {"pointed": 3}
    assert sizes(report)[-9] == 1


@pytest.mark.parametrize("site, size", [("widths@arg5", -2**63), ("widths@arg6", 2**64 - 1)])
def test_extreme_arguments(user_kerf, build, site, size):
    report = record_unchanged(user_kerf, trace(site), build("trace/arguments.c"), "0", "extremes")
    assert size in sizes(report)


def test_an_argument_that_does_not_exist_is_named(user_kerf, build):
    report, recorder = record_beside_plain(user_kerf, trace("fill@arg2", "main"),
                                           build("trace/arguments.c"), "3")
    assert "fill" in recorder.stderr and "argument" in recorder.stderr
    assert sizes(report) == {}


@pytest.mark.parametrize("sites", [["*", "fill@arg1"], ["fill@arg1", "*"]], ids=" ".join)
def test_up_to_4096_sizes_are_exact(user_kerf, build, sites):
    report = record_unchanged(user_kerf, trace(*sites), build("trace/arguments.c"), "4096")
    assert sizes(report) == {size: size % 3 + 1 for size in range(1, 4097)}
    assert {row["name"] for row in report["tables"]["sizes"]} == {"fill"}


def test_more_sizes_are_bucketed(user_kerf, build):
    report = record_unchanged(user_kerf, trace("fill@arg1"), build("trace/arguments.c"), "30000")
    buckets = sizes(report)
    assert 1000 < len(buckets) <= 4096
    assert sum(buckets.values()) == count_calls(report)["fill"] == 60000
    assert min(buckets) == 1 and 29900 < max(buckets) <= 30000
    assert any("size" in note for note in report["notes"])
