"""kerf causal: progress points, targets, budgets and the report."""

import os
import pty
import re
import signal
import subprocess

import pytest

import harness
from experiments import PROGRESS, at_half, experiment, has_note, list_slices, list_targets
from harness import rows_by_name
from recordings import check_recording
from servers import REDIS_PING, redis_load, redis_server, wait_until

ENDLESS = {"RUN_MS": "600000"}
BRIEF = {"RUN_MS": "250"}


@pytest.fixture
def shapes(build):
    return build("causal/shapes.c")


def find_line(text):
    lines = (harness.PROGRAMS / "causal/shapes.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def list_points(report):
    return {(row["name"], row["kind"]) for row in report["tables"]["points"]}


def test_ranks_functions_but_not_their_containers(either_kerf, shapes):
    report = experiment(either_kerf, [PROGRESS], shapes, "plain", env={"RUN_MS": "1500"})

    assert report["kind"] == "causal" and report["headline"].startswith("heavy twice as fast")
    assert list_targets(report)[:2] == ["heavy", "light"]
    assert not {"main", "plain", "container"} & set(list_targets(report))
    heavy = report["tables"]["targets"][0]
    assert heavy["low_pct"] < heavy["gain_pct"] < heavy["high_pct"] and heavy["cpu_pct"] > 60
    curve = [row for row in report["tables"]["curves"] if row["name"] == "heavy"]
    assert [row["speedup_pct"] for row in curve] == [0, 25, 50, 75]
    assert [row["gain_pct"] for row in curve] == sorted(row["gain_pct"] for row in curve)
    assert len(list_slices(either_kerf)) == report["summary"]["experiments"]
    assert report["meta"]["sampler"] == ("timers" if either_kerf.launcher else "perf_event")


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ["-O2", "-gdwarf-5"]), ("gcc", ["-O0", "-gdwarf-4"]),
    ("gcc", ["-O3", "-g", "-no-pie"])])
def test_ranks_lines(user_kerf, build, compiler, flags):
    program = build("causal/shapes.c", *flags, compiler=compiler)
    lines = [f"shapes.c:{find_line(text)}" for text in ("the heavy line", "the light line")]
    report = experiment(user_kerf, [PROGRESS, "--by=line"], program, "plain")

    assert [os.path.basename(name) for name in list_targets(report)[:2]] == lines


def test_lines_as_targets(user_kerf, shapes):
    own, call, idle = (f"shapes.c:{find_line(text)}"
                       for text in ("the light line", "\theavy();", "exit(3)"))
    report = experiment(user_kerf, at_half(own, call, idle), shapes, "plain")

    assert list_targets(report) == [call, own]
    assert has_note(report, f"{idle} was in no sample")


def test_excluding_a_line_keeps_the_rest_of_its_function(user_kerf, shapes):
    first, second = (f"shapes.c:{find_line(text)}" for text in ("\tfirst_user(", "\tsecond_user("))
    report = experiment(user_kerf, [*at_half("sharing"), "--by=line", f"--exclude={first}"], shapes,
                        "sharing")
    names = [os.path.basename(name) for name in list_targets(report)]

    assert second in names and first not in names


def test_lines_within_a_target(user_kerf, shapes):
    report = experiment(user_kerf, [*at_half("light"), "--by=line"], shapes, "plain")

    assert list_targets(report)[0].endswith(f"shapes.c:{find_line('the light line')}")


def test_without_debug_information_functions_stand_in_for_lines(user_kerf, build):
    program = build("causal/shapes.c", "-O2")
    report = experiment(user_kerf, [PROGRESS, "--by=line"], program, "plain")

    assert list_targets(report)[0] == "heavy" and has_note(report, "build it with -g")


@pytest.mark.parametrize("mode, expected", [
    ("inlining", ["inlined", "light"]), ("sharing", ["helper", "first_user", "second_user"])])
def test_candidates(user_kerf, shapes, mode, expected):
    report = experiment(user_kerf, [PROGRESS, "--speedups=50"], shapes, mode)

    assert list_targets(report)[:len(expected)] == expected


def test_time_in_libc_and_the_kernel_goes_to_its_caller(either_kerf, shapes):
    names = ["in_libc", "in_system_calls", "in_page_faults", "light"]
    report = experiment(either_kerf, [PROGRESS, "--speedups=50"], shapes, "elsewhere",
                        env={"RUN_MS": "1500"})
    targets = rows_by_name(report, "targets")

    assert all(15 < targets[name]["cpu_pct"] < 35 and targets[name]["gain_pct"] > 0
               for name in names), targets


def test_a_library_that_is_loaded_later(user_kerf, shapes, build):
    plugin = build("causal/plugin.c", "-O2", "-g", "-shared", "-fPIC", name="plugin.so")

    assert list_targets(experiment(user_kerf, [PROGRESS], shapes, "plugin",
                                   plugin))[0] == "hot_loop"
    assert list_targets(experiment(user_kerf, at_half("plugin.so:plugin_*"), shapes, "plugin",
                                   plugin)) == ["plugin_entry"]
    assert list_targets(experiment(user_kerf, [PROGRESS, "--scope=plugin.so"], shapes, "plugin",
                                   plugin)) == ["hot_loop"]


@pytest.mark.parametrize("option, expected", [
    ("--scope=light", ["light"]), ("--scope=cont*", ["container"]), ("--exclude=heavy", ["light"]),
    ("--scope=causal/*.c", ["heavy", "light"])])
def test_scope_and_exclude(user_kerf, shapes, option, expected):
    report = experiment(user_kerf, [PROGRESS, "--speedups=50", option], shapes, "plain")

    assert [row["name"] for row in report["tables"]["targets"] if row["cpu_pct"] > 5] == expected


def test_a_scope_of_libc_leaves_out_what_starts_the_program(user_kerf, shapes):
    report = experiment(user_kerf, [PROGRESS, "--speedups=50", "--scope=libc.so.6"], shapes,
                        "elsewhere")
    shares = [row["cpu_pct"] for row in report["tables"]["targets"]]

    assert shares and max(shares) < 90


def test_an_empty_scope_is_explained(user_kerf, shapes):
    report = experiment(user_kerf, [PROGRESS, "--scope=unused", "--exclude=nowhere"], shapes,
                        "plain", env=BRIEF)

    assert not list_targets(report) and has_note(report, "no sample was in the --scope")
    assert has_note(report, "--exclude nowhere matched nothing")
    assert has_note(report, "there was time for only")


@pytest.mark.parametrize("options", [
    ["--target=heavy", "--exclude=heavy"], ["--exclude=shapes.c", "--scope=shapes.c"]])
def test_excluding_everything_is_explained(user_kerf, shapes, options):
    report = experiment(user_kerf, [PROGRESS, *options], shapes, "plain")

    assert not list_targets(report) and has_note(report, "--exclude left nothing")


def test_a_target_gains_only_in_its_phase(user_kerf, shapes):
    report = experiment(user_kerf, at_half("heavy", "light"), shapes, "phases")

    assert all(row["gain_pct"] < 35 for row in report["tables"]["targets"])
    assert len(list_targets(report)) == 2


@pytest.mark.parametrize("site", ["container", "container..heavy"])
def test_a_latency_gain_is_a_cut(user_kerf, shapes, site):
    report = experiment(user_kerf, [*at_half("heavy", "light"), f"--latency={site}"], shapes,
                        "plain")
    gains = {row["name"]: row["gain_pct"] for row in report["tables"]["targets"]
             if row["point"] == site}

    assert list_points(report) == {("unit_done", "throughput"), (site, "latency")}
    assert gains["heavy"] > max(gains["light"], 0)


def test_requests_that_never_end_are_noted(user_kerf, shapes):
    report = experiment(user_kerf, [*at_half("light"), "--latency=clock_gettime..light"], shapes,
                        "plain")

    assert has_note(report, "does not end as often as it begins")


@pytest.mark.parametrize("flags, points", [
    (["-DWITH_COZ"], {("round", "throughput"), ("request", "latency")}),
    (["-DWITH_PROBES", f"-I{harness.ROOT}/include"],
     {("round", "throughput"), ("request", "latency"), ("scoped", "latency")})])
def test_points_in_the_program(user_kerf, build, flags, points):
    report = experiment(user_kerf, ["--speedups=50", "--target=heavy"],
                        build("causal/shapes.c", "-O2", "-g", *flags), "plain")

    assert list_points(report) == points
    assert {row["point"] for row in report["tables"]["targets"] if row["gain_pct"] > 0} == {
        name for name, _ in points}


def test_end_to_end_reruns_with_its_input_rewound(user_kerf, shapes, workdir):
    (workdir / "input").write_text("skipped\nread\n")
    with open(workdir / "input", "rb", buffering=0) as given:
        given.read(8)
        output = user_kerf("causal", "--end-to-end", "--budget=2", "--", shapes, "echoing",
                           stdin=given, env={"RUN_MS": "40"}).stdout
    report = check_recording(user_kerf, "causal.kerf")

    assert re.fullmatch(r"(read\ndone\n){4,}(read\n)?", output)
    assert report["summary"]["runs"] - output.count("done") in (0, 1)
    assert list_points(report) == {("end-to-end", "throughput")} and "heavy" in list_targets(report)


def test_end_to_end_with_no_whole_run_is_explained(user_kerf, shapes):
    result = user_kerf("causal", "--end-to-end", "--budget=0.5", "--", shapes, "plain", env=ENDLESS)

    assert "--end-to-end needs several runs" in result.stderr


def test_a_budget_reruns_a_short_program_and_ends_a_long_one(user_kerf, shapes):
    result = user_kerf("causal", PROGRESS, "--budget=1.5", "--", shapes, "plain",
                       env={"RUN_MS": "120"})
    assert result.stdout.count("done") > 2
    assert "heavy" in list_targets(user_kerf.json("report", "causal.kerf"))

    assert not user_kerf("causal", PROGRESS, "--budget=0.7", "--", shapes, "plain",
                         env=ENDLESS).stdout
    summary = check_recording(user_kerf, "causal.kerf")["summary"]
    assert (summary["runs"], summary["exit_status"]) == (1, 0)


def test_it_stops_once_the_ranking_is_clear(user_kerf, shapes):
    user_kerf("causal", PROGRESS, "--speedups=50", "--budget=1h", "--", shapes, "plain", env=BRIEF)

    assert list_targets(user_kerf.json("report", "causal.kerf"))[:2] == ["heavy", "light"]


def test_a_failed_run_is_not_repeated(user_kerf, shapes):
    result = user_kerf("causal", PROGRESS, "--budget=1h", "--", shapes, "failing", env=BRIEF,
                       status=2)

    assert "ended with status 3" in result.stderr
    assert user_kerf.json("report", "causal.kerf")["summary"]["runs"] == 1


def test_a_failure_before_any_progress_is_told(user_kerf, shapes):
    result = user_kerf("causal", PROGRESS, "--", shapes, "failing", env={"RUN_MS": "0"}, status=2)

    assert "ended with status 3" in result.stderr and "not reached twice" in result.stderr


def test_a_pipe_on_stdin_is_not_read_twice(user_kerf, shapes):
    result = user_kerf("causal", PROGRESS, "--budget=1h", "--", shapes, "echoing", input="once\n",
                       env=BRIEF)
    assert result.stdout == "once\ndone\n" and "ran only once" in result.stderr

    result = user_kerf("causal", "--end-to-end", "--", shapes, "plain", input="", status=2)
    assert "stdin is a pipe" in result.stderr and not result.stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_what_was_measured_outlasts_a_signal(user_kerf, shapes, number):
    def has_ranking():
        result = user_kerf("report", "--format=json", "causal.kerf", status=harness.ANY_STATUS)
        return not result.returncode and list_targets(harness.parse_json(result.stdout))

    with user_kerf.start("causal", PROGRESS, "--", shapes, "plain", env=ENDLESS) as process:
        try:
            wait_until(has_ranking)
            os.killpg(process.pid, number)
            assert process.wait(60) == (0 if number == signal.SIGINT else -number)
        finally:
            harness.stop(process)
    assert "heavy" in has_ranking()


def test_a_program_outlives_kerf(user_kerf, build):
    with user_kerf.start("causal", *at_half("target"), "--", build("causal/waits.c"), "sleeping",
                         env={"RUN_MS": "1500"}) as process:
        wait_until(lambda: user_kerf("report", "causal.kerf", "--events", "--name=slice",
                                     status=harness.ANY_STATUS).stdout.count("speedup_pct") > 1)
        process.kill()
        assert process.stdout.read() == "done\n"


def test_the_ranking_is_live_on_a_terminal(user_kerf, shapes):
    screen, terminal = pty.openpty()
    with user_kerf.start("causal", PROGRESS, "--", shapes, "plain", stderr=terminal,
                         stdout=subprocess.DEVNULL, env={"TERM": "xterm", "RUN_MS": "1500"}):
        os.close(terminal)
        shown = b""
        while b"next:" not in shown:
            shown += os.read(screen, 4096)

    assert re.search(r"\rkerf: \d+ s: heavy \d+% ±\d+", shown.decode(errors="replace"))


def test_more_threads_than_cpus_are_noted(user_kerf, shapes):
    one_cpu = user_kerf.under("taskset", "-c", str(min(os.sched_getaffinity(0))))

    assert has_note(experiment(one_cpu, [PROGRESS], shapes, "crowded"), "4.0 threads were runnable")


def test_runs_pool_and_export_keeps_the_curves(user_kerf, shapes, workdir):
    def get_curves(report):
        return {(row["name"], row["point"], row["speedup_pct"]): row
                for row in report["tables"]["curves"]}

    first = get_curves(experiment(user_kerf, [*at_half("heavy"), "--latency=container"], shapes,
                                  "plain"))
    second = get_curves(experiment(user_kerf, at_half("heavy", "light"), shapes, "plain"))
    pooled = get_curves(user_kerf.json("report", "causal.kerf", "causal.kerf.old"))
    cell = ("heavy", "unit_done", 50)
    assert set(pooled) == set(first) | set(second)
    assert pooled[cell]["experiments"] == first[cell]["experiments"] + second[cell]["experiments"]

    for tool in "coz", "omnitrace":
        user_kerf("export", "causal.kerf.old", f"--to={tool}", "-o", tool)
        assert {key: row["gain_pct"] for key, row in get_curves(
            user_kerf.json("report", tool)).items()} == pytest.approx(
                {key: row["gain_pct"] for key, row in first.items()}, abs=0.01)
    assert "causal recording" in user_kerf("import", "causal.kerf", status=2).stderr
    assert user_kerf.json("report", "causal.kerf", "--function=heavy")["kind"] == "record"


@pytest.mark.parametrize("gain, status", [("0..50", 0), ("60..70", 1)])
def test_expect(user_kerf, shapes, gain, status):
    experiment(user_kerf, [*at_half("heavy"), f"--expect=target=heavy;gain={gain}"], shapes,
               "plain", status=status)


def test_redis_under_load(user_kerf, workdir):
    user_kerf("causal", "--progress=processCommand", f"--ready={REDIS_PING}", "--budget=3",
              f"--load={redis_load(40000)}", "--", *redis_server(workdir))
    report = check_recording(user_kerf, "causal.kerf")

    assert "readQueryFromClient" in list_targets(report)
    assert not {"main", "aeMain"} & set(list_targets(report))
    assert has_note(report, "the load is not paused")


@pytest.mark.parametrize("options, phrases", [
    ([], ["there is no progress point", "such as --progress", " container", " heavy"]),
    (["--progress=unused"], ["the progress point unused was not reached twice", "such as"]),
    (["--progress=unit_dome"], ["unit_dome matched no function", "unit_done"]),
    ([PROGRESS, "--target=heavey", "--budget=1h"], ["heavey matched no function", "heavy"]),
    ([PROGRESS, "--idle=nowhere"], ["nowhere matches no function so far", "nowhere matched no"]),
])
def test_runs_that_give_no_answer(user_kerf, shapes, options, phrases):
    result = user_kerf("causal", *options, "--", shapes, "plain", env=BRIEF, status=2)

    assert result.stdout == "done\n"
    assert all(phrase in result.stderr for phrase in phrases), result.stderr


def test_visits_before_the_delay_give_no_pace(user_kerf, shapes):
    result = user_kerf("causal", PROGRESS, "--delay=1", "--", "sh", "-c",
                       f"{shapes} plain; sleep 1.5", env={"RUN_MS": "50"}, status=2)

    assert "unit_done has no pace" in result.stderr and "before measuring began" in result.stderr


@pytest.mark.parametrize("options, env, phrase", [
    (["--delay=1h"], BRIEF, "before --delay was over"),
    (["--ready=false", "--budget=0.5"], ENDLESS, "before the server was ready")])
def test_a_run_that_was_never_measured_fails(user_kerf, shapes, options, env, phrase):
    result = user_kerf("causal", PROGRESS, *options, "--", shapes, "plain", env=env, status=2)

    assert phrase in result.stderr


def test_points_are_suggested_under_std_thread(user_kerf, build):
    program = build("causal/closure.cc", "-O2", "-g", "-pthread")
    result = user_kerf("causal", "--", program, status=2)

    assert "first_step" in result.stderr and "second_step" in result.stderr


def test_a_long_run_with_no_progress_point_is_warned_of(user_kerf, shapes):
    result = user_kerf("causal", "--budget=3.5", "--", shapes, "plain", env=ENDLESS, status=2)

    assert "warning: there is no progress point so far" in result.stderr


@pytest.mark.parametrize("options, phrase", [
    (["--speedups=50,x"], 'invalid speed-up "x"'), (["--speedups=101"], "invalid speed-up"),
    (["--speedups=0"], "from 1 to 20"),
    ([f"--speedups={','.join(map(str, range(1, 101)))}"], "from 1 to 20"),
    (["--budget=0"], "--budget is 0"), (["--duration=0"], "--duration is 0"),
    (["--budget=1", "--duration=1"], "only one of them"),
    (["--budget=1", "--delay=1"], "the whole budget"),
    (["--end-to-end", PROGRESS], "takes the place of"), (["--target=a", "--scope=b"], "only one"),
    (["--target=a@arg0"], "a@arg0"), (["--expect=gain"], "gain"), (["--table=nothing"], "targets"),
])
def test_options_are_checked_before_the_run(user_kerf, shapes, workdir, options, phrase):
    result = user_kerf("causal", *options, "--", shapes, "plain", status=2)

    assert phrase in result.stderr and "fix:" in result.stderr
    assert not result.stdout and not (workdir / "causal.kerf").exists()


def test_a_static_program_is_refused(user_kerf, build):
    program = build("causal/waits.c", "-O2", "-static")

    assert "cannot experiment on" in user_kerf("causal", PROGRESS, "--", program, "tcp",
                                               status=2).stderr
