"""The checks that every recording made by a test goes through."""

import collections
import re

import harness

KERF_WARNING = re.compile(r"kerf: (?:warning|note): .*\n(?:  (?:cause|fix|or): .*\n)*")


def assert_equal(actual, expected):
    """Pytest explains failed assertions only in test files."""
    assert actual == expected, f"got\n{actual}\ninstead of\n{expected}"


def count_ctf_events(kerf, path):
    """The number of events that Babeltrace reads from the recording."""
    counter = harness.run(["babeltrace2", kerf.cwd / path / "ctf",
                           "--component=sink.utils.counter", "--params=step=+0"])
    return int(re.search(r"(\d+) Event message", counter.stdout)[1])


def check_recording(kerf, path="run.kerf"):
    """Returns the recording's report, once Babeltrace has counted the same events."""
    report = kerf.json("report", path)
    assert_equal(count_ctf_events(kerf, path), report["summary"]["events"])
    return report


def record_beside_plain(kerf, options, *command, status=harness.ANY_STATUS, **run_options):
    """As record_unchanged, but returns the report and the finished `kerf record` process."""
    options = list(options)
    path = options[options.index("-o") + 1] if "-o" in options else "run.kerf"
    plain = kerf.run_program(*command, status=harness.ANY_STATUS, **run_options)
    plain_status = plain.returncode if plain.returncode >= 0 else 128 - plain.returncode
    assert status in (harness.ANY_STATUS, plain_status), plain.stderr
    (kerf.cwd / "tally").unlink(missing_ok=True)

    recorded = kerf("record", "-q", *options, "--", *command, status=plain_status, **run_options)
    assert_equal(recorded.stdout, plain.stdout)
    assert_equal(KERF_WARNING.sub("", recorded.stderr), plain.stderr)
    return check_recording(kerf, path), recorded


def record_unchanged(kerf, options, *command, **run_options):
    """Runs the command plainly and under `kerf record OPTIONS`, and returns the report.

    Both runs must give the same stdout, stderr (less Kerf's warnings) and exit status. The
    options are a list. Keywords are those of harness.run(), but status is as a shell would give
    it (128+N after signal N), and may be anything by default.
    """
    return record_beside_plain(kerf, options, *command, **run_options)[0]


def trace(*sites):
    """The options that trace the sites."""
    return [f"--trace={site}" for site in sites]


def count_calls(report, column="calls"):
    """A column of the calls table, summed by name, without its zeros."""
    counts = collections.Counter()
    for row in report["tables"]["calls"]:
        counts[row["name"]] += row[column]
    return dict(+counts)


def read_tally(kerf):
    """The counts that the last recorded program kept with programs/trace/tally.h."""
    counts = collections.Counter()
    for line in (kerf.cwd / "tally").read_text().splitlines():
        name, calls = line.split()
        counts[name] += int(calls)
    return dict(counts)


def record_tallied(kerf, *command, options=("--trace=t_*",), unfinished=None, status=0,
                   **run_options):
    """As record_unchanged, and Kerf's counts of the t_* functions must be the program's own.

    Each of their calls must be seen to return, except as many as `unfinished` gives by name.
    """
    def count_tallied(column):
        return {name: count for name, count in count_calls(report, column).items()
                if name.startswith("t_")}

    report = record_unchanged(kerf, options, *command, status=status, **run_options)
    assert read_tally(kerf)
    assert_equal(count_tallied("calls"), read_tally(kerf))
    assert_equal(count_tallied("unfinished"), unfinished or {})
    assert_equal(report["summary"]["lost_events"], 0)
    for row in report["tables"]["calls"]:
        assert 0 <= row["self_ns"] <= row["total_ns"], row
    return report
