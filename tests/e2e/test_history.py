"""Profiles in git: storing, sharing and the log."""

import json
import os
import random
import time

import pytest

import harness
from repositories import COUNTED, Repository


@pytest.fixture
def project(user_kerf):
    repository = Repository(user_kerf, "my project")
    repository.commit(kerf__ini=COUNTED, cost=100)
    return repository


def write_result(project, number, *seconds, name="app"):
    path = project.home / f"{number}.json"
    path.write_text(json.dumps({"results": [{"command": name, "times": seconds or [1 + number]}]}))
    return path


def list_ids(project):
    return {row["id"] for row in project.json("history", "status")["tables"]["profiles"]}


def add(project, *words, **options):
    return project.json("history", "add", *words, **options)["summary"]["id"]


def test_run_over_a_range_finds_the_step_and_resumes(project):
    ini = "[build]\ncommand = test ! -s broken\n" + COUNTED
    commits = [project.commit(kerf__ini=ini, cost=120 if number >= 8 else 100, number=number,
                              broken="yes" if number == 2 else "") for number in range(14)]
    assert project.json("history", "run", "HEAD~14..HEAD~4")["summary"]["stored"] == 9
    assert project.json("history", "run", "HEAD~14..")["summary"]["stored"] == 4
    log = project.json("history", "log")
    rows = log["tables"]["history"]

    assert [row["commit"] for row in rows] == commits[:2] + commits[3:]
    assert [(row["commit"], row["job"], row["metric"], row["value"]) for row in rows
            if row["change_point"]] == [(commits[8], "cost", "steps", 120)]
    assert log["next"].startswith(f"kerf check {commits[7][:10]} {commits[8][:10]}")
    assert project.json("history", "show", rows[0]["id"][:6])["meta"]["commit"] == commits[0]
    assert project.git("for-each-ref", "--format=%(refname)", "refs/kerf") == "refs/kerf/history"
    project.check_objects()


def test_run_keeps_what_its_collectors_saw(user_kerf):
    project = Repository(user_kerf)
    project.add_app("""[job app]
        command = ./app 200000
        collect = time;sample;heap
        trace = parse@arg1
        runs = 2""")
    stored = project.json("history", "show", project.json("history", "run")["summary"]["id"])

    assert all(stored["tables"][name] for name in ("runs", "results", "functions", "calls", "heap"))
    metrics = {row["metric"] for row in project.json("history", "log")["tables"]["history"]}
    assert {"wall_ns", "peak_rss_bytes", "peak_bytes", "total_ns"} <= metrics


def test_series_are_kept_apart_by_machine_and_settings(project):
    project("history", "run")
    project("history", "run", env={"KERF_MACHINE": "laptop"})
    project.write(kerf__ini=COUNTED + "threshold = 9\n")
    project("history", "run", "--runs=2")
    project.write(kerf__ini=COUNTED + "prepare = true\n")
    project("history", "run")

    assert sorted(row["profiles"]
                  for row in project.json("history", "log")["tables"]["trends"]) == [1, 1, 2]


def test_compilers_and_pinning_are_settings_too(project):
    project.write(kerf__ini="[build]\ncommand = true\n" + COUNTED)
    for options, flags in ([], "-O2"), ([], "-O3"), (["--pin=none"], "-O2"):
        project("history", "run", *options, env={"CFLAGS": flags})

    assert len(project.json("history", "log")["tables"]["trends"]) == 3


def test_run_fails_unless_a_range_has_commits_that_work(project):
    project("history", "run")
    project.commit(cost="none")
    assert "line 1" in project("history", "run", "HEAD~1..", status=2).stderr
    project.commit(cost=1, kerf__ini="[job broken]\ncommand = false\n" + COUNTED)
    assert "job broken" in project("history", "run", status=2).stderr
    assert len(list_ids(project)) == 2
    assert project.json("history", "run", "HEAD~2..")["summary"]["skipped"] == 2


@pytest.mark.parametrize("words", [["bench", "--runs=2", "-o", "../result.json", "true"],
                                   ["record", "-o", "../result.json", "--", "true"]])
def test_add_refuses_another_commit_unless_forced(project, words):
    project(*words)
    measured = project.git("rev-parse", "HEAD")
    project.commit()

    assert "from another commit" in project("history", "add", "../result.json", status=2).stderr
    assert list_ids(project) == set()
    add(project, "--commit=HEAD~1", "../result.json")
    add(project, "--force", "../result.json")
    assert [row["commit"] for row in project.json("history", "log")["tables"]["history"]
            if row["metric"] == "wall_ns"] == [measured, project.git("rev-parse", "HEAD")]


def test_checks_make_a_series_of_their_targets(project):
    for cost in 50, 20:
        project.commit(cost=cost, kerf__ini=COUNTED + "collect = time\nruns = 2\n")
        project("check", "-o", "../check.json")
        add(project, "../check.json")
    trends = {row["metric"]: row for row in project.json("history", "log")["tables"]["trends"]}

    assert (trends["steps"]["first"], trends["steps"]["last"]) == (50, 20)
    assert (trends["wall_ns"]["name"], trends["wall_ns"]["profiles"]) == ("cost", 2)


def test_add_rm_and_diff(project):
    old = add(project, write_result(project, 0, *range(100, 110)))
    new = add(project, write_result(project, 1, *range(200, 210)))

    assert add(project, "../0.json") == old and list_ids(project) == {old, new}
    assert project.json("diff", old, new[:8],
                        status=1)["tables"]["comparisons"][0]["verdict"] == "worse"
    project("history", "rm", old)
    assert list_ids(project) == {new}
    assert "no stored profile" in project("history", "show", old, status=2).stderr
    assert add(project, "../0.json") in list_ids(project)


@pytest.mark.parametrize("values, steps, drifts", [
    ([1] * 10 + [3] + [1] * 10, [], False), ([1.01 ** step for step in range(11)], [], True),
    ([1] * 9 + [1.1] * 9 + [0.9] * 9, [9, 18], False), ([1, 30] * 12, [], False)])
def test_spikes_steps_and_drift(project, values, steps, drifts):
    noise = random.Random(1)
    add(project, *(write_result(project, number, value * noise.gauss(1, 0.002)) for number,
                   value in enumerate(values)))
    tables = project.json("history", "log")["tables"]

    assert [index for index, row in enumerate(tables["history"]) if row["change_point"]] == steps
    assert (tables["trends"][0]["drift_pct"] is not None) == drifts


def test_twenty_writers_at_once(project):
    writers = [project.start("history", "add", write_result(project, number))
               for number in range(20)]

    assert [(writer.communicate(timeout=100)[1], writer.returncode)
            for writer in writers] == [("", 0)] * 20
    assert len(list_ids(project)) == 20
    project.check_objects()


def test_sigkill_at_any_moment_loses_nothing(project):
    began = time.monotonic()
    stored = {add(project, write_result(project, 0))}
    took = time.monotonic() - began
    for number in range(1, 25):
        with project.start("history", "add", write_result(project, number)) as writer:
            time.sleep(took * number / 20)
            harness.stop(writer)
        assert stored <= (stored := list_ids(project))
    lock = project.path / ".git/refs/kerf/history.lock"
    lock.touch()
    os.utime(lock, (0, 0))

    assert add(project, write_result(project, 99)) in list_ids(project)
    for one in list_ids(project):
        project("history", "show", one)
    project.check_objects()


@pytest.mark.parametrize("init", [[], ["--object-format=sha256"]])
def test_clones_merge_additions_and_removals(user_kerf, init):
    origin = Repository(user_kerf, "origin", *init)
    origin.commit(cost=1)
    clones = [Repository(user_kerf, name, *more, clone=f"file://{origin.path}") for name,
              more in (("a", []), ("b", ["--depth=1"]), ("c", []))]
    clones[0]("history", "sync")
    ids = [add(clone, write_result(clone, number)) for number, clone in enumerate(clones)]
    syncs = [clone.start("history", "sync") for clone in clones]
    assert [(one.communicate(timeout=100)[1], one.returncode) for one in syncs] == [("", 0)] * 3
    clones[0]("history", "sync")
    clones[0]("history", "rm", ids[1])
    ids[1] = add(clones[1], write_result(clones[1], 9))
    for clone in *clones, *clones:
        clone("history", "sync", "origin")

    for one in origin, *clones:
        assert list_ids(one) == set(ids)
        assert [one.json("history", "show", each)["summary"]["runs"] for each in ids] == [1] * 3
        one.check_objects()
    assert "cannot fetch from nowhere" in clones[0]("history", "sync", "nowhere", status=2).stderr


def overwrite(project, path, text):
    project.git("fast-import", "--quiet", input="\n".join([
        "commit refs/kerf/history", "committer tests <> 1 +0000", "data 0",
        "from refs/kerf/history^0", f"M 100644 inline {path}", f"data {len(text)}", text, ""]))


def test_damage_is_passed_over_and_kept(project):
    one = add(project, write_result(project, 0))
    shard = f"index/{one[:2]}"
    damage = f"junk\n{one[:2]}{'0' * 14} 5 {{\n"
    overwrite(project, shard, project.git("show", f"refs/kerf/history:{shard}") + "\n" + damage)
    overwrite(project, f"profiles/{one[:2]}/{one}.json", "{")

    assert list_ids(project) == {one} and "2 lines" in project("history", "log").stdout
    assert one in project("history", "show", one, status=2).stderr
    project("history", "rm", one)
    assert set(damage.splitlines()) < set(project.git("show",
                                                      f"refs/kerf/history:{shard}").splitlines())
    overwrite(project, "format", "2")
    assert 'version "2"' in project("history", "status", status=2).stderr


def test_mistakes(user_kerf, project):
    assert "cannot open a git repository" in user_kerf("history", "log", status=2).stderr
    for words, phrase in [(["add"], "too few"), (["status", "x"], "too many"),
                          (["add", "--job=a", "--job=b", "x"], "one job"),
                          (["run", "nowhere"], "no commit"), (["list"], "log")]:
        assert phrase in project("history", *words, status=2).stderr
