"""libkerf-ctf as other projects get it, built with none of the command's dependencies."""

import os
import re
import shlex

import pytest

from harness import ANY_STATUS, ROOT, run
from test_install import publish_work_tree

pytestmark = pytest.mark.xdist_group("ctf_library")

# Makes every search for a library, header or package fail.
NOTHING_TO_FIND = ["-DCMAKE_FIND_ROOT_PATH=/nonexistent", "-DPKG_CONFIG_EXECUTABLE=/bin/false",
                   *(f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY"
                     for kind in ("LIBRARY", "INCLUDE", "PACKAGE"))]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def from_manual(language):
    manual = (ROOT / "docs/ctf-library.md").read_text()
    return re.search(rf"^```{language}\n(.*?)^```", manual, re.MULTILINE | re.DOTALL)[1]


def read(trace):
    return run(["babeltrace2", "--clock-seconds", "--no-delta", trace]).stdout


def needed(binary):
    return re.findall(r"\(NEEDED\).*\[(.+)\]", run(["readelf", "--dynamic", binary]).stdout)


def cmake(source, build, *options):
    run(["cmake", "-S", source, "-B", build, "-G", "Ninja", *options])
    run(["cmake", "--build", build], timeout=600)


@pytest.fixture(scope="module")
def prefix(cache):
    top = cache.directory / "ctf library"
    cmake(ROOT, top / "build", "-DKERF_BUILD_COMMAND=OFF", "-DCMAKE_INSTALL_LIBDIR=lib",
          *NOTHING_TO_FIND)
    run(["cmake", "--install", top / "build", "--prefix", top / "before moving"])
    return (top / "before moving").rename(cache.directory / "ctf-prefix")


@pytest.fixture(scope="module")
def flags(prefix):
    printed = run(["pkg-config", "--cflags", "--libs", "kerf-ctf"],
                  env={"PKG_CONFIG_LIBDIR": str(prefix / "lib/pkgconfig")}).stdout
    return [*shlex.split(printed), f"-Wl,-rpath,{prefix}/lib"]


def check_first_trace(program, workdir):
    run([program], cwd=workdir)
    assert read(workdir / "first") == from_manual("console").splitlines(True)[-1]


def test_the_first_trace_as_the_manual_runs_it(prefix, workdir):
    (workdir / "first.c").write_text(from_manual("c"))
    *commands, output = from_manual("console").splitlines(True)
    script = "".join(command.removeprefix("$ ") for command in commands)
    env = {"PKG_CONFIG_LIBDIR": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    for _ in range(2):
        assert run(["sh", "-ec", script], cwd=workdir, env=env).stdout == output
    assert "libkerf-ctf.so.0" in needed(workdir / "a.out")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_strict_c_and_static_linking(flags, workdir, compiler):
    (workdir / "first.c").write_text(from_manual("c"))
    run([compiler, "-std=c11", *STRICT, "-static", "first.c", *flags], cwd=workdir)
    check_first_trace(workdir / "a.out", workdir)


@pytest.mark.parametrize("compiler, standard", [("g++", "c++11"), ("clang++", "c++20")])
def test_cpp(flags, workdir, compiler, standard):
    (workdir / "second.cc").write_text(from_manual("cpp"))
    run([compiler, f"-std={standard}", *STRICT, "second.cc", *flags], cwd=workdir)
    run([workdir / "a.out"], cwd=workdir)
    assert read(workdir / "second") == (
        '[0.000000007] done: { name = "sort", status = -2, load = 0.5 }\n')


def build_project(workdir, lines, *options):
    (workdir / "first.c").write_text(from_manual("c"))
    (workdir / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(app C)\nadd_executable(app first.c)\n"
        + lines)
    cmake(workdir, workdir / "build", *options)
    check_first_trace(workdir / "build/app", workdir)
    return workdir / "build/app"


@pytest.mark.parametrize("target, shared", [("kerf::ctf", True), ("kerf::ctf_static", False)])
def test_find_package(prefix, workdir, target, shared):
    app = build_project(
        workdir, f"find_package(kerf 0.1 REQUIRED)\ntarget_link_libraries(app {target})\n",
        f"-DCMAKE_PREFIX_PATH={prefix}")
    assert ("libkerf-ctf.so.0" in needed(app)) == shared


@pytest.mark.parametrize("shared", [False, True])
def test_fetch_content(workdir, shared):
    origin = workdir / "origin"
    publish_work_tree(origin)
    run(["git", "branch", "--move", "main"], cwd=origin)
    app = build_project(workdir, from_manual("cmake"), f"-DKERF_URL={origin.as_uri()}",
                        f"-DBUILD_SHARED_LIBS={shared}", *NOTHING_TO_FIND)
    assert ("libkerf-ctf.so.0" in needed(app)) == shared
    objects = list(workdir.glob("build/_deps/kerf-build/**/*.o"))
    assert objects and all("/src/ctf/" in str(path) for path in objects)
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (workdir / "build/CMakeCache.txt").read_text()
    run(["cmake", "--install", workdir / "build", "--prefix", workdir / "installed"])
    assert not (workdir / "installed").exists()


def test_it_exports_its_header_and_needs_only_libc(prefix):
    library = prefix / "lib/libkerf-ctf.so.0"
    header = re.sub(r"/\*.*?\*/", "", (prefix / "include/kerf/ctf.h").read_text(), flags=re.DOTALL)
    symbols = run(["nm", "--dynamic", "--defined-only", "--just-symbols", library]).stdout.split()
    assert set(symbols) - {"KERF_CTF_0.1"} == {
        f"{name}@@KERF_CTF_0.1" for name in re.findall(r"\b(kerf_ctf_\w+)\(", header)}
    assert [name for name in needed(library) if not name.startswith("ld-")] == ["libc.so.6"]


def test_the_hypervisor_example(build, flags, workdir):
    run([build(ROOT / "examples/hypervisor_log.c", *STRICT, *flags), workdir / "trace"])
    names = ("wake enqueue pick switch_in vm_entry inject_irq tick vm_exit preempt switch_out "
             "sleep").split()
    expected = []
    for number in range(32):
        turn, guest = divmod(number, 8)
        label, priority = ("under", 0) if turn < 2 else ("over", -1)
        expected += [
            (f"1700000000.{100_000 * (11 * number + i + 1):09}", f"guest{guest}:{name}",
             f"{{ cpu_id = {(guest + turn % 2) % 4} }}, {{ slice = {number}, "
             f'priority = ( "{label}" : container = {priority} ) }}')
            for i, name in enumerate(names)]
    for reader in ("babeltrace2", "babeltrace"):
        output = run([reader, "--clock-seconds", workdir / "trace"]).stdout
        assert re.findall(r"^\[(\S+)\] .*(guest\S+): (.*)", output, re.MULTILINE) == expected
    assert len(os.listdir(workdir / "trace")) == 1 + 8 * 2


def test_memory_is_bounded_and_may_run_out(build, flags, workdir):
    output = run([build("ctf/memory.c", *flags), workdir / "trace"]).stdout.splitlines()
    early, later, after_a_big_event = map(int, output[0].split())
    assert early == later < 600_000
    assert after_a_big_event < 600_000
    assert output[1] == "out of memory"
    counted = run(["babeltrace2", workdir / "trace", "-c", "sink.utils.counter", "-p", "step=+0"])
    assert " 600001 Event messages" in counted.stdout


@pytest.mark.parametrize("sanitize", [False, True], ids=["plain", "tsan"])
def test_threads(build, flags, workdir, sanitize):
    if sanitize:
        flags = ["-fsanitize=thread", "-g", "-D_GNU_SOURCE", f"-I{ROOT}/include", f"-I{ROOT}/src",
                 *sorted(ROOT.glob("src/ctf/**/*.c"))]
    done = run([build("ctf/threads.c", "-pthread", *flags), workdir / "trace"],
               status=ANY_STATUS)
    if "FATAL: ThreadSanitizer" in done.stderr:
        pytest.skip(f"ThreadSanitizer cannot start here: {done.stderr}")
    assert (done.returncode, done.stderr) == (0, "")
    found = {}
    for name, n in re.findall(r"(\w+): { n = (\d+) }", read(workdir / "trace")):
        found.setdefault(name, []).append(int(n))
    assert found == {f"t{thread}_r{stream}": list(range(200))
                     for thread in range(4) for stream in range(10)}
