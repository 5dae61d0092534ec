"""kerf check and kerf bisect. Where the subject is not time, a job reports a figure from a file."""

import dataclasses
import random
import signal

import numpy
import pytest
import scipy.stats

from harness import parse_json
from repositories import COUNTED, Repository, verdicts
from servers import wait_until

WORSE = {("main", "steps"): "worse"}


@pytest.fixture
def project(user_kerf):
    repository = Repository(user_kerf, "my project")
    repository.commit(kerf__ini=COUNTED, cost=100)
    return repository


def test_which_versions(project):
    def change(*words, status):
        return round(project.json("check", *words,
                                  status=status)["tables"]["comparisons"][0]["change_pct"])

    project.git("branch", "topic")
    project.commit(cost=50)
    project.git("checkout", "-q", "topic")
    project.commit(cost=110)
    assert change(status=1) == change("main...HEAD", status=1) == change("main...", status=1) == 10
    assert change("main", status=1) == change("main", "topic", status=1) == 120
    assert change("HEAD", "HEAD~1", status=0) == -9
    project.write(cost=220, untracked="")
    before = project.describe()
    assert change(status=1) == 100
    assert project.describe() == before
    assert "identical trees" in project("check", "topic", "HEAD", status=2).stderr
    assert "no commit nowhere" in project("check", "nowhere", status=2).stderr
    project.check_objects()


def test_thresholds_directions_and_what_fails(project):
    project.commit(cost=101)
    assert verdicts(project.json("check")) == {("main", "steps"): "same"}
    assert verdicts(project.json("check", "--threshold=0.5", status=1)) == WORSE
    project("check", "--runs=2")
    project("check", "--runs=2", "--fail-on=worse,inconclusive", status=1)
    project.commit(cost=90, kerf__ini=COUNTED + "better.steps = higher\n")
    assert "| worse" in project("check", "--format=markdown", status=1).stdout
    project.commit(cost=80, kerf__ini=COUNTED + "better.steps = higher\nthreshold = 20%\n")
    project("check")


def test_a_new_job_and_a_failing_one(project):
    project.commit(added=5, kerf__ini=COUNTED + "[job more]\ncommand = cat added\n")
    assert verdicts(project.json("check"))["more", "wall_ns"] == "new"
    project.git("rm", "-q", "added")
    assert "job more, at the work tree: cat added ended" in project("check", status=2).stderr


@pytest.mark.parametrize("rest", ["cat added\nwarmup = 0", "cat added || true\nresults = stdout"])
def test_a_new_job_that_fails_only_after_the_warm_up(project, rest):
    project.commit(added="a,b,1", kerf__ini=f"{COUNTED}[job more]\ncommand = {rest}\n")

    assert set(verdicts(project.json("check")).values()) == {"same", "new"}


def test_a_file_that_git_lacks_is_explained(project):
    for ini in "[build]\ncommand = cat fresh\n" + COUNTED, "[job a]\ncommand = cat fresh\n":
        project.write(kerf__ini=ini, fresh="")
        assert "git add" in project("check", status=2).stderr


def test_a_job_that_got_no_time_is_inconclusive(project):
    started = project.home / "started"
    project.write(
        kerf__ini=f"{COUNTED}[job slow]\nsetup = touch {started}\ncommand = sleep 60\n")
    with project.start("check", "--fail-on=inconclusive", "--format=json") as process:
        wait_until(started.exists)
        process.send_signal(signal.SIGINT)
        profile = parse_json(process.communicate(timeout=30)[0])

    assert process.returncode == 1
    assert verdicts(profile) == {("main", "steps"): "same", ("slow", "wall_ns"): "inconclusive"}
    assert profile["headline"].startswith("inconclusive")


def test_units_directions_and_gaps_in_results(project):
    def commit(*sides):
        for rows in sides:
            project.commit(kerf__ini="[job j]\ncommand = cat out\nresults = stdout\n"
                                     "better.typo = higher\n",
                           out="name,metric,value,unit,better\n" + "\n".join(rows.split()))

    commit("a,t,900,us, a,n,1,,neither b,t,1,s,", "a,t,1.8,ms, a,n,2,,Neither")
    profile = project.json("check", status=1)
    assert [(row["metric"], row["old"], row["new"], row["unit"])
            for row in profile["tables"]["comparisons"]] == [("t", 9e5, 18e5, "ns")]
    assert "such as t of b" in profile["notes"][0] and "better.typo" in profile["notes"][1]
    for old, new, phrase in [("a,m,900,KB,", "a,m,2,MB,", "in both"),
                             ("a,m,1,,", "a,m,1,KB, a,m,1,MB,", "line 3"),
                             ("a,m,1,,", "a,m,2,,more", "not a direction"),
                             ("a,m,1,,neither", "a,m,2,,neither", "nothing to judge")]:
        commit(old, new)
        assert phrase in project("check", status=2).stderr


def test_builds_are_cached_by_tree(project):
    log = project.home / "log"
    ini = f"[build]\ncommand = git rev-parse HEAD >> {log}\n" + COUNTED
    commits = [project.commit(kerf__ini=ini, cost=cost) for cost in (1, 2, 1)]
    project("check", "HEAD~2", "HEAD~1", status=1)
    project("check")

    assert sorted(log.read_text().split()) == sorted(commits[:2])
    project.write(kerf__ini="[build]\ncommand = echo broken; false\n" + COUNTED)
    assert "| broken" in project("check", status=2).stderr
    assert len(project.list_builds()) == 2


@pytest.mark.parametrize("init", [[], ["--object-format=sha256"]])
def test_subfolders_worktrees_and_submodules(user_kerf, init):
    inner, outer = Repository(user_kerf, "in ner", *init), Repository(user_kerf, "out er", *init)
    inner.commit(cost=100)
    outer.git("submodule", "add", "-q", inner.path, "my lib")
    outer.commit(kerf__ini=COUNTED.replace("cat cost", "cat 'my lib/cost'"))
    inner.commit(cost=200)
    outer.git("submodule", "update", "-q", "--remote")
    outer.commit()
    outer.git("worktree", "add", "-q", "--detach", "../linked tree")
    (outer.path / "docs").mkdir()

    for place in outer.path / "docs", user_kerf.cwd / "linked tree":
        outer.kerf = dataclasses.replace(outer.kerf, cwd=place)
        assert verdicts(outer.json("check", status=1, env={"CFLAGS": str(place)})) == WORSE
    outer("history", "run")
    assert outer.json("history", "log")["tables"]["history"][0]["value"] == 200


@pytest.mark.parametrize("init", [[], ["--object-format=sha256"]])
def test_a_build_that_runs_git_reads_the_repository_and_never_writes_it(user_kerf, init):
    inner, outer = Repository(user_kerf, "inner", *init), Repository(user_kerf, 'o "u\\t', *init)
    inner.commit(cost=1)
    outer.git("submodule", "add", "-q", inner.path, "lib")
    outer.git("config", "project.cost", "7")
    steps = ["git submodule update --init", "git describe --tags --dirty | grep ^v1",
             "git config project.cost", "git config project.built yes", "git tag built",
             "git -C lib branch built"]
    outer.commit(kerf__ini=f"[build]\ncommand = {' && '.join(steps)}\n{COUNTED}", cost=100)
    outer.git("tag", "v1")
    outer.commit(cost=200)

    def read_all():
        return {path: path.read_bytes() for path in outer.path.rglob("*") if path.is_file()}

    before = read_all()
    assert verdicts(outer.json("check", status=1)) == WORSE
    assert read_all() == before


def test_a_shallow_clone_says_what_to_fetch(user_kerf, project):
    project.commit(cost=150)
    project.commit(cost=200, kerf__ini="[build]\ncommand = git log\n" + COUNTED)
    clone = Repository(user_kerf, "clone", "--depth=1", clone=f"file://{project.path}")

    assert "git fetch --deepen=1" in clone("check", status=2).stderr
    clone.git("fetch", "-q", "--deepen=1")
    clone("check", status=1)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_during_a_build_leaves_nothing(project, number):
    started = project.home / "started"
    command = f"test -e {started} || {{ touch {started}; sleep 60; }}"
    project.commit(kerf__ini=f"[build]\ncommand = {command}\n{COUNTED}", cost=200)
    before = project.describe()
    with project.start("check") as process:
        wait_until(started.exists)
        process.send_signal(number)
        process.communicate(timeout=30)

    assert project.describe() == before
    if number == signal.SIGINT:
        assert project.list_builds() == list(project.home.glob("kerf-*")) == []
    assert verdicts(project.json("check", status=1)) == WORSE


def test_ctrl_c_while_git_reads_the_work_tree_leaves_nothing(project):
    started, told = project.home / "started", project.home / "told"
    project.git("config", "filter.slow.clean",
                f"touch {started}; until test -e {told}; do sleep 0.01; done; cat")
    project.write(cost=200, __gitattributes="cost filter=slow")
    with project.start("check") as process:
        wait_until(started.exists)
        process.send_signal(signal.SIGINT)
        told.touch()
        assert "interrupted" in process.communicate(timeout=30)[1]

    assert list(project.home.glob("kerf-*")) == []


def test_workloads(project):
    log = project.home / "log"
    project.commit(cost=1, kerf__ini=f"""[job inputs]
        param.n = 3,5
        workload.numbers = integers {{n}}
        workload.word = string {{n}}
        workload.lines = text {{n}} 20
        workload.made = command seq {{n}} | cat - cost
        command = echo $(wc -l < {{numbers}}) {{word}} $(wc -c < {{lines}}) $(cat {{made}}) >> {log}
        runs = 1""")
    project("check")
    lines = sorted(map(str.split, set(log.read_text().splitlines())))

    assert [[count, len(word), *rest] for count, word,
            *rest in lines] == [["3", 3, "63", *"1231"], ["5", 5, "105", *"123451"]]


@pytest.mark.parametrize("printed", [
    r"name,metric,value\nmain,steps,$(cat cost).5\n",
    r"\357\273\277Value;Name;Metric\r\n\r\n$(cat cost),5;main;steps\r\n",
    r"main\tsteps\t$(cat cost).5"])
def test_results_in_a_file_as_people_write_them(project, printed):
    project.commit(cost=200,
                   kerf__ini=f'[job cost]\ncommand = printf "{printed}" > out\nresults = out\n')
    row = project.json("check", status=1)["tables"]["comparisons"][0]

    assert (row["name"], row["metric"], row["old"], row["new"]) == ("main", "steps", 100.5, 200.5)


@pytest.mark.parametrize("command, phrase", [("true", "there are none"), ("echo a,b,c", "line 1"),
                                             ("echo a,b,1,5", "line 1"),
                                             ("echo {", "not valid JSON")])
def test_results_that_make_no_sense(project, command, phrase):
    project.write(kerf__ini=f"[job cost]\ncommand = {command}\nresults = stdout\n")

    assert phrase in project("check", status=2).stderr


@pytest.mark.parametrize("save", [
    lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"), lambda text: text.encode("utf-16"),
    lambda text: text.replace("\n", "\r"),
    lambda text: "; jobs\n" + text.replace("[job ", " [ JOB  ").replace("command =", "\tCommand=")])
def test_the_file_as_editors_save_it(project, save):
    project.commit(cost=200, kerf__ini=save(COUNTED))

    assert verdicts(project.json("check", status=1)) == WORSE


MISTAKES = [
    ("comand = x", 'no key "comand"'), ("command = again", "already on line 2"),
    ("words", "KEY = VALUE"), ("[jobs]", "no section"), ("[job cost]", "already on line 1"),
    ("[job empty]", "no command"), ("collect = time;size", 'collector "size"'),
    ("param.n = 1..", "not a range"), ("param.n = 1..3", "{n}"), ("threshold = 2,5", "percentage"),
    ("runs = 0", "count"), ("budget = soon", "soon"), ("better.steps = more", "direction"),
    ("setup =", "no value"), ("setup = 'open", "quotes"),
    ("workload.w = text many\nsetup = cat {w}", "not a workload"),
    ("workload.w = string 99999\nsetup = echo {w}", "too large")]


def test_mistakes_in_the_file_name_their_line(project):
    for line, phrase in MISTAKES:
        project.write(kerf__ini=f"{COUNTED}{line}\n")
        error = project("check", status=2).stderr
        assert "kerf.ini, line 4: " in error and phrase in error and "fix:" in error


def test_init_writes_a_file_that_parses_with_all_of_it_switched_on(user_kerf):
    project = Repository(user_kerf)
    assert "kerf history init" in project("history", "status").stdout
    project("history", "init")
    text = (project.path / "kerf.ini").read_text()

    assert "there already" in project("history", "init", status=2).stderr
    project.write(kerf__ini="\n".join(line[2:] if " = " in line and line[0] == "#"
                                      or line.startswith("# [") else line
                                      for line in text.replace("./app",
                                                               "./app {n} {input}").splitlines()))
    assert project.json("history", "status")["notes"] == []


def test_signed_ranks_agree_with_scipy(project):
    """Each run reports the next line of its side's file. The shift is too small to end early."""
    generator = random.Random(1)
    ini = """[job j]
        command = echo >> n; echo j,v,$(sed -n $(wc -l < n)p values)
        results = stdout
        warmup = 0"""
    for count, digits in (12, 9), (30, 9), (60, 1):
        old, new = ([round(generator.lognormvariate(mean, 0.5) + 0.1, digits) for _ in range(count)]
                    for mean in (0, 0.1))
        for values in old, new:
            project.commit(kerf__ini=ini, values="\n".join(map(str, values)))
        row = project.json("check", f"--runs={count}", "--fail-on=new")["tables"]["comparisons"][0]
        differences = numpy.log(numpy.divide(new, old))
        means = numpy.add.outer(differences, differences)[numpy.triu_indices(count)] / 2

        assert row["p_value"] == pytest.approx(scipy.stats.wilcoxon(differences, correction=True,
                                                                    method="exact" if digits > 1
                                                                    else "approx").pvalue, rel=1e-2
                                               if digits == 1 else 1e-6)
        assert row["change_pct"] == pytest.approx(100 * numpy.expm1(numpy.median(means)))


def plant(user_kerf, jobs, before, after, **more):
    project = Repository(user_kerf)
    project.add_app(jobs, before, **more)
    project.commit(settings__h=after)
    return project


def test_the_culprit_of_time(user_kerf):
    profile = plant(user_kerf, "[job app]\ncommand = ./app 10000\n", "",
                    "#define PARSING 1500").json("check", status=1)
    culprit = profile["tables"]["culprits"][0]

    assert verdicts(profile, "wall_ns") == {"app": "worse"}
    assert (culprit["job"], culprit["name"], culprit["file"]) == ("app", "parse", "app.c")
    assert culprit["share_pct"] > 50 and "parse" in profile["headline"]


def test_the_culprit_of_memory(user_kerf):
    profile = plant(user_kerf, "[job app]\ncommand = ./app\ncollect = heap\n",
                    "#define MEBIBYTES 4", "#define MEBIBYTES 8").json("check", status=1)
    culprit = profile["tables"]["culprits"][0]

    assert verdicts(profile, "peak_bytes") == {"app": "worse"}
    assert verdicts(profile, "allocations") == {"app": "same"}
    assert (culprit["name"], culprit["change_bytes"]) == ("fill_cache", 4 << 20)


def test_latency(user_kerf):
    job = "[job app]\ncommand = ./app 100\ncollect = transactions\ntxn = parse\n"
    project = plant(user_kerf, job, "", "#define PARSING 100000")

    assert verdicts(project.json("check", status=1)) == {("parse", "p50_ns"): "worse",
                                                         ("parse", "p99_ns"): "worse"}


@pytest.mark.parametrize("cost, orders", [("N * N", {"steps of main": "worse"}), ("N * 90", {})])
def test_linear_turned_quadratic(project, cost, orders):
    ini = """[job cost]
        command = echo main,steps,$(($(sed s/N/{n}/g cost)))
        results = stdout
        param.n = 100..1600*2"""
    project.commit(kerf__ini=ini, cost="N * 9")
    project.commit(cost=cost)

    assert verdicts(project.json("check", status=1), "order") == orders


def test_a_sweep_names_its_culprit(user_kerf):
    project = plant(user_kerf, "[job app]\ncommand = ./app {n}\nparam.n = 6000,8000\n",
                    "", "#define IS_QUADRATIC 1")
    profile = project.json("check", status=1)

    assert verdicts(profile, "wall_ns") == {"app n=6000": "worse", "app n=8000": "worse"}
    assert profile["tables"]["culprits"][0]["name"] == "look_up"


def test_google_benchmark(user_kerf, build):
    harness = build("history/micro.cc", "-O2", "-c")
    job = """[job micro]
        command = ./micro --benchmark_format=json --benchmark_min_time=0.01
        results = stdout
        runs = 60
        threshold = 200"""
    command = f"cc -O2 -g -Dmain=unused app.c {harness} -lbenchmark -lstdc++ -o micro"
    project = plant(user_kerf, job, "", "#define PARSING 6000",
                    build=f"[build]\ncommand = {command}\n")
    profile = project.json("check", status=1)

    assert [name for name, verdict in verdicts(profile, "wall_ns").items()
            if verdict == "worse"] == ["load/10"]
    assert profile["tables"]["culprits"][0]["name"] == "parse"


def grow(project, first_bad, broken):
    ini = "[build]\ncommand = test ! -s broken\n" + COUNTED
    return [project.commit(kerf__ini=ini, cost=(110 if number >= first_bad else 100) + number % 2,
                           number=number, broken="yes" if number in broken else "")
            for number in range(30)]


@pytest.mark.parametrize("first_bad, broken", [(1, []), (18, [14, 15, 22]), (29, [])])
def test_bisect(project, first_bad, broken):
    commits = grow(project, first_bad, broken)
    before = project.describe()
    profile = project.json("bisect", commits[0], "HEAD")

    assert (profile["summary"]["first_bad"],
            profile["summary"]["untested_before"]) == (commits[first_bad], 0)
    assert {row["commit"] for row in profile["tables"]["steps"]
            if row["verdict"] == "skipped"} <= {commits[number] for number in broken}
    assert len(profile["tables"]["steps"]) <= 6 + len(broken)
    assert project.describe() == before and len(project.list_builds()) <= 12


def test_bisect_says_what_it_cannot_know(project):
    commits = grow(project, 10, [10, 11])
    summary = project.json("bisect", commits[0], "HEAD", "--job=cost")["summary"]

    assert (summary["first_bad"], summary["untested_before"]) == (commits[12], 2)
    assert "not clearly worse" in project("bisect", commits[12], "HEAD", status=2).stderr
    assert "not an ancestor" in project("bisect", "HEAD", commits[0], status=2).stderr
    assert "choose from cost" in project("bisect", commits[0], "HEAD", "--job=x", status=2).stderr


def test_bisect_goes_into_a_merged_branch(project):
    project.git("checkout", "-q", "-b", "topic")
    culprit = [project.commit(cost=cost, other=number) for number,
               cost in enumerate((100, 150, 150))][1]
    project.git("checkout", "-q", "main")
    good = [project.commit(number=number) for number in range(3)][0]
    project.git("merge", "-q", "topic")

    assert project.json("bisect", good, "HEAD")["summary"]["first_bad"] == culprit
