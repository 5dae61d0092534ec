"""kerf record and kerf capture under MPI launchers, and reports that merge the ranks."""

import json
import shutil

import pytest

from harness import parse_json, rows_by_name, stop
from servers import wait_until

# Shared memory and loopback only. Ranks may outnumber the CPUs, so those that wait give way.
OPEN_MPI = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
            "--mca", "pml", "ob1", "--mca", "btl", "self,vader",
            "--mca", "oob_tcp_if_include", "lo", "--mca", "mpi_yield_when_idle", "1"]
HYDRA = ["mpiexec.hydra", "-launcher", "fork", "-hosts", "127.0.0.1", "-localhost", "127.0.0.1"]


def require(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


@pytest.fixture
def uneven(build):
    require("mpicc.openmpi")
    return build("cluster/uneven.c", compiler="mpicc.openmpi")


def under(kerf, ranks, launcher=OPEN_MPI):
    require(launcher[0])
    return kerf.under("env", f"TMPDIR={kerf.cwd}", *launcher, "-n", ranks)


def as_rank(rank, count, job="job"):
    return {"OMPI_COMM_WORLD_RANK": str(rank), "OMPI_COMM_WORLD_SIZE": str(count),
            "PMIX_NAMESPACE": job}


def record_ranks(kerf, ranks, count, *options, job="job"):
    """All at once, and with no launcher but its variables."""
    started = [kerf.start("record", "-q", *options, "--", "true", env=as_rank(rank, count, job))
               for rank in ranks]
    assert [(one.communicate()[1], one.returncode) for one in started] == [("", 0)] * len(ranks)


def list_entries(folder):
    return sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))


def read_job(recording):
    return json.loads((recording / "manifest.json").read_text())["job"]


def test_the_slow_rank_is_named_while_the_others_spin(either_kerf, uneven):
    result = under(either_kerf, 4)("record", "--", uneven, 2)
    report = either_kerf.json("report")
    compute = rows_by_name(report, "ranks")["compute"]

    assert result.stdout == "total 6\n"
    assert result.stderr.count("next: ") == 1
    assert list_entries(either_kerf.cwd / "run.kerf") == [f"rank-{rank}" for rank in range(4)]
    assert report["headline"].startswith("rank 2 is the slowest")
    assert next(iter(report["tables"])) == "ranks"
    assert (report["summary"]["slowest_rank"], compute["slowest_rank"]) == (2, 2)
    assert report["tables"]["rank_times"][0]["rank"] == 2


def test_the_table_agrees_with_each_rank_alone(user_kerf, uneven):
    under(user_kerf, 3)("record", "-q", "--sample", "--trace=compute", "--", uneven, 1)
    merged = user_kerf.json("report")
    alone = [user_kerf.json("report", f"run.kerf/rank-{rank}") for rank in range(3)]

    assert not any("ranks" in report["tables"] for report in alone)
    assert rows_by_name(merged, "calls")["compute"]["calls"] == 3 * 5
    assert merged["summary"]["wall_ns"] == max(one["summary"]["wall_ns"] for one in alone)
    for table, name in ("calls", "compute"), ("functions", "relax"), ("functions", "main"):
        times = [rows_by_name(one, table).get(name, {"total_ns": 0})["total_ns"] for one in alone]
        row = rows_by_name(merged, "ranks")[name]
        assert (row["min_ns"], row["max_ns"], row["slowest_rank"], row["traced"]) == (
            min(times), max(times), times.index(max(times)), table == "calls")
        assert abs(row["mean_ns"] - sum(times) / 3) <= 1


def test_sql_sees_the_merged_tables(kerf):
    record_ranks(kerf, range(3), 3)
    kerf("export", "run.kerf", "--to=sqlite", "-o", "job.db")

    assert (kerf.json("query", "SELECT rank FROM rank_times ORDER BY 1")["tables"]["result"]
            == [{"rank": rank} for rank in range(3)])
    assert kerf.run_program("sqlite3", "job.db", "SELECT count(*) FROM rank_times").stdout == "3\n"
    assert "run.kerf/rank-0" in kerf("query", "SELECT * FROM each_call", status=2).stderr


def test_one_rank_is_captured(user_kerf, uneven):
    result = under(user_kerf, 3)("capture", "compute", "--rank=2", "--format=json", "--", uneven)
    row, = parse_json(result.stderr)["tables"]["replays"]

    assert result.stdout == "total 3\n"
    assert (row["name"], row["verified"]) == ("compute", True)


def test_only_the_chosen_rank_is_captured(kerf, uneven):
    assert kerf("capture", "f", "--rank=1", "--", "echo", "hello",
                env=as_rank(0, 2)).stdout == "hello\n"
    assert list_entries(kerf.cwd) == []
    assert "has no rank 2" in kerf("capture", "f", "--rank=2", "--", "true", env=as_rank(0, 2),
                                   status=2).stderr
    assert "--rank needs" in kerf("capture", "f", "--rank=1", "--", "true", status=2).stderr


@pytest.mark.parametrize("launcher", [OPEN_MPI, HYDRA], ids=["Open MPI", "Hydra"])
def test_a_smaller_job_replaces_a_larger_one(user_kerf, launcher):
    folder, old = user_kerf.cwd / "it's %j", user_kerf.cwd / "it's %j.old"
    user_kerf("record", "-q", "-o", folder, "--", "true")
    for ranks in 3, 2:
        under(user_kerf, ranks, launcher)("record", "-q", "-o", folder, "--", "true")

    assert list_entries(folder) == ["rank-0", "rank-1"]
    assert list_entries(old) == ["rank-0", "rank-1", "rank-2"]
    assert read_job(folder / "rank-0") == read_job(folder / "rank-1") != read_job(old / "rank-0")
    assert user_kerf.json("report", folder)["summary"]["ranks"] == 2

    user_kerf("record", "-q", "-o", folder, "--", "true")
    assert list_entries(old) == ["rank-0", "rank-1"]
    assert "ranks" not in user_kerf.json("report", folder)["tables"]


def test_ranks_that_start_at_once_replace_the_folder_once(kerf):
    for job in "first", "second", "third":
        record_ranks(kerf, range(12), 12, job=job)

    for folder, job in ("run.kerf", "third"), ("run.kerf.old", "second"):
        assert [read_job(rank) for rank in (kerf.cwd / folder).glob("rank-*")] == [job] * 12


def test_transactions_are_pooled(user_kerf, uneven):
    under(user_kerf, 3)("record", "-q", "--txn=compute", "--", uneven)

    assert rows_by_name(user_kerf.json("report"), "transactions")["compute"]["count"] == 3 * 5


def test_missing_ranks_are_named(kerf):
    record_ranks(kerf, [0, 2, 3], 7)
    report = kerf.json("report")

    assert (report["summary"]["ranks"], report["summary"]["missing_ranks"]) == (3, 4)
    assert report["notes"][0].startswith("ranks 1, 4-6 are missing")


def test_jobs_are_never_mixed(kerf):
    record_ranks(kerf, [0], 2, "-o", "a", job="a")
    record_ranks(kerf, [1], 2, "-o", "b", job="b")
    assert "different jobs" in kerf("report", "a", "b", status=2).stderr
    assert "different jobs" in kerf("report", "a/rank-0", "b/rank-1", status=2).stderr
    assert "a second time" in kerf("report", "a", "a/rank-0", status=2).stderr
    (kerf.cwd / "b/rank-1").rename(kerf.cwd / "a/rank-1")
    assert "a/rank-1 is from another job than a/rank-0" in kerf("report", "a", status=2).stderr


def test_a_running_job_keeps_its_folder(kerf):
    with kerf.start("record", "--", "sleep", "600", env=as_rank(0, 2)) as first:
        try:
            wait_until((kerf.cwd / "run.kerf/rank-0/manifest.json").exists)
            for env in as_rank(1, 2, "other"), {}:
                assert "another kerf is recording" in kerf("record", "--", "true", env=env,
                                                           status=125).stderr
        finally:
            stop(first)
    assert list_entries(kerf.cwd) == ["run.kerf"]


def test_the_users_files_are_never_removed(kerf):
    (kerf.cwd / "mine/rank-0").mkdir(parents=True)
    assert "not a recording" in kerf("record", "-o", "mine", "--", "true", env=as_rank(0, 2),
                                     status=125).stderr
    assert [path.name for path in (kerf.cwd / "mine").iterdir()] == ["rank-0"]

    record_ranks(kerf, [0], 1, job="a")
    (kerf.cwd / "run.kerf/rank-0/notes.txt").touch()
    record_ranks(kerf, [0], 1, job="b")
    assert "rank-0/notes.txt" in kerf("record", "--", "true", env=as_rank(0, 1, "c"),
                                      status=125).stderr
    assert (kerf.cwd / "run.kerf.old/rank-0/notes.txt").exists()


@pytest.mark.parametrize("env, entry", [
    ({"PMIX_RANK": "5", "PMIX_NAMESPACE": "x"}, "rank-5"),
    ({**as_rank(3, 4), "SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2"}, "rank-3"),
    ({**as_rank(3, 4), "KERF_NO_RANKS": "1"}, "ctf"),
    (as_rank("../x", 4), "ctf"),
])
def test_the_launchers_variables(kerf, env, entry):
    kerf("record", "-q", "--", "true", env=env)

    assert list_entries(kerf.cwd / "run.kerf")[0] == entry


@pytest.mark.parametrize("words", [["causal", "--", "true"], ["extract", "--", "true"],
                                   ["bench", "true"], ["tune", "x"], ["history", "run"]])
def test_commands_that_rerun_a_program_refuse(kerf, words):
    assert f"kerf {words[0]} cannot work across ranks" in kerf(*words, env=as_rank(1, 2),
                                                               status=2).stderr


def test_events_are_listed_for_one_rank_only(kerf):
    record_ranks(kerf, [0, 1], 2)

    assert "such as run.kerf/rank-0" in kerf("report", "--events", status=2).stderr


def test_many_ranks_need_few_descriptors(kerf):
    record_ranks(kerf, [0], 100)
    for rank in range(1, 100):
        shutil.copytree(kerf.cwd / "run.kerf/rank-0", kerf.cwd / f"run.kerf/rank-{rank}")
    summary = kerf.under("prlimit", "--nofile=16").json("report")["summary"]

    assert (summary["ranks"], summary["missing_ranks"], summary["slowest_rank"]) == (100, 0, None)
