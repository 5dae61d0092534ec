"""Recordings to export, and other projects' readers of the files."""

import collections
import re

import pytest

import harness
from harness import parse_json

CHECKERS = harness.ROOT / "tests" / "checkers"
FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
REQUESTS = 20
NASTY = b't_</script>"a;b\\\n\x1b[2J\xff 7'


def read_with(checker, path):
    if not (CHECKERS / "node_modules").exists():
        pytest.skip("./dev test installs the readers in tests/checkers")
    return parse_json(harness.run(["node", CHECKERS / f"{checker}.js", path]).stdout)


def count_with_flamegraph(path):
    """The total in the flame graph that Brendan Gregg's script draws, with no line refused."""
    done = harness.run(["perl", FLAMEGRAPH, path])
    assert done.stderr == ""
    return int(re.search(r"<title>all \(([\d,]+) samples", done.stdout)[1].replace(",", ""))


def add_up(pairs):
    sums = collections.Counter()
    for key, weight in pairs:
        sums[key] += weight
    return {key: weight for key, weight in sums.items() if weight}


def build_everything(cache):
    return cache.compile("export/everything.c", f"-I{harness.ROOT}/include", "-O2", "-g")


def record_everything(kerf, program, name="run.kerf"):
    kerf("record", "-q", "-o", name, "--on-full=wait", "--sample", "--heap", "--probes",
         "--trace=t_*", "--trace=t_leaf@arg1", "--", program)
    return kerf.cwd / name


def record_nasty_name(kerf, cache):
    """t_leaf is called NASTY."""
    program = cache.compile("export/everything.c", f"-I{harness.ROOT}/include", "-O2")
    harness.run(["objcopy", b"--redefine-sym=t_leaf=" + NASTY, program, kerf.cwd / "nasty"])
    kerf("record", "-q", "--trace=t_*", "--", "./nasty")
    return kerf.cwd / "run.kerf"
