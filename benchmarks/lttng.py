"""An LTTng session daemon of the benchmark's own."""

import contextlib
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Iterator

from measure import Word, run


class Lttng:
    """Root's daemon would be the system's, so root runs it as nobody."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.prefix: list[Word] = ["env", f"LTTNG_HOME={home}", "LTTNG_UST_REGISTER_TIMEOUT=30000"]
        if os.geteuid() == 0:
            self.prefix += ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]

    def control(self, *words: Word) -> str:
        return run(*self.prefix, "lttng", "--no-sessiond", *words)

    def record(self, *command: Word) -> str:
        """The command's stdout. Its buffers are as large as Kerf's, and none may be lost."""
        self.control("create", "bench", f"--output={self.home / 'trace'}")
        self.control("enable-channel", "-u", "--subbuf-size=4M", "--num-subbuf=8", "channel")
        self.control("enable-event", "-u", "-c", "channel", "bench:*")
        self.control("start")
        output = run(*self.prefix, *command)
        self.control("destroy")
        return output

    def count_events(self) -> int:
        counter = run("babeltrace2", self.home / "trace", "--component=sink.utils.counter",
                      "--params=step=+0")
        return sum(map(int, re.findall(r"(\d+) Event message", counter)))


@contextlib.contextmanager
def session_daemon() -> Iterator[Lttng]:
    with tempfile.TemporaryDirectory(prefix="kerf-lttng-") as home:
        os.chmod(home, 0o777)
        lttng = Lttng(Path(home))
        argv = [str(word) for word in [*lttng.prefix, "lttng-sessiond", "--no-kernel", "--quiet"]]
        pid_file = lttng.home / ".lttng" / "lttng-sessiond.pid"
        with subprocess.Popen(argv, cwd=home) as daemon:
            try:
                while daemon.poll() is None and not pid_file.exists():
                    time.sleep(0.1)
                time.sleep(0.5)
                yield lttng
            finally:
                daemon.terminate()
