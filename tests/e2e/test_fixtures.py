"""What each version of the formats stored still opens whole. tests/fixtures/make.sh made it."""

import pytest

from harness import ROOT, rows_by_name, run

ARCHIVES = sorted((ROOT / "tests" / "fixtures").glob("*.tar.gz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def stored(request, kerf):
    run(["tar", "--no-same-owner", "-xf", request.param], cwd=kerf.cwd)
    return kerf


def test_there_is_a_fixture():
    assert ARCHIVES


@pytest.mark.parametrize("path", ["all.kerf", "profile.json"])
def test_a_recording_and_its_profile(stored, path):
    report = stored.json("report", path)
    tables = report["tables"]

    assert rows_by_name(report, "calls")["add_up"]["calls"] == 30
    assert [(row["size"], row["calls"]) for row in tables["sizes"]] == [(500, 10), (1000, 10),
                                                                        (1500, 10)]
    assert rows_by_name(report, "transactions")["request"]["count"] == 30
    assert [(row["allocations"], row["allocated_bytes"], row["line"]) for row in tables["heap"]
            if row["function"] == "serve"] == [(30, 240000, 17)]
    assert any(row["stack"].endswith("main;serve;add_up") for row in tables["stacks"])


def test_every_figure_is_as_it_was(stored):
    then, now = (stored.json("report", path)["tables"] for path in ("profile.json", "all.kerf"))

    for name in "calls", "transactions", "heap", "stacks", "lines":
        assert len(then[name]) == len(now[name])
        assert all(old.items() <= new.items() for old, new in zip(then[name], now[name]))


def test_babeltrace_reads_the_events(stored):
    assert len(run(["babeltrace2", stored.cwd / "all.kerf/ctf"]).stdout.splitlines()) == (
        stored.json("report", "all.kerf")["summary"]["events"])


def test_the_other_kinds_of_recording(stored):
    assert rows_by_name(stored.json("report", "slow.kerf"),
                        "transactions")["request"]["count"] == 30
    assert list(rows_by_name(stored.json("report", "causal.kerf"), "targets")) == ["add_up"]
    assert sorted(rows_by_name(stored.json("report", "imported.kerf"), "events")) == ["start",
                                                                                      "stop"]


def test_codelets_replay_and_retune(stored):
    replays = stored.json("replay", "--repeat=1", "codelets")["tables"]["replays"]
    assert replays and all(row["verified"] for row in replays)

    edited = stored.json("replay", "--repeat=1", "--compile",
                         f"cc -O1 {ROOT}/tests/fixtures/bare.c",
                         next(stored.cwd.glob("codelets/*.codelet")))
    assert edited["summary"]["unverified"] == 0
    assert stored.json("report", "tuned.json")["meta"]["winners"][0]["flags"] == "-O1"


def test_a_history(stored):
    run(["git", "clone", "history.bundle", "clone"], cwd=stored.cwd)
    clone = stored.cwd / "clone"
    run(["git", "fetch", "origin", "refs/kerf/*:refs/kerf/*"], cwd=clone)

    figures = stored.json("history", "log", cwd=clone)["tables"]["history"]
    wall, = [row for row in figures if row["metric"] == "wall_ns"]
    assert wall["job"] == "program" and wall["value"] > 0
    assert len(stored.json("history", "show", wall["id"], cwd=clone)["tables"]["runs"]) == 3
