"""What the tests of --max-size and --keep-slower-than share."""

import contextlib
import csv
import io
import json
import os
import signal
import time

import harness
from recordings import check_recording

# A small buffer is soon set up, which a thread's first event has to wait for.
LOSSLESS = ["--on-full=wait", "--buffer-size=1M"]


def build_endless(build):
    return build("probes/endless.c", f"-I{harness.ROOT}/include", "-O2", "-g")


def record(kerf, options, *command):
    """Returns the report, and what the program says: its requests, and its longest in ns."""
    output = kerf("record", "-q", *LOSSLESS, *options, "--", *command).stdout
    return (check_recording(kerf), *map(int, output.split()))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def read_manifest(kerf):
    path = kerf.cwd / "run.kerf/manifest.json"
    return json.loads(path.read_text()) if path.exists() else {}


@contextlib.contextmanager
def recording(kerf, options, *command):
    """Runs kerf record, from when it has a manifest until the block ends."""
    with kerf.start("record", "-q", *LOSSLESS, *options, "--", *command) as process:
        try:
            wait_until(lambda: read_manifest(kerf))
            yield process
        finally:
            harness.stop(process)


def finish(kerf, process):
    """Lets the program end, and returns what it says."""
    (kerf.cwd / "stop").touch()
    output, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    return [int(word) for word in output.split()]


def kill(process):
    """Returns once the guard, which holds the pipe too, has tidied up."""
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate(timeout=120)


def measure(kerf):
    """The recording's bytes, each file rounded up to blocks, and its number of files."""
    sizes = []
    for path in [kerf.cwd / "run.kerf", *(kerf.cwd / "run.kerf").rglob("*")]:
        with contextlib.suppress(FileNotFoundError):
            sizes.append(-(-path.stat().st_size // 4096) * 4096)
    return sum(sizes), len(sizes)


def list_events(kerf, *options):
    output = kerf("report", "--events", "--format=csv", *options).stdout
    return [{**row, **json.loads(row["fields"])} for row in csv.DictReader(io.StringIO(output))]


def get_row(report, name):
    """The transactions of one name, which has no categories."""
    return harness.rows_by_name(report, "transactions")[name]


def has_note(report, text):
    return any(text in note for note in report["notes"])
