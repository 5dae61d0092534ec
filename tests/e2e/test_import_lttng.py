"""LTTng's function entries and exits become calls."""

import os
import pwd
import shutil
import time

import pytest

import harness
from harness import ANY_STATUS, rows_by_name
from recordings import count_calls
from traces import Trace, import_checked, import_unchanged, list_events

CALLS = {"main": 1, "work": 3, "outer": 30, "leaf": 150}
ENTRY, EXIT = "lttng_ust_cyg_profile:func_entry", "lttng_ust_cyg_profile:func_exit"
MODULE = "lttng_ust_statedump:bin_info"


@pytest.fixture
def lttng(user_kerf, workdir):
    """Runs LTTng's commands against a session daemon that belongs to this test."""
    if not shutil.which("lttng-sessiond"):
        pytest.skip("lttng-tools is not installed")
    user = pwd.getpwnam("nobody") if user_kerf.as_nobody else pwd.getpwuid(os.geteuid())
    if "tracing" in harness.run(["id", "-Gn", user.pw_name]).stdout.split():
        pytest.skip("this user's lttng would talk to the system's daemon")
    env = {"LTTNG_HOME": str(workdir)}

    def run(*words, **options):
        return user_kerf.run_program("lttng", "--no-sessiond", *words, env=env, **options)

    with harness.start(["lttng-sessiond", "--no-kernel", "--quiet"], env=env, cwd=workdir,
                       as_nobody=user_kerf.as_nobody) as daemon:
        try:
            deadline = time.monotonic() + 30
            while run("list", status=ANY_STATUS).returncode:
                assert daemon.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            yield run
        finally:
            daemon.terminate()
            daemon.wait(30)


@pytest.fixture
def record(lttng, user_kerf, workdir, build):
    def make(*arguments, helper="cyg-profile", flags=(), contexts=("vpid", "vtid", "procname"),
             buffers="uid"):
        shutil.copy(build("import/instrumented.c", "-g", "-finstrument-functions", "-pthread",
                          *flags), workdir / "app")
        lttng("create", "test", f"--output={workdir / 'in'}")
        lttng("enable-channel", "-u", f"--buffers-{buffers}", "--subbuf-size=64k", "channel")
        lttng("enable-event", "-u", "-a", "-c", "channel")
        lttng("add-context", "-u", *(f"--type={name}" for name in contexts))
        lttng("start")
        user_kerf.run_program("./app", *arguments, env={
            "LTTNG_HOME": str(workdir), "LTTNG_UST_REGISTER_TIMEOUT": "30000",
            "LD_PRELOAD": f"liblttng-ust-{helper}.so"})
        lttng("destroy")
        return workdir / "in"

    return make


@pytest.mark.parametrize("options", [
    {}, {"helper": "cyg-profile-fast"}, {"flags": ["-no-pie"]},
    {"contexts": ["vtid"], "buffers": "pid"}], ids=str)
def test_calls_keep_their_names_without_the_program(kerf, workdir, record, options):
    trace = record(**options)
    direct = kerf.json("report", "in")
    import_unchanged(kerf, trace)
    (workdir / "app").unlink()

    report = kerf.json("report", "out.kerf")
    assert count_calls(report) == CALLS and count_calls(report, "unfinished") == {}
    assert report["tables"] == direct["tables"] and report["notes"] == []
    leaf = rows_by_name(report, "calls")["leaf"]
    assert (leaf["module"], os.path.basename(leaf["file"]), leaf["line"]) == (
        "app", "instrumented.c", 10)
    entries = list_events(kerf, "out.kerf", "--name=work")
    assert len({row["tid"] for row in entries}) == 3
    assert count_calls(kerf.json("report", "out.kerf", f"--thread={entries[-1]['tid']}",
                                 "--function=leaf")) == {"leaf": 50}
    assert count_calls(import_checked(kerf, "out.kerf", output="again.kerf")) == CALLS


def test_longjmp_leaves_a_call_unfinished(kerf, record):
    report = kerf.json("report", record("jump"))

    assert count_calls(report) == {**CALLS, "land": 1, "jump": 1}
    assert count_calls(report, "unfinished") == {"jump": 1}


def test_another_build_is_not_trusted(kerf, workdir, build, record):
    record()
    shutil.copy(build("import/instrumented.c", "-O2", "-pthread"), workdir / "app")

    report = import_checked(kerf, "in")
    assert sorted(count_calls(report).values()) == sorted(CALLS.values())
    assert all(name.startswith("app+0x") for name in count_calls(report))
    assert "is another build" in report["notes"][0]


def make_calls(path, context=""):
    return Trace(path, {ENTRY: "address addr;", EXIT: "address addr;",
                        MODULE: "address baddr; u64 memsz; string path; u8 is_pic;"},
                 context=context)


def test_a_thread_is_followed_from_cpu_to_cpu(kerf, workdir):
    trace = make_calls(workdir / "in", "i32 vpid; i32 vtid;")
    trace.add_packet([(0, MODULE, "iiQQzB", 1, 1, 0x1000, 0x100, "/absent/lib.so", 1),
                      (10, ENTRY, "iiQ", 1, 1, 0x1010), (20, ENTRY, "iiQ", 1, 1, 0x9000),
                      (25, ENTRY, "iiQ", 2, 2, 0x1010), (45, EXIT, "iiQ", 2, 2, 0x1010)])
    trace.add_packet([(50, EXIT, "iiQ", 1, 1, 0x9000), (110, EXIT, "iiQ", 1, 1, 0x1010),
                      (120, EXIT, "iiQ", 1, 1, 0x1020)], stream=1)

    for report in (kerf.json("report", "in"), import_checked(kerf, "in")):
        assert {row["name"]: (row["calls"], row["total_ns"], row["self_ns"])
                for row in report["tables"]["calls"] if row["calls"]} == {
            "lib.so+0x10": (2, 120, 90), "0x9000": (1, 30, 30)}
        assert "cannot be read" in report["notes"][0] and "statedump" in report["notes"][1]


def test_without_thread_ids_each_stream_is_a_thread(kerf, workdir):
    trace = make_calls(workdir / "in")
    trace.add_packet([(0, ENTRY, "Q", 1), (30, EXIT, "Q", 1)])
    trace.add_packet([(10, ENTRY, "Q", 2), (50, EXIT, "Q", 2)], stream=1)

    report = kerf.json("report", "in")
    assert count_calls(report, "self_ns") == {"0x1": 30, "0x2": 40}
    assert any("-t vtid" in note for note in report["notes"])


def test_a_loss_never_shows_as_a_slow_call(kerf, workdir):
    trace = make_calls(workdir / "in", "i32 vtid;")
    trace.add_packet([(0, ENTRY, "iQ", 1, 1), (5, EXIT, "iQ", 1, 1), (10, ENTRY, "iQ", 1, 1)])
    trace.add_packet([(9000, EXIT, "iQ", 1, 1)], discarded=2)

    for report in (kerf.json("report", "in"), import_checked(kerf, "in")):
        row = rows_by_name(report, "calls")["0x1"]
        assert (row["calls"], row["unfinished"], row["max_ns"]) == (2, 1, 5)
