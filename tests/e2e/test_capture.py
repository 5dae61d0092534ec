"""kerf capture: any call is saved and verifies, or gets a reason; the program is not harmed."""

import json
import os
import shutil
import signal
import stat
from pathlib import Path

import pytest

import harness
from codelets import (CLOSE_RANGE, DEBUG_REGISTERS, PAGE, SECCOMP, USERFAULTFD, build_calls,
                      capture, read_state, refusing, replay)
from servers import REDIS_PING, redis_load, redis_server, wait_until

KINDS = ["plain", "recursion", "deep_stack", "growing_heap", "mapping", "remapping", "protecting",
         "thread_local", "mathematics", "files", "streams", "sockets", "clocks", "shared_memory",
         "inner_jump", "loading"]


@pytest.fixture
def calls(build):
    return build_calls(build)


@pytest.fixture
def restless(build):
    return build("codelet/restless.c")


@pytest.fixture
def bare_kerf(user_kerf, build):
    """Each kernel feature that has a fallback is refused."""
    return refusing(user_kerf, build, USERFAULTFD, SECCOMP, CLOSE_RANGE)


@pytest.fixture(params=["user_kerf", "bare_kerf"])
def any_kerf(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("kind", KINDS)
def test_kinds_of_call(any_kerf, calls, kind):
    rows = capture(any_kerf, f"{calls.name}:{kind}", ["--call=1,3", "-o", "set"], calls, kind)

    assert [(row["name"], row["call"], row["verified"]) for row in rows] == [
        (kind, 1, True), (kind, 3, True)]


@pytest.mark.parametrize("site, mode, call", [
    ("fibonacci", "recursion", 7), ("many_arguments", "arguments", 2),
    ("wide_arguments", "arguments", 2), ("struct_result", "arguments", 2), ("plain", "child", 3),
    ("plain", "coroutine", 2), ("coroutine", "coroutine", 2), ("malloc", "growing_heap", 70),
    ("libc.so.6:strtol", "thread_local", 2), ("await_neighbour", "neighbour", 1)])
def test_places(any_kerf, calls, site, mode, call):
    assert capture(any_kerf, site, [f"--call={call}"], calls, mode)[0]["verified"]


def test_the_wished_call_is_the_one_that_is_saved(any_kerf, calls, workdir):
    def count_calls(n):
        return [n] if n < 2 else [n, *count_calls(n - 1), *count_calls(n - 2)]

    arguments = count_calls(18) + count_calls(19)
    wished = [40, 3000, len(count_calls(18)) + 2]
    capture(any_kerf, "fibonacci", [*(f"--call={call}" for call in wished), "-o", "set"], calls,
            "recursion")

    for call in wished:
        registers, _, _ = read_state(workdir / "set" / f"call-{call}.codelet")
        assert registers[5] == arguments[call - 1]


@pytest.mark.parametrize("options, thread", [([], 3), (["--thread=4"], 4)])
def test_a_worker_thread_while_another_writes(any_kerf, calls, options, thread):
    row, = capture(any_kerf, "growing_heap", ["--call=3", *options], calls, "threads")

    assert (row["verified"], row["thread"]) == (True, thread)


@pytest.mark.parametrize("source, flags, name", [
    ("languages.cc", ["-O2", "-g"], "shop::Till::total"),
    ("languages.cc", ["-O2", "-no-pie"], "shop::Till::total"),
    ("languages.cc", ["-O2", "-static"], "shop::Till::total"),
    ("languages.rs", ["-O", "-g"], "languages::total"), ("languages.f90", ["-O2"], "shop::total")])
def test_languages(user_kerf, build, source, flags, name):
    rows = capture(user_kerf, "total", ["--call=1,4", "-o", "set"],
                   build(f"codelet/{source}", *flags))

    assert [(row["name"], row["verified"]) for row in rows] == [(name, True)] * 2


def test_a_library_that_a_script_s_child_loads(any_kerf, calls, build):
    library = build("codelet/calls.c", "-O2", "-shared", "-fPIC", "-Dplain=late", "-lm",
                    name="liblate.so")

    assert capture(any_kerf, "late", ["--call=2"], "sh", "-c", f"{calls} late {library}; echo done"
                   )[0]["verified"]


def test_scattered_pages(user_kerf, bare_kerf, calls):
    if harness.rows_by_name(user_kerf.json("doctor"), "checks")["userfaultfd"]["available"]:
        row, = capture(user_kerf, "scattered", ["--call=2"], calls, "scattered")
        assert 50000 <= row["pages"] < 50020

    assert capture(bare_kerf, "scattered", ["--call=2"], calls, "scattered")[0]["pages"] < 200000


def test_a_codelet_is_trimmed_private_and_needs_nothing_else(user_kerf, calls, workdir):
    shutil.copy(calls, workdir / "app")
    capture(user_kerf, "files", ["--call=3"], "./app", "files")
    codelet = workdir / "call.codelet"
    for name in "app", "log.txt":
        (workdir / name).unlink()

    assert replay(user_kerf)["served_calls"] == 4
    assert [path.name for path in workdir.iterdir()] == ["call.codelet"]
    assert stat.S_IMODE(codelet.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in codelet.iterdir()} == {0o600}
    _, pages, spare = read_state(codelet)
    modules = json.loads((codelet / "codelet.json").read_text())["meta"]["modules"]
    libm, = (module for module in modules if module["name"] == "libm.so.6")
    assert len(pages) < 60
    assert set(range(int(libm["start"], 16), int(libm["end"], 16), PAGE)) <= {
        address for address, _, _ in spare + pages}


@pytest.mark.parametrize("mode, phrase", [
    ("waiting", "waits for another thread"), ("spinning", "another thread by spinning"),
    ("reading", "another thread in read"), ("starting", "starts a thread"),
    ("jumping", "longjmp leaves it"), ("leaving", "the program ends inside it"),
    ("signalled", "a signal handler ran"), ("cycles", "reads the cycle counter"),
    ("odd_call", "the system call shmctl")])
def test_what_cannot_be_replayed_has_a_reason(any_kerf, build, mode, phrase):
    row, = capture(any_kerf, "cut", ["--timeout=0.6"], build("codelet/refused.c"), mode, status=1)

    assert phrase in row["reason"] and replay(any_kerf, status=1)["reason"] == row["reason"]


@pytest.mark.parametrize("mode", ["crowd", "churn", "leaderless", "in_vfork", "thread_exec"])
def test_threads_that_come_and_go(any_kerf, restless, mode):
    assert capture(any_kerf, "work", ["--call=20"], restless, mode)[0]["verified"]


def test_more_threads_than_descriptors(user_kerf, restless):
    kerf = user_kerf.under("prlimit", "--nofile=100")

    for _ in range(5):
        assert capture(kerf, "work", ["--call=20"], restless, "crowd")[0]["verified"]


@pytest.mark.parametrize("mode, number", [("killed", signal.SIGKILL), ("crashed", signal.SIGSEGV)])
def test_a_program_that_dies_in_the_call(user_kerf, restless, mode, number):
    result = user_kerf("capture", "work", "--", restless, mode, status=1)

    assert "ended during it" in result.stderr and f"status {128 + number}" in result.stderr


def test_a_kill_at_any_moment_is_not_taken_for_another_fault(user_kerf, restless):
    for delay_us in range(0, 6000, 300):
        with user_kerf.start("capture", "work", "--", restless, "shot", delay_us) as process:
            errors = process.communicate(timeout=60)[1]
        assert "not verified" not in errors or "ended during it" in errors, errors


@pytest.mark.parametrize("mode", ["stopped", "watch_child"])
def test_a_call_that_waits_for_another_process(user_kerf, restless, mode):
    row, = capture(user_kerf, "work", ["--timeout=0.3"], restless, mode, status=1)

    assert "another process stopped" in row["reason"]


def test_a_wait_is_not_interrupted(any_kerf, restless):
    assert capture(any_kerf, "work", [], restless, "poll_child")[0]["verified"]

    rows = capture(any_kerf, "work", ["--call=1,20", "--timeout=0.1", "-o", "set"], restless,
                   "poll_thread", status=1)
    assert [row["verified"] for row in rows] == [False, True]


def test_a_blocked_sigtrap_stays_blocked_and_handled(user_kerf, restless):
    if not harness.rows_by_name(user_kerf.json("doctor"), "checks")["perf_event"]["available"]:
        pytest.skip("without perf_event the kernel unblocks it")

    assert capture(user_kerf, "work", ["--call=20"], restless, "trap_blocked")[0]["verified"]


def test_a_timer_s_signal_waits_for_the_call(any_kerf, restless):
    assert capture(any_kerf, "work", ["--call=20"], restless, "timer")[0]["verified"]

    row, = capture(any_kerf, "work", [], restless, "timer_awaited", status=1)
    assert "a signal handler ran" in row["reason"]


def test_an_exception_that_leaves_the_call(user_kerf, build):
    rows = capture(user_kerf, "price", ["--call=2,3,4", "-o", "set"], build("codelet/languages.cc"),
                   status=1)

    assert [row["verified"] for row in rows] == [True, False, True]
    assert "an exception" in rows[1]["reason"]


def test_a_program_that_confines_itself_is_left_alone(user_kerf, build):
    strict = build("sample/strict.c")
    result = user_kerf("capture", "libc.so.6:write", "--", strict, "allow_list", "prctl", status=1)

    assert result.stdout == user_kerf.run_program(strict, "allow_list", "prctl").stdout
    assert "confined itself with seccomp" in result.stderr


@pytest.mark.parametrize("arguments, phrases", [
    (["plain", "--call=6"], ["call 6 of plain", "was number 5"]),
    (["plain", "--thread=2"], ["was not called by thread 2"]),
    (["plaim"], ["cannot capture call 1 of plaim", "plain"]),
    (["sin"], ["an indirect function"]), (["files"], ["was not called"])])
def test_a_call_that_never_comes(any_kerf, calls, workdir, arguments, phrases):
    result = any_kerf("capture", *arguments, "--", calls, "plain", status=2)

    assert all(phrase in result.stderr for phrase in phrases), result.stderr
    assert result.stdout.endswith("done\n") and not list(workdir.iterdir())


def test_a_call_inside_another_is_reported_and_the_outer_kept(user_kerf, calls):
    result = user_kerf("capture", "fibonacci", "--call=1,5", "-o", "set", "--", calls, "recursion",
                       status=2)

    assert "it is inside call 1" in result.stderr and replay(user_kerf, path="set")["call"] == 1


@pytest.mark.parametrize("arguments, phrase", [
    (["plain", "--call=0"], 'invalid call "0"'), (["plain", "--call=1,,2"], 'invalid call ""'),
    (["plain", f"--call={','.join(map(str, range(1, 300)))}"], "more than 256 calls"),
    (["plain@arg1"], "no @arg"), (["*ing"], "3 can be watched"),
    (["plain", "-o", "notes"], "it holds mine.txt"),
    (["plain", "-o", "notes/mine.txt"], "mine.txt"),
    (["plain", "-o", "/proc/x.codelet"], "cannot create"), (["plain", "--table=x"], "replays")])
def test_mistakes_are_found_before_the_run(user_kerf, calls, workdir, arguments, phrase):
    (workdir / "notes").mkdir()
    (workdir / "notes" / "mine.txt").write_text("mine")
    result = user_kerf("capture", *arguments, "--", calls, "plain", status=2)

    assert phrase in result.stderr and "fix:" in result.stderr and not result.stdout
    assert (workdir / "notes" / "mine.txt").read_text() == "mine"


@pytest.mark.parametrize("refused, phrase", [
    ("--and-ptrace", "ptrace is refused"), (DEBUG_REGISTERS, "hardware breakpoint")])
def test_features_that_have_no_fallback(user_kerf, build, calls, refused, phrase):
    result = refusing(user_kerf, build, refused)("capture", "plain", "--", calls, "plain", status=2)

    assert phrase in result.stderr and "fix:" in result.stderr


def test_a_full_disk_leaves_the_old_codelet(user_kerf, calls, workdir):
    capture(user_kerf, "plain", [], calls, "plain")
    result = user_kerf.under("prlimit", "--fsize=100000")(
        "capture", "plain", "--call=2", "--", calls, "plain", status=2)

    assert result.stdout.endswith("done\n") and replay(user_kerf)["call"] == 1
    assert [path.name for path in workdir.iterdir()] == ["call.codelet"]


def test_the_program_s_status_and_streams_are_its_own(user_kerf):
    result = user_kerf("capture", "libc.so.6:read", "--", "sh", "-c", "read x; echo $x; exit 3",
                       input="given\n")

    assert result.stdout == "given\n" and "ended with status 3" in result.stderr


def test_a_program_that_fails_before_the_call(user_kerf):
    result = user_kerf("capture", "libc.so.6:abort", "--", "sh", "-c", "exit 3", status=2)

    assert "ended with status 3" in result.stderr


def test_interrupting_keeps_the_calls_so_far(any_kerf, workdir):
    script = "read x; echo ready; read x"
    reader, writer = os.pipe()
    with any_kerf.start("capture", "libc.so.6:read", "--call=1,100", "-o", "set", "--", "sh", "-c",
                        script, stdin=reader) as process:
        os.write(writer, b"\n")
        assert process.stdout.readline() == "ready\n"
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == 2
        assert "interrupted before that call" in process.stderr.read()
    assert replay(any_kerf, path="set")["call"] == 1


def test_no_snapshot_outlives_kerf(user_kerf):
    def is_running(pid):
        status = Path(f"/proc/{pid}/stat")
        return status.exists() and ") Z " not in status.read_text()

    reader, writer = os.pipe()
    with user_kerf.start("capture", "libc.so.6:read", "--call=1,100", "-o", "set", "--", "sh", "-c",
                         "read x; echo $$; read x", stdin=reader) as process:
        os.write(writer, b"\n")
        program = process.stdout.readline().strip()
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        snapshots = [pid for pid in children
                     if pid != program and Path(f"/proc/{pid}/comm").read_text() == "sh\n"]
        assert len(snapshots) == 2
        process.kill()
        wait_until(lambda: not any(map(is_running, snapshots)))
        os.write(writer, b"\n")


def test_a_server_under_load(any_kerf, workdir):
    any_kerf("capture", "processCommand", "--call=500", f"--ready={REDIS_PING}",
             f"--load={redis_load(2000)}", "--", *redis_server(workdir))

    assert replay(any_kerf)["call"] == 500


def test_twenty_kernels(user_kerf, build):
    kernels = build(harness.ROOT / "benchmarks" / "programs" / "kernels.c", "-O2", "-g", "-lm")
    names = user_kerf.run_program(kernels, "--list").stdout.split()

    assert len(names) >= 20
    for name in names:
        user_kerf("capture", f"{kernels.name}:{name}", "--call=2", "--", kernels, name, 3)
