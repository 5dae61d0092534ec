"""kerf bench. Its verdicts are tested on differences of many times, which no noise can hide."""

import os
import signal
from pathlib import Path

import pytest

from harness import parse_json
from repositories import verdicts
from servers import wait_until

CPUS = "grep Cpus_allowed_list /proc/self/status >> cpus"


def read_lines(kerf, name="log"):
    return (kerf.cwd / name).read_text().split()


def test_one_command(user_kerf):
    profile = user_kerf.json("bench", "--runs=7", "--warmup=2", "--setup=echo s >> log",
                             "--prepare=echo p >> log", "echo r >> log; echo unseen")
    runs = profile["tables"]["runs"]

    assert "".join(read_lines(user_kerf)) == "s" + "pr" * 9
    assert [row["run"] for row in runs] == list(range(1, 8))
    assert all(row["wall_ns"] > 0 and row["cpu_ns"] == row["user_ns"] + row["system_ns"]
               and row["exit_status"] == 0 for row in runs)
    assert profile["tables"]["timings"][0]["wall_ns"] == sorted(row["wall_ns"] for row in runs)[3]
    assert profile["tables"]["comparisons"] == []


def test_memory_is_the_programs_own(kerf, build):
    big = build("history/app.c", "-O2", "-DMEBIBYTES=16")
    small, large = (row["peak_rss_bytes"] / 2 ** 20
                    for row in kerf.json("bench", "--runs=1", "true", big)["tables"]["timings"])

    assert small < 4 and 12 < large < 24


def test_pairs_come_in_random_order_from_the_seed(kerf):
    def order(seed):
        (kerf.cwd / "log").unlink(missing_ok=True)
        kerf("bench", "--runs=7", "--warmup=0", f"--seed={seed}", "echo a >> log", "echo b >> log")
        return "".join(read_lines(kerf))

    orders = [order(seed) for seed in (1, 2, 3, 1)]
    assert orders[0] == orders[3] and len(set(orders)) == 3
    assert {one[i:i + 2] for one in orders for i in range(0, 14, 2)} == {"ab", "ba"}


def test_worse_fails_better_does_not_and_both_stop_early(kerf):
    worse = kerf.json("bench", "--runs=500", "sleep 0", "sleep 0.03", status=1)
    better = kerf.json("bench", "--runs=500", "sleep 0.05", "sleep 0")
    row = worse["tables"]["comparisons"][0]

    assert (row["name"], row["metric"], row["verdict"]) == ("sleep 0.03", "wall_ns", "worse")
    assert 0 < row["low_pct"] <= row["change_pct"] <= row["high_pct"] and row["pairs"] < 500
    assert verdicts(better, "wall_ns") == {"sleep 0": "better"}


def test_twice_the_memory_is_worse(kerf, build):
    old, new = (build("history/app.c", "-O2", f"-DMEBIBYTES={size}") for size in (4, 8))

    assert verdicts(kerf.json("bench", "--runs=12", old, new, status=1),
                    "peak_rss_bytes") == {str(new): "worse"}


def test_few_pairs_and_repeated_names(kerf):
    profile = kerf.json("bench", "--runs=3", "true", "true")

    assert verdicts(profile, "wall_ns") == {"true #2": "inconclusive"}
    assert "fewer than 8 pairs" in "".join(profile["notes"])


@pytest.mark.parametrize("command, phrase", [
    ("echo early; exit 3", "status 3\n       | early"), ("./absent", "No such file"),
    ("kill -SEGV $$", "status 139"),
    ("echo >> log; test $(wc -l < log) -lt 4 || { echo late >&2; false; }", "| late")])
def test_a_failed_run_is_an_error(kerf, command, phrase):
    result = kerf("bench", "--runs=9", "true", command, status=2)

    assert phrase in result.stderr and not result.stdout


def test_a_command_without_its_quotes(kerf):
    assert "kerf bench 'sleep 1'" in kerf("bench", "--", "sleep", "1", status=2).stderr


def test_pinning(kerf):
    def last_cpus(*options, command=CPUS):
        kerf("bench", "--runs=1", *options, command)
        return read_lines(kerf, "cpus")[-1]

    first = min(os.sched_getaffinity(0))
    everything = last_cpus("--pin=none")

    assert everything in Path("/proc/self/status").read_text()
    assert last_cpus().isdigit() and last_cpus(f"--pin={first}") == str(first)
    warm_up = "test -e warm || { touch warm; sleep 2 & sleep 2; wait; }"
    assert last_cpus(command=f"{warm_up}; {CPUS}") == everything


@pytest.mark.parametrize("values, expected", [
    ("1000..8000*2", [1000, 2000, 4000, 8000]), ("0..250+100", [0, 100, 200]), ("2..4", [2, 3, 4]),
    ("0.1..0.3+0.1", [0.1, 0.2, 0.3]), ("1..3*1.2", [1, 2, 3]), ("a, 007", ["a", "007"])])
def test_sweeps(kerf, values, expected):
    runs = kerf.json("bench", "--runs=1", f"--param=n={values}",
                     "echo {n} {other} >> log")["tables"]["runs"]

    assert [row["n"] for row in runs] == expected
    assert set(read_lines(kerf)) == {"{other}", *map(str, expected)}


def test_a_set_up_for_each_value_is_not_undone_by_the_next(kerf):
    kerf("bench", "--runs=3", "--param=n=1..3", "--param=m=a,b", "--setup=echo {n} > input",
         "echo {m} >> log; grep {n} input")

    assert len(read_lines(kerf)) == 24


def test_a_sweep_feeds_fit(kerf):
    kerf("bench", "--runs=2", "--param=n=0.001..0.016*2", "-o", "sweep.json", "sleep {n}")

    assert [row["name"] for row in kerf.json("fit", "sweep.json")["tables"]["models"]
            if row["best"]] == ["sleep {n}"]


def test_stdin(kerf):
    (kerf.cwd / "input").write_text("word\n")
    with open(kerf.cwd / "input") as file:
        kerf("bench", "--runs=3", "cat >> log", stdin=file)

    assert read_lines(kerf) == ["word"] * 4
    reader, writer = os.pipe()
    os.write(writer, b"word")
    with open(reader) as pipe, open(writer):
        assert "is a pipe" in kerf("bench", "cat", stdin=pipe, status=2).stderr


def test_the_budget_ends_the_last_run(kerf):
    assert "budget was over" in kerf("bench", "--budget=200ms", "sleep 100", status=2).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_ends_the_run_and_ctrl_c_keeps_the_rest(kerf, number):
    log = kerf.cwd / "log"
    with kerf.start("bench", "--format=json",
                    "echo $$ >> log; test $(wc -l < log) -le 4 || exec sleep 60") as process:
        wait_until(lambda: log.exists() and len(read_lines(kerf)) == 5)
        process.send_signal(number)
        output = process.communicate(timeout=30)[0]

    def has_ended():
        try:
            return not Path(f"/proc/{read_lines(kerf)[-1]}/cmdline").read_text()
        except OSError:
            return True

    wait_until(has_ended)
    assert number == signal.SIGKILL or len(parse_json(output)["tables"]["runs"]) == 3


@pytest.mark.parametrize("options, phrase", [
    (["--param=n"], "no values"), (["--param=m=1"], "{m}"), (["--param=n=9..1"], "never gets"),
    (["--param=n=0..9*2"], "never gets"), (["--param=n=1..x"], "not a range"),
    (["--param=n=1..99999"], "over 1000"),
    (["--param=n=1..3,9"], "within a list"), (["--param=n=1,,2"], "empty"),
    (["--param=n=1,1"], "repeated"),
    (["--param=name=1"], "cannot be called"), (["--param=n=1", "--param=n=2"], "twice"),
    (["--threshold=much"], "percentage"), (["--pin=999"], "CPU 999"), (["--budget=0"], "is 0"),
    (["--setup=false"], "status 1"), (["'open"], "quotes")])
def test_mistakes(kerf, options, phrase):
    error = kerf("bench", *options, "echo {n}", status=2).stderr

    assert phrase in error and "fix:" in error
