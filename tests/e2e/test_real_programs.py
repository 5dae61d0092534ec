"""Programs that were not written for Kerf, sampled, traced and heap-profiled all at once."""

from harness import PROGRAMS
from recordings import count_calls, record_unchanged, trace
from servers import REDIS_PING, redis_load, redis_server

EVERYTHING = ["--sample", "--heap"]
# Each works until it has had some CPU time, so that there are samples on any machine.
PYTHON = """
import time, zlib
for n in range(7):
    print(len(zlib.compress(bytes(n))))
while time.process_time() < 0.15:
    sorted(str(n) for n in range(5000))
"""
JAVASCRIPT = """
const fib = (n) => n < 2 ? n : fib(n - 1) + fib(n - 2);
for (const start = process.cpuUsage(); process.cpuUsage(start).user < 200000;) fib(27);
for (let n = 0; n < 7; n++) console.log(require('os').uptime() > 0);
"""


def list_column(report, table, column):
    return {row[column] for row in report["tables"][table]}


def test_python(either_kerf):
    report = record_unchanged(either_kerf, [*EVERYTHING, *trace("libz.so.1:deflateEnd")],
                              "/usr/bin/python3", "-c", PYTHON, status=0)

    assert count_calls(report) == {"deflateEnd": 7}
    assert {"Py_BytesMain", "_PyEval_EvalFrameDefault"} <= list_column(report, "functions", "name")
    assert sum(row["allocations"] for row in report["tables"]["heap"]) > 7


def test_git(either_kerf):
    for number in range(7):
        (either_kerf.cwd / f"{number}.txt").write_text(f"{number}\n")
    either_kerf.run_program("git", "init", "-q", "--bare", "store")
    report = record_unchanged(either_kerf, [*EVERYTHING, *trace("libz.so.1:deflateEnd")],
                              "sh", "-c", "rm -rf store/objects/??; "
                              "git --git-dir=store hash-object -w *.txt", status=0)

    assert count_calls(report) == {"deflateEnd": 7}
    assert any(name.startswith("deflateInit") for name in list_column(report, "heap", "function"))


def test_gcc_with_its_children(either_kerf):
    (either_kerf.cwd / "a.c").write_text((PROGRAMS / "tune" / "advised.c").read_text())
    report = record_unchanged(either_kerf, [*EVERYTHING, *trace("cc1:toplev::main")],
                              "sh", "-c", "gcc -O2 -c a.c && cksum a.o", status=0)

    assert count_calls(report) == {"toplev::main": 1}
    assert {"gcc", "cc1", "as"} <= list_column(report, "threads", "name")
    assert "xmalloc" in list_column(report, "heap", "function")


def test_node(either_kerf):
    report = record_unchanged(either_kerf, [*EVERYTHING, *trace("*:uv_uptime")],
                              "node", "-e", JAVASCRIPT, status=0)

    assert count_calls(report) == {"uv_uptime": 7}
    assert any(name.startswith("v8::") for name in list_column(report, "heap", "function"))
    assert any("JIT" in note for note in report["notes"])


def test_rust(either_kerf, build):
    report = record_unchanged(either_kerf, [*EVERYTHING, *trace("vectors::fill")],
                              build("heap/vectors.rs"), status=0)

    assert count_calls(report) == {"vectors::fill": 1}
    assert "vectors::fill" in list_column(report, "heap", "function")


def test_redis(either_kerf):
    either_kerf("record", *EVERYTHING, *trace("processCommand"), "--wrapper=z*alloc*", "--ready",
                REDIS_PING, "--load", redis_load(2000), "--", *redis_server(either_kerf.cwd))
    report = either_kerf.json("report")

    assert count_calls(report) == {"processCommand": 2000}
    assert "createEmbeddedStringObject" in list_column(report, "heap", "function")
    assert "Received SIGTERM" in (either_kerf.cwd / "redis.log").read_text()
