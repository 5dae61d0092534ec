"""kerf bench beside hyperfine, and kerf check, bisect and history on a made-up repository."""

import json
import os
import random
import shutil
import statistics
import subprocess
from pathlib import Path
from typing import Any, Iterator

from scipy import stats

from measure import KERF, ROOT, Figure, Word, build, fresh, interleave, median_of, run, seconds

APP = ROOT / "tests" / "programs" / "history" / "app.c"
TRIALS = 200
DETECTING_TRIALS = 100
HYPERFINE_TRIALS = 50
COMMITS = 30
PROFILES = 10_000


def kerf_json(*words: Word) -> Any:
    """A check that fails is an answer too."""
    done = subprocess.run([str(word) for word in (KERF, *words, "--format=json")],
                          stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode > 1:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)


def hyperfine(*words: Word) -> list[list[float]]:
    run("hyperfine", "-N", "--export-json=hyperfine.json", *words)
    return [result["times"] for result in json.loads(Path("hyperfine.json").read_text())["results"]]


def size_for_20_ms(app: Path) -> int:
    def wall_ns(size: int) -> float:
        return float(kerf_json("bench", "--runs=15",
                               f"{app} {size}")["tables"]["timings"][0]["wall_ns"])

    return int(40000 * 20e6 / wall_ns(40000))


def verdicts() -> Iterator[Figure]:
    app = build(APP)
    size = size_for_20_ms(app)
    same, slower = f"{app} {size}", f"{app} {size * 1.053:.0f}"

    for name, options in ("pinned", []), ("not pinned", ["--pin=none"]):
        summaries = [kerf_json("bench", "--runs=40", *options, same, same)["summary"]
                     for _ in range(TRIALS)]
        yield Figure(f"false alarms, {name}", sum(bool(one["worse"] + one["better"])
                                                  for one in summaries), f"of {TRIALS}", at_most=4)
    alarms = sum(stats.ttest_ind(*hyperfine("-w1", "-r20", same, same),
                                 equal_var=False).pvalue < 0.05 for _ in range(HYPERFINE_TRIALS))
    yield Figure("hyperfine and Welch's test at 5%", 100 * alarms / HYPERFINE_TRIALS, "%")
    rows = [next(row for row in kerf_json("bench", "--runs=40", same,
                                          slower)["tables"]["comparisons"]
                 if row["metric"] == "wall_ns") for _ in range(DETECTING_TRIALS)]
    yield Figure("+5% found within 40 pairs",
                 100 * statistics.mean(row["verdict"] == "worse" for row in rows), "%", at_least=95,
                 detail=f"it was {statistics.median(row['change_pct'] for row in rows):+.1f}%, "
                        f"in {statistics.median(row['pairs'] for row in rows)} pairs")


def cost_of_a_run() -> Iterator[Figure]:
    count = 2000
    rounds = interleave({
        "kerf": lambda: seconds(KERF, "bench", "--pin=none", f"--runs={count}", "true") / count,
        "hyperfine": lambda: seconds("hyperfine", "-N", "-w1", f"-r{count}", "true") / count}, 11)
    yield Figure("a run of true, all told, over hyperfine's",
                 median_of(rounds, lambda one: one["kerf"] / one["hyperfine"]), "x", at_most=1,
                 detail=f"{1e6 * median_of(rounds, lambda one: one['kerf']):.0f} µs")


def make_repository(command: str, more: str, settings: str, first_bad: int) -> list[str]:
    """Enters it, and returns its commits."""
    os.environ["XDG_CACHE_HOME"] = str(Path("cache").resolve())
    fresh("project").mkdir()
    os.chdir("project")
    run("git", "init", "-q")
    shutil.copy(APP, ".")
    Path("kerf.ini").write_text("[build]\ncommand = cc -O2 -g app.c -o app\n"
                                f"[job app]\ncommand = {command}\n{more}\n")
    for number in range(COMMITS):
        Path("settings.h").write_text(f"/* {number} */\n{settings if number >= first_bad else ''}")
        run("git", "add", ".")
        run("git", "-c", "user.name=bench", "-c", "user.email=", "commit", "-qm", number)
    return run("git", "rev-list", "--reverse", "HEAD").split()


def planted() -> Iterator[Figure]:
    places = random.Random(1)
    for name, command, more, settings, culprit in [
            ("10% slower", "./app 40000", "", "#define PARSING 143", "parse"),
            ("twice the heap", "./app 4000", "collect = heap", "#define MEBIBYTES 2", "fill_cache"),
            ("quadratic", "./app {n}", "param.n = 125..8000*2", "#define IS_QUADRATIC 1",
             "look_up")]:
        found = 0
        for first_bad in places.sample(range(1, COMMITS), 5):
            commits = make_repository(command, more, settings, first_bad)
            checked = kerf_json("check", commits[first_bad - 1], commits[first_bad])
            bisected = kerf_json("bisect", commits[0], commits[-1])
            found += bisected["summary"]["first_bad"] == commits[first_bad] and all(
                [row["name"] for row in one["tables"]["culprits"][:1]] == [culprit]
                for one in (checked, bisected))
            os.chdir("..")
        yield Figure(f"{name}: commit and function found", found, "of 5", at_least=5)


def long_log() -> Iterator[Figure]:
    commits = make_repository("true", "", "", 0)
    template, noise = kerf_json("bench", "--runs=1", "true"), random.Random(1)
    del template["meta"]["commit"]
    paths = [Path(f"../profile{number}.json") for number in range(PROFILES // 20)]
    for commit in commits[:20]:
        for path in paths:
            for metric in "wall_ns", "cpu_ns":
                template["tables"]["runs"][0][metric] = noise.gauss(2e7, 2e5)
            path.write_text(json.dumps(template))
        run(KERF, "history", "add", "--commit", commit, *paths)
    count = kerf_json("history", "log")["summary"]["profiles"]
    yield Figure(f"kerf history log over {count:,} profiles",
                 statistics.median(seconds(KERF, "history", "log") for _ in range(5)), "s",
                 at_most=1)
    os.chdir("..")
