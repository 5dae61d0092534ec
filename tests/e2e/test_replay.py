"""kerf replay: every repetition is verified, and a codelet is not trusted."""

import random
import signal
import struct

import pytest

from codelets import (PAGE, SECCOMP, USER_DISPATCH, build_calls, capture, edit_manifest, pack,
                      read_state, refusing, replace_entry, replay, unpack)
from harness import PROGRAMS
from servers import wait_until

FILES = ["codelet.json", "state.zst", "pages.zst", "spare.zst", "log.zst", "expected.bin",
         "scope.zst"]


@pytest.fixture
def make(kerf, build, workdir):
    def make(kind):
        calls = build_calls(build)
        capture(kerf, f"{calls.name}:{kind}", ["--call=2"], calls, kind)
        return workdir / "call.codelet"

    return make


def assemble(kerf, text):
    (kerf.cwd / "code.s").write_text(text + "\n")
    kerf.run_program("as", "code.s", "-o", "code.o")
    kerf.run_program("objcopy", "-Obinary", "-j.text", "code.o", "code.bin")
    return (kerf.cwd / "code.bin").read_bytes()


def test_five_hundred_fresh_replays(user_kerf, build):
    capture(user_kerf, "mathematics", ["--call=2"], build_calls(build), "mathematics")
    report = user_kerf.json("replay", "--repeat=1", *["call.codelet"] * 500)

    assert (report["summary"]["codelets"], report["summary"]["unverified"]) == (500, 0)


@pytest.mark.parametrize("repeat, processes", [(1, 1), (5, 5), (6, 6), (20, 6)])
def test_repetitions_and_intervals(kerf, make, repeat, processes):
    make("plain")
    row = replay(kerf, f"--repeat={repeat}")

    assert (row["repetitions"], row["processes"]) == (repeat, processes)
    if processes < 6:
        assert row["low_ns"] is None
    else:
        assert 0 < row["low_ns"] <= row["median_ns"] <= row["high_ns"]
    # A busy machine can disturb the captured call so much that its time is not known.
    assert row["error_pct"] == (row["in_program_ns"] and pytest.approx(
        100 * abs(row["median_ns"] - row["in_program_ns"]) /
        max(row["median_ns"], row["in_program_ns"]), abs=0.1))


def test_warmups(kerf, make):
    edit_manifest(make("remapping"), warmup="cold")

    for asked, used in {"warm": "warm", "trace": "trace", "cold": "cold", "auto": "cold"}.items():
        assert replay(kerf, f"--warmup={asked}")["warmup"] == used


def test_pages_that_were_new_fault_in_each_repetition(perf_kerf, build):
    capture(perf_kerf, "deep_stack", ["--call=2"], build_calls(build), "deep_stack")
    row, = perf_kerf.json("replay", "--counters=page-faults", "call.codelet")["tables"]["counts"]

    assert row["counter"] == "page-faults" and 250 <= row["count"] <= 260


def test_any_changed_byte_of_the_outcome_fails(kerf, make):
    path = make("plain") / "expected.bin"
    expected = path.read_bytes()

    for index in range(0, len(expected), 3):
        path.write_bytes(expected[:index] + bytes([expected[index] ^ 1]) + expected[index + 1:])
        assert "differs from the expected one" in replay(kerf, status=1)["reason"]


@pytest.mark.parametrize("code, phrase", [
    ("tilezero %tmm0", "this CPU lacks AMX"),
    ("ret", "differs from the expected one"), ("1: jmp 1b", "timed out after 300 ms"),
    ("movq 8, %rax", "on the memory at 0x8"), ("int3", "crashed at"),
    ("mov $87, %eax; lea 1f(%rip), %rdi; syscall; 1: .asciz \"code.s\"", "the system call unlink")])
@pytest.mark.parametrize("refused", [[], [SECCOMP]])
def test_other_code_gets_a_reason_and_no_time(kerf, build, make, workdir, code, phrase, refused):
    replace_entry(make("plain"), assemble(kerf, code))
    reason = replay(refusing(kerf, build, *refused), "--timeout=0.3", status=1)["reason"]

    assert phrase in reason
    assert (workdir / "code.s").exists()


def test_a_page_that_was_not_saved_is_not_taken_for_zeros(kerf, make):
    def encode(pages):
        return struct.pack("<Q", len(pages)) + b"".join(
            struct.pack("<QII", *page) for page in pages)

    codelet = make("mathematics")
    _, pages, _ = read_state(codelet)
    state, contents = unpack(codelet / "state.zst"), unpack(codelet / "pages.zst")
    reasons = []

    for index, lost in enumerate(page for page in pages if page[1] & 1):
        if lost[1] == 1:
            rest = [(address, flags, 0) for address, flags, _ in pages if address != lost[0]]
            pack(codelet / "state.zst", state.replace(encode(pages), encode(rest)))
            pack(codelet / "pages.zst", contents[:index * PAGE] + contents[(index + 1) * PAGE:])
            reasons.append(replay(kerf, status=1)["reason"])
    assert any("which was not saved" in reason for reason in reasons)


def test_output_is_held_to_the_log(kerf, make, workdir):
    log = make("files") / "log.zst"
    written = (workdir / "log.txt").read_text()
    pack(log, unpack(log).replace(b"line 1\n", b"line 7\n", 1))

    assert "gives the system call write other data" in replay(kerf, status=1)["reason"]
    assert (workdir / "log.txt").read_text() == written


def test_clocks_need_nothing_of_the_kernel_s_vdso(kerf, make):
    make("clocks")

    assert replay(kerf.under("setarch", "-R"))["served_calls"] == 4


def test_another_machine_s_codelet(kerf, make):
    codelet = make("plain")
    edit_manifest(codelet, meta={"machine": {"cpu": "Other"}})
    assert "from another CPU: Other" in kerf("replay", "--repeat=1", codelet).stdout

    edit_manifest(codelet, architecture="aarch64")
    assert "code for aarch64" in replay(kerf, status=1)["reason"]

    edit_manifest(codelet, kerf_codelet=2)
    assert "version 2, and this Kerf reads version 1" in kerf("replay", codelet, status=2).stderr


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_codelet(kerf, make, name):
    path = make("files") / name
    whole = path.read_bytes()
    options = [f"--compile=gcc {PROGRAMS}/codelet/calls.c"] if name == "scope.zst" else []

    for damaged in b"", whole[:len(whole) // 2], b"junk" * 99, None:
        path.unlink() if damaged is None else path.write_bytes(damaged)
        error = kerf("replay", *options, "call.codelet", status=2).stderr
        assert "cannot open the codelet" in error and name in error and "fix:" in error


@pytest.mark.parametrize("name", ["state.zst", "log.zst"])
def test_scribbles_neither_crash_nor_hang(kerf, make, name):
    path = make("files") / name
    whole, chance = unpack(path), random.Random(6)

    for _ in range(40):
        scribbled = whole.copy()
        start = 2688 if name == "state.zst" else 0
        scribbled[chance.randrange(start, min(len(whole), start + 1600))] = chance.randrange(256)
        pack(path, scribbled)
        process = kerf.start("replay", "--repeat=1", "--timeout=0.3", "call.codelet")
        process.communicate(timeout=60)
        assert process.returncode in (0, 1, 2)


def test_a_manifest_as_an_editor_saves_it(kerf, make):
    path = make("plain") / "codelet.json"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))

    assert replay(kerf)["name"] == "plain"


def test_with_no_way_to_trap_system_calls_it_refuses(kerf, build, make):
    make("files")
    result = refusing(kerf, build, SECCOMP, USER_DISPATCH)("replay", "call.codelet", status=2)

    assert "are both refused" in result.stderr


def test_interrupting_ends_the_replayer(kerf, make):
    replace_entry(make("plain"), assemble(kerf, "1: jmp 1b"))
    with kerf.start("replay", "--timeout=90", "call.codelet") as process:
        children = f"/proc/{process.pid}/task/{process.pid}/children"
        wait_until(lambda: open(children).read())
        process.send_signal(signal.SIGINT)
        assert "Kerf was interrupted" in process.communicate(timeout=60)[0]


@pytest.mark.parametrize("arguments, phrase", [
    (["absent"], "cannot open absent"), (["."], "not a codelet, nor a folder of them"),
    (["--repeat=3", "--budget=1", "."], "only one of them"),
    (["--counters=nonsense", "."], "nonsense")])
def test_mistakes(kerf, arguments, phrase):
    assert phrase in kerf("replay", *arguments, status=2).stderr
