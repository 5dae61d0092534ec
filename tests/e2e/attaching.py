"""Programs that run without Kerf, and Kerf attached to them."""

import contextlib
import signal
import subprocess
from pathlib import Path

import harness
from recordings import assert_equal, check_recording


def build_target(build, source, *flags):
    return build(f"attach/{source}", "-O2", "-g", "-pthread", f"-I{harness.ROOT}/include", *flags)


class Target:
    """A program that answers each line of stdin with a number, and gives a first one unasked."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid

    def answer(self):
        return int(self.process.stdout.readline())

    def ask(self, command, number=0):
        print(command, number, file=self.process.stdin, flush=True)
        return self.answer()

    def finish(self):
        """It must end well when its stdin does."""
        assert_equal((self.process.communicate("", 60), self.process.returncode), (("", ""), 0))


@contextlib.contextmanager
def started(kerf, *argv):
    """Starts argv as kerf would be started: same user, directory and launcher."""
    with harness.start([*kerf.launcher, *argv], cwd=kerf.cwd, as_nobody=kerf.as_nobody,
                       stdin=subprocess.PIPE) as process:
        try:
            yield Target(process)
        finally:
            harness.stop(process)


@contextlib.contextmanager
def running(kerf, *argv):
    """As started, once the program has said that it is up."""
    with started(kerf, *argv) as target:
        assert_equal(target.answer(), 0)
        yield target


@contextlib.contextmanager
def attached(kerf, target, *options, end=signal.SIGINT):
    """Records while the block runs. The process then has `said`, and `report` unless it was killed.

    With end=None, Kerf has to finish by itself.
    """
    with kerf.start("record", "-q", "-p", target.pid, *options) as run:
        try:
            run.said = ""
            while "attached" not in run.said:
                line = run.stderr.readline()
                assert line, run.said
                run.said += line
            yield run
            if end:
                run.send_signal(end)
            run.wait(60)
            run.said += run.stderr.read()
        finally:
            harness.stop(run)
    if end != signal.SIGKILL:
        assert run.returncode == 0, run.said
        run.report = check_recording(kerf)


def read_proc(pid, name):
    return Path(f"/proc/{pid}/{name}").read_text()


def read_status(pid, field):
    """The first word of a line of /proc/PID/status."""
    return read_proc(pid, "status").split(f"\n{field}:")[1].split()[0]


def count_patched_bytes(pid):
    """How many bytes of the process's code differ from its files."""
    count = 0
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for fields in map(str.split, read_proc(pid, "maps").splitlines()):
            if "x" not in fields[1] or len(fields) != 6 or fields[5][0] != "/":
                continue
            start, end = (int(bound, 16) for bound in fields[0].split("-"))
            with open(fields[5], "rb") as file:
                file.seek(int(fields[2], 16))
                original = file.read(end - start)
            memory.seek(start)
            code = memory.read(len(original))
            count += code != original and sum(a != b for a, b in zip(code, original))
    return count


def list_remains(pid):
    """What a recording must not leave in a process: code, memory, timers and their signal."""
    maps = [line.split() for line in read_proc(pid, "maps").splitlines()]
    timers = Path(f"/proc/{pid}/timers")
    remains = {"patches": count_patched_bytes(pid),
               "stubs": sum("x" in fields[1] and len(fields) == 5 for fields in maps),
               "buffers": sum("SYSV" in "".join(fields[5:]) for fields in maps),
               "timers": timers.exists() and timers.read_text(),
               "handler": int(read_status(pid, "SigCgt"), 16) >> 31 & 1}
    return [kind for kind, found in remains.items() if found]
