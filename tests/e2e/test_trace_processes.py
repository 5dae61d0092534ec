"""Tracing follows children and libraries, and leaves the process as the program expects it."""

import os
import shutil
import subprocess

import pytest

import harness
from recordings import (check_recording, count_calls, read_tally, record_tallied, record_unchanged,
                        trace)

WAYS_TO_START = [
    "fork", "bare_fork", "fork_system_call", "fork_inside_call", "fork_in_thread", "vfork",
    "spawn", "system", "popen", "exec", "failed_exec", "empty_environment", "fexecve",
    "exec_in_thread"]
PLUGIN_SITES = trace("*:t_*")


@pytest.fixture
def processes(build):
    return build("trace/processes.c")


@pytest.mark.parametrize("mode", WAYS_TO_START)
def test_calls_in_a_new_process(user_kerf, processes, mode):
    record_tallied(user_kerf, processes, "work", mode, "work")


def test_a_vfork_child_makes_the_first_call(user_kerf, processes):
    record_tallied(user_kerf, processes, "vfork")


def test_new_processes_with_all_of_libc_traced(user_kerf, processes):
    record_tallied(user_kerf, processes, "work", "fork", "vfork", "spawn", "system", "popen",
                   "failed_exec", "work", "fexecve", options=trace("t_*", "libc.so.6:*"))


@pytest.mark.parametrize("mode, children", [("fork", 20), ("bare_fork", 1), ("spawn", 1)])
def test_a_childs_calls_are_its_own(user_kerf, processes, mode, children):
    report = record_tallied(user_kerf, processes, "work", mode)
    events = {row["pid"]: row["events"] for row in report["tables"]["threads"] if row["events"]}
    assert list(events.values()) == [200] * (1 + children)


@pytest.mark.parametrize("script", [
    '#!/bin/sh\nexec "$@"',
    '#!/bin/bash\n"$@" | cat; "$@"; true',
    '#!/usr/bin/env sh\nenv -i nice timeout 100 "$@"',
    '#!/bin/sh\nLD_PRELOAD=libm.so.6 "$@"',
    '#!/bin/sh\n/lib64/ld-linux-x86-64.so.2 "$@"',
    'exec "$@"',
    '#!/bin/sh\nulimit -n 5; "$@"',
    '#!/usr/bin/python3\nimport subprocess, sys; subprocess.run(sys.argv[1:])',
], ids=["exec", "pipeline", "empty_environment", "own_preload", "loader", "no_interpreter",
        "few_descriptors", "python"])
def test_through_a_wrapper_script(user_kerf, processes, script):
    wrapper = user_kerf.cwd / "wrapper"
    wrapper.write_text(script + "\n")
    wrapper.chmod(0o755)
    record_tallied(user_kerf, "env", wrapper, processes, "work")


@pytest.mark.parametrize("limit", ["-v 100000", "-s 64", "-f 1", "-d 10000"])
@pytest.mark.parametrize("mode", ["fork", "exec"])
def test_a_child_under_a_tight_limit_runs_as_before(user_kerf, processes, limit, mode):
    script = f'"$0" work; ulimit {limit}; "$0" work {mode}'
    report = record_unchanged(user_kerf, trace("t_*"), "sh", "-c", script, processes, status=0)
    assert count_calls(report) == read_tally(user_kerf) or report["notes"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_a_child_that_becomes_another_user_runs_as_before(kerf, cache, processes):
    kerf = harness.Kerf(cache.copy_kerf(), kerf.cwd)
    script = '"$0" work; setpriv --reuid=nobody --regid=nogroup --clear-groups "$0" work'
    report = record_unchanged(kerf, trace("t_*"), "sh", "-c", script, processes, status=0)
    assert count_calls(report) == {"t_step": 200} or report["notes"]


def test_a_daemon_that_closes_its_descriptors(user_kerf, processes):
    record_tallied(user_kerf, processes, "work", "daemon", "work", "fork", "exec")


def test_no_wait_leaves_the_daemon_running(user_kerf, processes):
    script = f"{processes} work; (read -r line <&3; {processes} work) &"
    with user_kerf.start("record", "-q", "--no-wait", "--trace=t_*", "--", "sh", "-c",
                         f"exec 3<&0; {script}", stdin=subprocess.PIPE) as recorder:
        try:
            assert recorder.wait(60) == 0
            assert recorder.communicate("go on\n", 60)[0] == "worked\nworked\n"
        finally:
            harness.stop(recorder)
    assert count_calls(check_recording(user_kerf)) == {"t_step": 100}


@pytest.mark.parametrize("mode, function, status", [
    ("exit", "t_exit", 3), ("_exit", "t_exit_at_once", 4), ("crash", "t_crash", 139)])
def test_a_call_that_ends_the_process(user_kerf, processes, mode, function, status):
    record_tallied(user_kerf, processes, "work", mode, unfinished={function: 1}, status=status)


def test_main_that_only_calls_exit(user_kerf, build):
    report = record_unchanged(user_kerf, trace("main"), build("trace/only_exit.c"), status=5)
    assert count_calls(report) == count_calls(report, "unfinished") == {"main": 1}


@pytest.mark.parametrize("preload", [None, "", "libm.so.6", "libm.so.6 libdl.so.2"])
@pytest.mark.parametrize("wrapper", [[], ["env"]], ids=["direct", "after_exec"])
def test_the_environment_is_unchanged(user_kerf, preload, wrapper):
    env = {} if preload is None else {"LD_PRELOAD": preload, "AFTER": "it"}
    record_unchanged(user_kerf, trace("malloc"), *wrapper, "env", env=env, status=0)


@pytest.mark.parametrize("wrapper", [[], ["env"]], ids=["direct", "after_exec"])
@pytest.mark.parametrize("launcher", [
    [],
    ["env", "--ignore-signal=INT,PIPE,CHLD,HUP", "--block-signal=TERM,USR1"],
    ["sh", "-c", 'ulimit -Sn 100; ulimit -l 0; umask 027; exec "$@" 7</dev/null <&-', "sh"],
], ids=["usual", "signals", "limits"])
def test_descriptors_signals_and_limits_are_unchanged(user_kerf, processes, launcher, wrapper):
    user_kerf = user_kerf.under(*launcher)
    record_tallied(user_kerf, *wrapper, processes, "state", "work", "state")


@pytest.fixture
def plugins(build, workdir):
    """lib/libone.so and lib/libtwo.so, which are of one size and find each other by $ORIGIN."""
    directory = workdir / "lib"
    directory.mkdir()
    for name in ["one", "two"]:
        shutil.copy(build("trace/plugin.c", "-O2", "-g", "-shared", "-fPIC", f"-DWORK=t_{name}",
                          "-Wl,-Bsymbolic,-rpath,$ORIGIN", name=f"lib{name}.so"), directory)
    return directory


@pytest.fixture
def loader(build, plugins):
    return build("trace/loader.c")


def test_a_linked_library_and_its_constructor(user_kerf, build, plugins):
    program = build("trace/loader.c", "-O2", "-Wl,--no-as-needed", plugins / "libone.so")
    report = record_tallied(user_kerf, program, "run", options=PLUGIN_SITES)
    assert {row["module"] for row in report["tables"]["calls"]} == {"libone.so"}


def test_a_preloaded_library_and_its_constructor(user_kerf, loader):
    record_tallied(user_kerf, "env", "LD_PRELOAD=lib/libone.so", loader, "run",
                   options=PLUGIN_SITES)


@pytest.mark.parametrize("sites", [
    ["t_*"], ["libone.so:t_*"], ["t_one", "t_construct", "t_destruct"]], ids=" ".join)
def test_an_opened_library_and_its_constructor(user_kerf, loader, sites):
    record_tallied(user_kerf, loader, "open", "lib/libone.so", "run", options=trace(*sites))


def test_a_library_in_a_namespace_of_its_own(user_kerf, loader):
    record_tallied(user_kerf, loader, "isolate", "lib/libone.so", "run", "close",
                   options=PLUGIN_SITES)


def test_a_library_opened_through_a_descriptor(user_kerf, loader):
    script = 'cp lib/libone.so gone; exec 5<gone; rm gone; exec "$0" open /proc/self/fd/5 run'
    record_tallied(user_kerf, "sh", "-c", script, loader, options=PLUGIN_SITES)


def test_a_library_replaced_between_runs(user_kerf, loader):
    script = 'for name in one two; do cp lib/lib$name.so same.so; "$0" open ./same.so run; done'
    record_tallied(user_kerf, "sh", "-c", script, loader, options=PLUGIN_SITES)


def test_a_library_that_fails_to_open(user_kerf, loader):
    record_tallied(user_kerf, loader, "open", "lib/libone.so", "open", "libnone.so", status=1,
                   options=trace("*:*"))


def test_another_library_where_a_closed_one_was(user_kerf, loader):
    steps = [step for name in ["one", "two", "one", "two", "two"]
             for step in ["open", f"lib/lib{name}.so", "run", "close"]]
    record_tallied(user_kerf, loader, *steps, options=PLUGIN_SITES)
    report = record_unchanged(user_kerf, trace("t_one"), loader, *steps)
    assert count_calls(report) == {"t_one": 2 * 102}


@pytest.mark.parametrize("sites", [[], ["*:open_*"], ["*:open_*", "dlopen", "dlsym"]], ids=" ".join)
@pytest.mark.parametrize("opener", ["open_sibling", "open_sibling_by_tail_call"])
def test_a_library_opens_its_sibling_through_origin(user_kerf, loader, opener, sites):
    record_tallied(user_kerf, loader, "open", "lib/libone.so", opener, "libtwo.so", "run",
                   options=PLUGIN_SITES + trace(*sites))


@pytest.mark.parametrize("where", ["debuglink", "debug_dir"])
def test_a_stripped_program_with_a_separate_debug_file(user_kerf, processes, where):
    (user_kerf.cwd / "symbols").mkdir()
    debug_file = "app.dbg" if where == "debuglink" else "symbols/app.debug"
    link = [f"--add-gnu-debuglink={debug_file}"] if where == "debuglink" else []
    harness.run(["objcopy", "--only-keep-debug", processes, debug_file], cwd=user_kerf.cwd)
    harness.run(["objcopy", "--strip-all", *link, processes, "app"], cwd=user_kerf.cwd)
    report = record_tallied(user_kerf, "./app", "work",
                            options=["--trace=t_step", "--debug-dir=symbols"])
    assert report["tables"]["calls"][0]["file"].endswith("processes.c")
