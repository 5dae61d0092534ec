"""What kerf record -p refuses, and how it says so."""

import dataclasses
import os
import shutil
import signal

import pytest

import harness
from attaching import attached, build_target, read_status, running, started
from servers import wait_until


@pytest.fixture
def target(user_kerf, build):
    with running(user_kerf, build_target(build, "puppet.c")) as target:
        yield target


def refuse(kerf, pid, cause, fix, source="--trace=t_tick"):
    error = kerf("record", "-o", "refused", "-p", pid, source, status=125).stderr
    before_fix, after_fix = error.split("\n  fix:")
    assert before_fix.startswith(f"kerf: error: cannot attach to process {pid}\n  cause:")
    assert cause in before_fix and fix in after_fix and "attached" not in error
    assert not (kerf.cwd / "refused").exists()


def test_usage(kerf):
    assert "both a running process and" in kerf("record", "-p1", "--", "true", status=125).stderr
    assert "not a whole number" in kerf("record", "-p", "redis", status=125).stderr


def test_no_such_process(user_kerf):
    refuse(user_kerf, 2**31 - 1, "no such process", "pgrep")
    with started(user_kerf, "true") as zombie:
        wait_until(lambda: read_status(zombie.pid, "State") == "Z")
        refuse(user_kerf, zombie.pid, "it has ended", "pgrep")


def test_a_thread(user_kerf, target):
    tid, = set(os.listdir(f"/proc/{target.pid}/task")) - {str(target.pid)}
    refuse(user_kerf, tid, "a thread of", f"-p {target.pid}")


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes two users")
def test_another_users_process(kerf, user_kerf, build):
    with running(kerf, build_target(build, "puppet.c")) as target:
        refuse(user_kerf, target.pid, "another user, root", "as that user", "--sample")


def test_a_shielded_process(user_kerf, target):
    target.ask("shield")
    refuse(user_kerf, target.pid, "PR_SET_DUMPABLE", "as root")


def test_a_stopped_process(user_kerf, target):
    target.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: read_status(target.pid, "State") == "T")
    refuse(user_kerf, target.pid, "it is stopped", f"kill -CONT {target.pid}")


def test_a_traced_process(user_kerf, target):
    with started(user_kerf, "gdb", "-q", "-nx", "-p", target.pid):
        wait_until(lambda: read_status(target.pid, "TracerPid") != "0")
        refuse(user_kerf, target.pid, "already traced by gdb", "detach")


def test_a_process_under_another_kerf(user_kerf, target):
    with attached(user_kerf, target, "--trace=t_tick"):
        refuse(user_kerf, target.pid, "another Kerf is recording it", "wait")


def test_ptrace_refused(user_kerf, build, target):
    kerf = user_kerf.under(build("without_perf_event.c"), "--and-ptrace")
    refuse(kerf, target.pid, "a seccomp filter refuses ptrace", "SYS_PTRACE", "--sample")


def test_a_static_program(user_kerf, build):
    with running(user_kerf, build_target(build, "puppet.c", "-static")) as target:
        refuse(user_kerf, target.pid, "statically linked", "--sample")


def test_a_musl_program(user_kerf, build):
    loader = user_kerf.cwd / "ld-musl-x86_64.so.1"
    loader.symlink_to("/lib64/ld-linux-x86-64.so.2")
    with running(user_kerf, build_target(build, "puppet.c", f"-Wl,-I{loader}")) as target:
        refuse(user_kerf, target.pid, "glibc", "--sample")


def test_a_go_program(user_kerf, build):
    harness.run(["objcopy", "--add-section", f".go.buildinfo={__file__}",
                 build_target(build, "puppet.c"), user_kerf.cwd / "go"])
    with running(user_kerf, "./go") as target:
        refuse(user_kerf, target.pid, "a Go program", "--sample")


def test_a_process_in_a_container(user_kerf, build):
    if user_kerf.run_program("unshare", "-ci", "true", status=harness.ANY_STATUS).returncode:
        pytest.skip("user namespaces are not allowed")
    with running(user_kerf, "unshare", "-ci", build_target(build, "puppet.c")) as target:
        refuse(user_kerf, target.pid, "another ipc namespace", "run Kerf in there")


def test_a_confined_process(user_kerf, target):
    target.ask("confine")
    refuse(user_kerf, target.pid, "a seccomp filter confines it", "--trust-seccomp")
    with attached(user_kerf, target, "--trace=t_tick", "--trust-seccomp"):
        target.ask("tick", 1)


def test_a_process_in_strict_mode(user_kerf, target):
    if target.ask("strict"):
        pytest.skip("the tests run under a seccomp filter")
    refuse(user_kerf, target.pid, "strict mode", "--sample")


def copy_kerf(kerf):
    shutil.copytree(kerf.path.parents[1] / "lib", kerf.cwd / "own/lib")
    shutil.copytree(kerf.path.parent, kerf.cwd / "own/bin")
    return dataclasses.replace(kerf, path=kerf.cwd / "own/bin/kerf")


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes two users")
def test_a_runtime_that_the_process_cannot_read(user_kerf, target):
    kerf = dataclasses.replace(copy_kerf(user_kerf), as_nobody=False)
    (kerf.cwd / "own").chmod(0o700)
    refuse(kerf, target.pid, "Permission denied", "where the process can read it")
    assert target.ask("dlerror") == 0
    target.finish()


def test_a_runtime_that_was_replaced(user_kerf, target):
    with attached(copy_kerf(user_kerf), target, "--trace=t_tick"):
        pass
    with attached(user_kerf, target, "--trace=t_tick"):
        shutil.rmtree(user_kerf.cwd / "own")
    refuse(user_kerf, target.pid, "another Kerf build", "restart")


def test_too_little_address_space(user_kerf, build):
    with running(user_kerf, "prlimit", f"--as={500 << 20}",
                 build_target(build, "puppet.c")) as target:
        refuse(user_kerf, target.pid, "cannot map Kerf's buffers", "prlimit")
        target.finish()
