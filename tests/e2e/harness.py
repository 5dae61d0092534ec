"""What all end-to-end tests share: running kerf, and compiling the programs that it runs.

conftest.py offers both as fixtures.
"""

import contextlib
import dataclasses
import json
import os
import pwd
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
KERF = Path(os.environ.get("KERF", ROOT / "build" / "bin" / "kerf")).resolve()
COMPILERS = {".c": "gcc", ".S": "gcc", ".cc": "g++", ".cpp": "g++", ".f90": "gfortran",
             ".rs": "rustc"}
ANY_STATUS = None


def start(argv, *, env=None, as_nobody=False, **popen_options):
    """Starts argv in its own session, with text pipes. env adds to the environment."""
    environment = {**os.environ, "DEBUGINFOD_URLS": "", **(env or {})}
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
               "encoding": "utf-8", "errors": "surrogateescape", "start_new_session": True}
    if as_nobody:
        nobody = pwd.getpwnam("nobody")
        options.update(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])
        environment.update(HOME=nobody.pw_dir, PATH="/usr/bin:/bin")
        environment.update(env or {})
    words = [word if isinstance(word, bytes) else str(word) for word in argv]
    return subprocess.Popen(words, env=environment, **{**options, **popen_options})


def require_cpu_feature(feature):
    if feature not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this CPU has no {feature}")


def stop(process):
    """Ends a process from start(), with all that it left in its process group."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def run(argv, *, status=0, input=None, timeout=120, **start_options):
    """Runs argv to its end, and asserts its exit status unless that is ANY_STATUS."""
    if input is not None:
        start_options["stdin"] = subprocess.PIPE
    with start(argv, **start_options) as process:
        try:
            stdout, stderr = process.communicate(input, timeout)
        except BaseException:
            stop(process)
            raise
    command = shlex.join(map(os.fsdecode, process.args))
    assert status in (ANY_STATUS, process.returncode), f"{command}\n{stdout}\n{stderr}"
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def parse_json(text):
    """As json.loads, but without Python's tolerance of NaN and Infinity."""
    def reject(constant):
        raise ValueError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=reject)


@dataclasses.dataclass(frozen=True)
class Kerf:
    """One way to run kerf: kerf("report", path, status=2). Keywords are those of run()."""

    path: Path
    cwd: Path
    launcher: tuple = ()
    as_nobody: bool = False

    def __call__(self, *arguments, **options):
        return self.run_program(self.path, *arguments, **options)

    def start(self, *arguments, **options):
        return start([*self.launcher, self.path, *arguments], **self._with_defaults(options))

    def run_program(self, *argv, **options):
        """Runs something else as kerf would be run: same user, directory and launcher."""
        return run([*self.launcher, *argv], **self._with_defaults(options))

    def json(self, command, *arguments, **options):
        """The profile that a command prints on stdout."""
        return parse_json(self(command, "--format=json", *arguments, **options).stdout)

    def under(self, *launcher):
        return dataclasses.replace(self, launcher=(*self.launcher, *launcher))

    def _with_defaults(self, options):
        return {"cwd": self.cwd, "as_nobody": self.as_nobody, **options}


def rows_by_name(profile, table):
    return {row["name"]: row for row in profile["tables"][table]}


class Cache:
    """Files that are made once and then serve many tests. Any user can read them."""

    def __init__(self, directory):
        self.directory = Path(directory)
        self._made = {}

    def _make_once(self, key, make):
        if key not in self._made:
            directory = Path(tempfile.mkdtemp(dir=self.directory))
            directory.chmod(0o755)
            make(directory)
            self._made[key] = directory
        return self._made[key]

    def compile(self, source, *flags, compiler=None, name=None):
        """Compiles tests/programs/SOURCE, or an absolute path, and returns the output's path.

        The flags follow the source, so they may name libraries. Without any it uses -O2 -g.
        """
        source = PROGRAMS / source
        compiler = compiler or COMPILERS[source.suffix]
        flags = flags or ("-O" if compiler == "rustc" else "-O2", "-g")
        name = name or source.stem
        argv = (compiler, source, *flags, "-o", name)
        return self._make_once(argv, lambda directory: run(argv, cwd=directory)) / name

    def copy_kerf(self):
        """A copy of kerf and its runtime, for a user who cannot reach the checkout."""
        prefix = KERF.parents[1]

        def copy(directory):
            for path in [KERF, *prefix.glob("lib*/kerf/*"), *prefix.glob("lib/*/kerf/*")]:
                target = directory / path.relative_to(prefix)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target)
                target.chmod(0o755)

        return self._make_once(KERF, copy) / KERF.relative_to(prefix)
