"""Kerf, installed from a clone of a git URL, works with the checkout and its build gone."""

import re
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest

import harness
from harness import rows_by_name, run
from manual import type_in

# One worker runs them all, so that Kerf is built only once.
pytestmark = pytest.mark.xdist_group("install")

PREFIXES = {"deb": "extracted/usr", "cmake": "a prefix with spaces", "moved": "moved"}


def publish_work_tree(repository):
    """Commits the work tree's files, less those that git ignores, to a new repository."""
    listing = run(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"],
                  cwd=harness.ROOT).stdout
    for name in listing.split("\0"):
        if (harness.ROOT / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(harness.ROOT / name, repository / name)
    for command in (["init"], ["add", "."], ["commit", "--message=Snapshot"]):
        run(["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *command],
            cwd=repository, env={"GIT_CONFIG_GLOBAL": "/dev/null"})


@pytest.fixture(scope="module")
def installed(cache):
    """A directory that holds kerf.deb and each of PREFIXES."""
    top = cache.directory / "installed"
    top.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        origin, clone = Path(scratch, "origin"), Path(scratch, "a clone")
        publish_work_tree(origin)
        run(["git", "clone", origin.as_uri(), clone])
        run([clone / "dev", "package"], cwd="/", timeout=1200)
        [package] = clone.glob("build/kerf_*.deb")
        shutil.copy(package, top / "kerf.deb")
        for prefix in (PREFIXES["cmake"], "before moving"):
            run(["cmake", "--install", clone / "build/package", "--prefix", top / prefix])
    (top / "before moving").rename(top / PREFIXES["moved"])
    run(["dpkg-deb", "--extract", top / "kerf.deb", top / "extracted"])
    return top


@pytest.fixture(params=PREFIXES)
def prefix(request, installed):
    return installed / PREFIXES[request.param]


@pytest.fixture
def installed_kerf(prefix, user_kerf):
    return harness.Kerf(prefix / "bin/kerf", user_kerf.cwd, as_nobody=user_kerf.as_nobody)


def test_it_finds_its_own_runtime(installed_kerf, prefix):
    runtime = rows_by_name(installed_kerf.json("doctor"), "checks")["runtime"]
    assert runtime["available"]
    assert Path(runtime["detail"]).is_relative_to(prefix.resolve())


def test_it_records_and_reports(installed_kerf, build):
    program = build(harness.ROOT / "examples/sqlite_queries.c", "-O2", "-l:libsqlite3.a", "-lm")
    recorded = installed_kerf("record", "-o", "run.kerf", "--trace", "sqlite3_open", "--",
                              program, "0.01")
    assert recorded.stdout == run([program, "0.01"]).stdout
    calls = rows_by_name(installed_kerf.json("report", "run.kerf"), "calls")
    assert calls["sqlite3_open"]["calls"] == 1


BEFORE_README = r"""
    cc -O2 -g app.c -o app && cp app app-new && git init -q -b main . && kerf history init
    printf '[job counts]\ncommand = cat figures.csv\nresults = stdout\n' > kerf.ini
    printf 'name,metric,value\nparse,steps,10\n' > figures.csv
    git add kerf.ini figures.csv && git commit -qm One && git switch -qc branch
    sed -i s/10/20/ figures.csv && git commit -qam Two"""
AFTER_README = """
    kerf diff before.kerf before.kerf
    kerf cluster run.kerf
    kerf hybrid --runs 1 tuned.json -- ./app
    kerf extract --region parse --max-error 100 -- ./app
    kerf cc -O2 app.c -o loops
    kerf list loops 'loop_*'
    kerf history run
    kerf bisect main branch
    printf 'time,name\\n1,start\\n' > log.csv && kerf import log.csv -o log.kerf
    kerf doctor && kerf completion bash && kerf help"""


def test_the_package_runs_the_readme_and_each_other_command(installed, user_kerf):
    kerf = harness.Kerf(installed / PREFIXES["deb"] / "bin/kerf", user_kerf.cwd / "project",
                        as_nobody=user_kerf.as_nobody)
    user_kerf.run_program("mkdir", kerf.cwd)
    shutil.copy(harness.PROGRAMS / "manual_app.c", user_kerf.cwd)
    kerf.run_program("cp", "../manual_app.c", "app.c")
    readme = re.findall(r"^    (kerf .*)", (harness.ROOT / "README.md").read_text(), re.MULTILINE)
    lines = [*BEFORE_README.split("\n"), *readme, *AFTER_README.split("\n")]

    for line in lines:
        type_in(kerf, line.strip())
    assert set(re.findall(r"(?<!\.)kerf (\w+)", "\n".join(lines))) == set(
        re.findall(r"^  (\w+)  ", kerf("--help").stdout, re.MULTILINE))


def test_it_comes_with_its_manual_and_completion(installed_kerf, prefix):
    page = run(["man", "--manpath", prefix / "share/man", "kerf", "doctor"]).stdout
    assert "kerf doctor [OPTION...]" in page
    assert (prefix / "share/doc/kerf/docs/install.md").is_file()
    for shell, path in [("bash", "bash-completion/completions/kerf"),
                        ("zsh", "zsh/vendor-completions/_kerf")]:
        assert (prefix / "share" / path).read_text() == installed_kerf("completion", shell).stdout


def test_a_program_builds_against_its_ctf_library(prefix, workdir):
    [description] = prefix.glob("lib/**/pkgconfig/kerf-ctf.pc")
    libraries = description.parents[1]
    flags = run(["pkg-config", "--cflags", "--libs", "kerf-ctf"],
                env={"PKG_CONFIG_LIBDIR": str(description.parent)}).stdout
    run(["cc", harness.ROOT / "examples/hypervisor_log.c", *shlex.split(flags)], cwd=workdir)
    run(["./a.out", "trace"], cwd=workdir, env={"LD_LIBRARY_PATH": str(libraries)})
    assert len(run(["babeltrace2", workdir / "trace"]).stdout.splitlines()) == 32 * 11
    for name in ("libkerf-ctf.so.0", "libkerf-ctf.a", "cmake/kerf/kerf-config.cmake"):
        assert (libraries / name).is_file()


def test_the_package_depends_on_every_library_that_it_links(installed):
    field = run(["dpkg-deb", "--field", installed / "kerf.deb", "Depends"]).stdout
    depends = {entry.split()[0] for entry in re.split(r"[,|]", field)}
    dynamic = run(["readelf", "--dynamic", installed / "extracted/usr/bin/kerf"]).stdout
    libraries = re.findall(r"\(NEEDED\).*\[(.+)\]", dynamic)
    assert "libc.so.6" in libraries
    for library in libraries:
        owners = run(["dpkg-query", "--search", f"*/{library}"]).stdout
        assert depends & set(re.findall(r"^[^:]+", owners, re.MULTILINE)), library


def test_the_package_is_laid_out_as_debian_expects(installed):
    listing = run(["dpkg-deb", "--contents", installed / "kerf.deb"]).stdout
    entries = [line.split() for line in listing.splitlines()]
    assert {owner for _, owner, *_ in entries} == {"root/root"}
    assert {mode for mode, *_ in entries} <= {"drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--",
                                              "lrwxrwxrwx"}
    assert "./usr/share/man/man1/kerf.1.gz" in listing
    assert "ldconfig" in run(["dpkg-deb", "--info", installed / "kerf.deb", "triggers"]).stdout
