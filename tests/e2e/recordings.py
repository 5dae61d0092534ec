"""The checks that every recording made by a test goes through."""

import re

import harness

KERF_WARNING = re.compile(r"kerf: (?:warning|note): .*\n(?:  (?:cause|fix|or): .*\n)*")


def count_ctf_events(kerf, path):
    """The number of events that Babeltrace reads from the recording."""
    counter = harness.run(["babeltrace2", kerf.cwd / path / "ctf",
                           "--component=sink.utils.counter", "--params=step=+0"])
    return int(re.search(r"(\d+) Event message", counter.stdout)[1])


def check_recording(kerf, path="run.kerf"):
    """Returns the recording's report, once Babeltrace has counted the same events."""
    report = kerf.json("report", path)
    assert count_ctf_events(kerf, path) == report["summary"]["events"]
    return report


def record_beside_plain(kerf, options, *command, status=harness.ANY_STATUS, **run_options):
    """As record_unchanged, but returns the report and the finished `kerf record` process."""
    options = list(options)
    path = options[options.index("-o") + 1] if "-o" in options else "run.kerf"
    plain = kerf.run_program(*command, status=harness.ANY_STATUS, **run_options)
    plain_status = plain.returncode if plain.returncode >= 0 else 128 - plain.returncode
    assert status in (harness.ANY_STATUS, plain_status), plain.stderr

    recorded = kerf("record", "-q", *options, "--", *command, status=plain_status, **run_options)
    assert recorded.stdout == plain.stdout
    assert KERF_WARNING.sub("", recorded.stderr) == plain.stderr
    return check_recording(kerf, path), recorded


def record_unchanged(kerf, options, *command, **run_options):
    """Runs the command plainly and under `kerf record OPTIONS`, and returns the report.

    Both runs must give the same stdout, stderr (less Kerf's warnings) and exit status. The
    options are a list. Keywords are those of harness.run(), but status is as a shell would give
    it (128+N after signal N), and may be anything by default.
    """
    return record_beside_plain(kerf, options, *command, **run_options)[0]
