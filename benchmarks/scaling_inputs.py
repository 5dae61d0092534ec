"""Inputs of any size along one dimension. Each is made in the current directory."""

import json
import random
import subprocess
from pathlib import Path
from typing import Any, Iterable

from measure import KERF, ROOT, run

Rows = list[dict[str, Any]]


def write(name: str, lines: Iterable[str]) -> str:
    Path(name).write_text("\n".join(lines) + "\n")
    return name


def write_json(name: str, document: Any) -> str:
    return write(name, [json.dumps(document)])


def noise(seed: int) -> float:
    return random.Random(seed).uniform(0.9, 1.1)


def profile(tables: dict[str, Rows], notes: int = 0) -> str:
    def describe(rows: Rows) -> Any:
        return {"key": ["name"], "view": "table", "columns": [
            {"name": name, "type": "string"} if name == "name" else
            {"name": name, "type": "integer", "unit": "ns", "better": "lower"} for name in rows[0]]}

    return write_json("profile.json", {
        "kerf": 1, "kind": "record", "meta": {}, "tables": tables,
        "summary": {f"figure{i}": i for i in range(notes)},
        "notes": [f"note {i}" for i in range(notes)],
        "schema": {name: describe(rows) for name, rows in tables.items()}})


def rows(count: int, columns: int = 2) -> Rows:
    return [{"name": f"f{i}", **{f"c{j}_ns": i + j for j in range(columns)}} for i in range(count)]


def folded(stacks: int, depth: int = 4) -> str:
    return write("in.folded", (";".join(f"f{(i * 7 + level) % (stacks * depth)}"
                                        for level in range(depth)) + f" {i + 1}"
                               for i in range(stacks)))


def csv_log(count: int, names: int = 5, streams: int = 2, fields: int = 1) -> str:
    return write("log.csv", [
        "time,name,stream" + "".join(f",c{j}" for j in range(fields)),
        *(f"{i * 7919 % count},e{i % names},s{i % streams}" + f",{i}" * fields
          for i in range(count))])


def json_log(count: int, fields: int = 1) -> str:
    return write("log.jsonl", (json.dumps({"time": i, "name": "e",
                                           **{f"c{j}": i for j in range(fields)}})
                               for i in range(count)))


def table(names: int, sizes: int, columns: int = 0) -> str:
    return write("table.csv", [
        "name,size,cost" + "".join(f",c{j}" for j in range(columns)),
        *(f"f{i},{size},{size * 10 * noise(i + size):.2f}" + ",1" * columns
          for i in range(names) for size in range(1, sizes + 1))])


def experiments(count: int, targets: int, points: int,
                speedups: int) -> Iterable[tuple[int, int, float, int]]:
    """Each one's target, point, speed-up and duration."""
    for i in range(count):
        curve, step = divmod(i, speedups)
        yield curve % targets, curve % points, step / speedups, int(1e8 * noise(i))


def coz(count: int, targets: int = 5, points: int = 1, speedups: int = 4) -> str:
    return write("profile.coz", [
        *(f"experiment\tselected=a.c:{target}\tspeedup={speedup:.6f}\tduration={duration}\n"
          f"throughput-point\tname=p{point}\tdelta=100"
          for target, point, speedup, duration in experiments(count, targets, points, speedups)),
        *(f"samples\tlocation=a.c:{target}\tcount=9" for target in range(targets))])


def omnitrace(targets: int) -> str:
    def info(target: int) -> Any:
        return {"file": "a.c", "line": target, "dfunc": f"f{target}", "dwarf_info": []}

    return write_json("omnitrace.json", {"omnitrace": {"causal": {"records": [{
        "experiments": [
            {"virtual_speedup": int(speedup * 100), "duration": duration,
             "selection": {"symbol_address": 1, "info": info(target)},
             "progress_points": [{"name": "p", "delta": 100}]}
            for target, _, speedup, duration in experiments(4 * targets, targets, 1, 4)],
        "samples": [{"count": 9, "info": info(target)} for target in range(targets)]}]}}})


def perun(names: int) -> str:
    return write_json("profile.perf", {
        "header": {"type": "mixed", "cmd": "app", "units": {"mixed": "us"}},
        "collector_info": {"name": "complexity"}, "postprocessors": [],
        "global": {
            "resources": [{"uid": f"f{i}", "amount": size, "structure-unit-size": size,
                           "type": "mixed"} for i in range(names) for size in (1, 2, 3)],
            "models": [{"uid": f"f{i}", "model": model, "r_square": 0.9, "method": "full",
                        "x_start": 1, "x_end": 3, "coeffs": [{"name": "b0", "value": 1}]}
                       for i in range(names) for model in ("linear", "constant")]}})


def hyperfine(commands: int, runs: int) -> str:
    return write_json("hyperfine.json", {"results": [
        {"command": f"app {i}", "mean": 1, "times": [noise(i + j) for j in range(runs)],
         "exit_codes": [0] * runs} for i in range(commands)]})


def google_benchmark(names: int) -> str:
    return write_json("gbench.json", {"context": {"num_cpus": 2}, "benchmarks": [
        {"name": f"BM_f{i}", "run_name": f"BM_f{i}", "run_type": "iteration", "iterations": 9,
         "real_time": noise(i + j), "cpu_time": 1, "time_unit": "us", "hits": 1}
        for i in range(names) for j in range(3)]})


def program(lines: Iterable[str]) -> str:
    run("cc", "-g", "-pthread", "-I", ROOT / "include", write("app.c", lines), "-o", "app")
    return "./app"


def functions(count: int) -> str:
    """Each allocates, so that each has a stack in a heap profile."""
    return program(["#include <stdlib.h>",
                    *(f"void *f{i}(void) {{ return malloc(8); }}" for i in range(count)),
                    "int main(void) {", *(f"f{i}();" for i in range(count)), "}"])


def transactions(names: int) -> str:
    return program(["#include <kerf/probe.h>",
                    *(f"void f{i}(void) {{ KERF_TXN_SCOPE(t{i}); KERF_PROBE(p{i}); }}"
                      for i in range(names)),
                    "int main(void) { for (int i = 0; i < 10; i++) {",
                    *(f"f{i}();" for i in range(names)), "} }"])


def threads(count: int) -> str:
    return program(["#include <pthread.h>", "void *f0(void *none) { return none; }",
                    f"int main(void) {{ pthread_t id; for (int i = 0; i < {count}; i++)",
                    "pthread_create(&id, 0, f0, 0), pthread_join(id, 0); }"])


def recording(app: str, source: str = "--trace=f*") -> str:
    run(KERF, "record", "-q", source, "--", app)
    return "run.kerf"


def commits(count: int) -> None:
    """Makes the directory a repository, with a stored profile for each of its commits."""
    def load(stream: Iterable[str]) -> None:
        subprocess.run(["git", "fast-import", "--quiet"], input="".join(stream), text=True,
                       check=True)

    def commit(ref: str, time: int) -> str:
        return f"commit {ref}\ncommitter a <a@example.org> {time} +0000\ndata 0\n"

    def file(path: str, text: str) -> str:
        return f"M 644 inline {path}\ndata {len(text)}\n{text}\n"

    run("git", "init", "-q", "-b", "main")
    load(commit("refs/heads/main", 10**9 + i) for i in range(count))
    index: dict[str, str] = {}
    for i, name in enumerate(run("git", "rev-list", "--reverse", "main").split()):
        entry = {"commit": name, "time": 10**9 + i, "job": "a", "machine": "m", "settings": "s",
                 "figures": [["app", "wall_ns", "ns", "lower", 1e7 * noise(i)]]}
        index[name[:2]] = index.get(name[:2], "") + f"{name[:16]} {i + 1} {json.dumps(entry)}\n"
    load([commit("refs/kerf/history", 10**9), file("format", "1\n"),
          *(file(f"index/{start}", lines) for start, lines in index.items())])


def jobs(count: int) -> None:
    write("kerf.ini", (f"[job j{i}]\ncommand = true {i}" for i in range(count)))
    run("git", "init", "-q")
    run("git", "add", "kerf.ini")
    run("git", "-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "-qm", "jobs")


def codelet(pages: int) -> str:
    app = program([f"char data[{pages}][4096];",
                   f"void f0(void) {{ for (int i = 0; i < {pages}; i += 2) data[i][0]++; }}",
                   "int main(void) { f0(); f0(); }"])
    run(KERF, "capture", "f0", "--call=2", "--", app)
    return "call.codelet"
