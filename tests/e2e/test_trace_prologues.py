"""A function with awkward first bytes is either counted exactly or refused by name."""

import pytest

import harness
from recordings import count_calls, record_beside_plain, record_unchanged, trace

HOOKABLE = [
    "loop_to_byte_4", "loop_to_byte_0", "far_loop_to_byte_0", "jumps_into_another", "early_return",
    "call_first", "indirect_call_first", "jrcxz_first", "rip_load_first", "rip_compare_first",
    "jump_first", "indirect_jump_first", "uses_red_zone", "short_with_padding", "falls_through",
    "fallen_into"]
REFUSED = {
    "calling_loop_to_byte_4": "loop",
    "jumped_into": "another function jumps",
    "short_call_first": "call",
    "short_without_padding": "shorter than 5 bytes",
}


@pytest.fixture
def program(build):
    return build("trace/call_by_name.c", "-O2", "-rdynamic",
                 harness.PROGRAMS / "trace" / "prologues.S")


@pytest.mark.parametrize("name", HOOKABLE)
def test_hookable(user_kerf, program, name):
    report = record_unchanged(user_kerf, trace(name), program, name, status=0)
    assert count_calls(report) == {name: 100}
    assert count_calls(report, "unfinished") == {}


@pytest.mark.parametrize("name", REFUSED)
def test_refused(user_kerf, program, name):
    [site] = user_kerf.json("list", program, name)["tables"]["sites"]
    assert not site["hookable"] and REFUSED[name] in site["reason"]

    report, recorder = record_beside_plain(user_kerf, trace(name, "main"), program, name, status=0)
    assert count_calls(report) == {"main": 1}
    for text in [recorder.stderr, "\n".join(report["notes"])]:
        assert any(name in line and site["reason"] in line for line in text.splitlines())


def test_refusing_the_only_site_is_an_error(user_kerf, program):
    result = user_kerf("record", "--trace=jumped_into", "--", program, "helper", status=125)
    assert "jumped_into" in result.stderr.partition("kerf: error:")[2]


@pytest.mark.parametrize("name", [*REFUSED, "jumps_into_another", "falls_through", "call_first"])
def test_a_glob_passes_over_what_is_refused(user_kerf, program, name):
    sites = user_kerf.json("list", program)["tables"]["sites"]
    refused = sum(not site["hookable"] for site in sites)
    report = record_unchanged(user_kerf, trace("*"), program, name, status=0)
    assert count_calls(report).get(name) == (None if name in REFUSED else 100)
    assert count_calls(report, "unfinished") == {}
    assert any(note.startswith(f"{refused} of the {len(sites)} ") for note in report["notes"])


def test_code_in_a_second_segment(user_kerf, build):
    """As BOLT and huge pages lay it out, with a jump from one segment into the other."""
    program = build("trace/segments.c", "-O2", "-no-pie", "-Wl,--section-start=far=0x8000000")
    sites = harness.rows_by_name(user_kerf.json("list", program, "t_*"), "sites")

    assert {name for name, row in sites.items() if row["hookable"]} == {"t_near", "t_far"}
    assert count_calls(record_unchanged(user_kerf, trace("t_*"), program, status=0)) == {
        "t_near": 1, "t_far": 2}
