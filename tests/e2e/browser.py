"""A page in headless Chromium. Any console message, error or request fails the call at hand."""

import contextlib
import json
import shutil
import subprocess
import time
from pathlib import Path

# Charts are drawn once they know their width, and a flame graph's labels a few frames later.
IS_DRAWN = """
    [...document.querySelectorAll('.flame')].every((box) => box.querySelector('g div')?.textContent)
    && [...document.querySelectorAll('.plot')].every((box) =>
        box.querySelector('.u-wrap').clientWidth === box.clientWidth)"""


class Browser:
    def __init__(self, process):
        self.process = process

    def call(self, *chain):
        print(json.dumps(chain), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        assert not answer["problems"], answer["problems"]
        return answer.get("result")

    def open(self, path):
        self.call(["goto", Path(path).resolve().as_uri()])
        self.wait(IS_DRAWN)

    def wait(self, expression):
        """Playwright's own polling uses eval, which the page's policy forbids."""
        deadline = time.monotonic() + 60
        while not self.evaluate(expression):
            assert time.monotonic() < deadline, expression
            time.sleep(0.01)

    def evaluate(self, expression):
        return self.call(["evaluate", expression])

    def on(self, selector, *action):
        """on("h1", "click") acts on the first match."""
        return self.call(["locator", selector], ["first"], action)

    def texts(self, selector):
        return self.call(["locator", selector], ["allTextContents"])

    def press(self, *keys):
        for key in keys:
            self.call(["keyboard"], ["press", key])


@contextlib.contextmanager
def launch():
    argv = ["node", Path(__file__).with_suffix(".mjs"), shutil.which("chromium")]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as process:
        yield Browser(process)
