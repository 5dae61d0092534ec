"""Fixtures for all end-to-end tests. $KERF names the command to test; build/bin/kerf otherwise."""

import ctypes
import os
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

import harness  # noqa: E402

# A script's background job ignores Ctrl-C, and so would each program that the tests interrupt.
# Python's own signal() fails off the main thread, where a worker may load this.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    ctypes.CDLL(None).signal(signal.SIGINT, None)


@pytest.fixture(scope="session")
def cache():
    """Kept outside pytest's own temporary directory, which other users cannot enter."""
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="kerf-tests-") as directory:
        os.chmod(directory, 0o755)
        yield harness.Cache(directory)


@pytest.fixture(scope="session")
def build(cache):
    """build("calls.c", "-O0", compiler="clang") gives the path of the compiled program."""
    return cache.compile


@pytest.fixture
def workdir(cache):
    """An empty directory that any user can write to. Kerf runs in it."""
    with tempfile.TemporaryDirectory(dir=cache.directory) as directory:
        os.chmod(directory, 0o777)
        yield Path(directory)


@pytest.fixture
def kerf(workdir):
    """Kerf, run as whoever runs the tests."""
    return harness.Kerf(harness.KERF, workdir)


@pytest.fixture
def user_kerf(kerf, cache):
    """Kerf, run as an ordinary user: nobody, if the tests run as root."""
    if os.geteuid() != 0:
        return kerf
    return harness.Kerf(cache.copy_kerf(), kerf.cwd, as_nobody=True)


@pytest.fixture
def perf_kerf(user_kerf):
    """An ordinary user's Kerf that has perf_event. Skips the test where there is none."""
    check = harness.rows_by_name(user_kerf.json("doctor"), "checks")["perf_event"]
    if not check["available"]:
        pytest.skip(f"no perf_event: {check['detail']}")
    return user_kerf


@pytest.fixture
def timer_kerf(user_kerf, build):
    """An ordinary user's Kerf that is refused perf_event, as in a container."""
    return user_kerf.under(build("without_perf_event.c"))


@pytest.fixture(params=["perf_kerf", "timer_kerf"])
def either_kerf(request):
    """Runs the test with perf_event and without."""
    return request.getfixturevalue(request.param)
