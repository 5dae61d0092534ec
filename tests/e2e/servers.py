"""What the tests of servers and of attaching share: waiting, and Debian's Redis."""

import shutil
import time

import pytest

REDIS_PING = "redis-cli -s redis.sock ping"


def wait_until(condition, timeout=60):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return value


def redis_server(workdir):
    """The command of a Redis that listens only on redis.sock. Its name tells it to be a server."""
    binary = shutil.which("redis-check-rdb")
    if not binary:
        pytest.skip("redis-tools is not installed")
    (workdir / "redis-server").symlink_to(binary)
    return ["./redis-server", "--port", "0", "--unixsocket", "redis.sock", "--save", "",
            "--logfile", "redis.log"]


def redis_load(requests):
    """A command that makes Redis process that many requests, and two for its settings."""
    return f"redis-benchmark -s redis.sock -t set -n {requests - 2} -c 4 -q"


def count_transactions(report):
    """The intact and the incomplete ones, by name."""
    return {row["name"]: (row["count"], row["incomplete"])
            for row in report["tables"]["transactions"]}
