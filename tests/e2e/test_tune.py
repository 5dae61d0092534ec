"""kerf replay --compile, kerf tune and kerf cc: variants bind to the codelet, and are verified."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from codelets import capture
from harness import PROGRAMS, require_cpu_feature
from servers import wait_until

EXACT = "-O3 -ffp-contract=off"


@pytest.fixture
def sources(workdir):
    shutil.copytree(PROGRAMS / "tune", workdir, dirs_exist_ok=True)
    workdir.chmod(0o777)
    (workdir / "tmp").mkdir()
    (workdir / "tmp").chmod(0o777)
    return workdir


@pytest.fixture
def cut(user_kerf, sources):
    def cut(name, *flags, mode=None):
        user_kerf.run_program("gcc", "-O2", "-g", *flags, "kernels.c", "-lm", "-o", "app")
        capture(user_kerf, f"app:{name}", ["--call=3"], "./app", mode or name)

    return cut


def tune(kerf, variants, *options, status=0, path="call.codelet"):
    """Each variant is a compiler and its flags. Checks that nothing is left behind."""
    rows = "".join(f"{compiler},{flags}\n" for compiler, flags in variants)
    (kerf.cwd / "variants.csv").write_text("compiler,flags\n" + rows)
    before = set(kerf.cwd.rglob("*"))
    report = kerf.json("tune", "--variants=variants.csv", *options, path, status=status,
                       env={"TMPDIR": str(kerf.cwd / "tmp")})

    assert set(kerf.cwd.rglob("*")) == before
    return report


def get_reasons(report):
    return {(row["compiler"], row["flags"]): row["reason"] for row in report["tables"]["variants"]}


def assert_all_verify(kerf, variants, *options):
    assert get_reasons(tune(kerf, variants, *options)) == dict.fromkeys(variants)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("name", ["globals", "statics", "thread_locals", "pointers", "mathematics",
                                  "printing"])
def test_state_binds_to_the_captured_process(user_kerf, cut, sources, name):
    cut(name)
    (sources / "app").unlink()

    assert_all_verify(user_kerf, [("gcc", EXACT), ("clang", EXACT)])


@pytest.mark.parametrize("build", [["gcc", "-no-pie", "-fno-pie"], ["clang", "-O1"]])
def test_other_builds(user_kerf, sources, build):
    user_kerf.run_program(build[0], "-O2", "-g", *build[1:], "kernels.c", "-lm", "-o", "app")
    capture(user_kerf, "thread_locals", ["--call=3"], "./app", "thread_locals")

    assert_all_verify(user_kerf, [("gcc", EXACT), ("clang", EXACT)])


@pytest.mark.parametrize("name", ["globals", "statics", "thread_locals"])
def test_a_library(user_kerf, sources, name):
    user_kerf.run_program("gcc", "-O2", "-g", "-shared", "-fPIC", "kernels.c", "-lm", "-o",
                          "libkernels.so")
    user_kerf.run_program("gcc", "./libkernels.so", "-o", "app")
    capture(user_kerf, f"libkernels.so:{name}", ["--call=3"], "./app", name)

    assert_all_verify(user_kerf, [("gcc", EXACT), ("clang", EXACT)])


@pytest.mark.parametrize("build, name, variants", [
    (["g++", "templates.cc"], "Tally::add", [("g++", "-O3"), ("clang++", "-O2")]),
    (["gfortran", "-fno-inline", "solver.f90"], "relax",
     [("gfortran", EXACT), ("gfortran", "-O0")]),
    (["gcc", "hashing.c"], "XXH3_64bits", [("gcc", "-O0"), ("clang", "-O3 -march=native")])])
def test_languages_and_code_of_others(user_kerf, sources, build, name, variants):
    user_kerf.run_program(*build, "-O2", "-g", "-o", "app")
    (sources / "solver.mod").unlink(missing_ok=True)
    capture(user_kerf, name, ["--call=3"], "./app")

    assert_all_verify(user_kerf, variants)


@pytest.mark.parametrize("name, old, new, phrase", [
    ("statics", "is_ready = 1;", "is_ready = 1 + 0 * n;", None),
    ("statics", "is_ready = 1;", "is_ready = 1; bytes[77] += 1;", "in the page at"),
    ("statics", "is_ready = 1;", "is_ready = 1; integers[4095] = 1;", "page at"),
    ("statics", "+ is_ready)", "+ is_ready + 1)", "return registers"),
    ("statics", "bytes[LENGTH]", "bytes[2 * LENGTH]", "the variable bytes has 8192 bytes"),
    ("statics", "is_ready = 1;", "is_ready = ;", "does not compile: kernels.c:"),
    ("statics", "is_ready = 1;", "for (;;) ;", "timed out"),
    ("statics", "is_ready = 1;", "*(volatile int *)8 = 1;", "crashed"),
    ("statics", "is_ready = 1;", "void absent(void); absent();", "it needs absent"),
    ("statics", "statics", "renamed", "has no function statics"),
    ("globals", "{ 2, 3,", "{ 2, 4,", "differs"), ("pointers", "{ 2, 3,", "{ 2, 4,", "differs"),
    ("printing", "call %d", "coll %d", "other data")])
def test_edits(user_kerf, cut, sources, name, old, new, phrase):
    cut(name)
    edit(sources / "kernels.c", old, new)
    report = user_kerf.json("replay", "--compile=gcc -O2 kernels.c", "--repeat=2", "--timeout=0.4",
                            "call.codelet", status=1 if phrase else 0)

    for row in report["tables"]["variants"] + report["tables"]["replays"]:
        assert row["verified"] == (not phrase) == (row["median_ns"] is not None)
        assert not phrase or phrase in row["reason"]


@pytest.fixture
def cut_habit(user_kerf, sources):
    def cut_habit(name, build="gcc -O2", call=3):
        (sources / "other").mkdir()
        (sources / "other" / "habits.c").write_text(
            "static long state = 9; long neighbour(int n) { return state += 3 * n; }")
        user_kerf.run_program(*build.split(), "-g", "other/habits.c", "habits.c", "-o", "app")
        capture(user_kerf, f"app:{name}", [f"--call={call}"], "./app")

    return cut_habit


@pytest.mark.parametrize("name, build, call, variants", [
    ("second_counter", "gcc -O2", 3, [("clang", "-O2")]),
    ("second_counter", "clang -O2", 3, [("gcc", "-O2")]),
    ("second_counter", "gcc -O2 -flto", 3, [("gcc", "-O1")]),
    ("lazy_table", "clang -O2", 3, [("clang", "-O3")]),
    ("constants", "gcc -O0", 3, [("gcc", "-O2")]),
    ("arguments", "gcc -O2", 3, [("gcc", "-O0")]),
    ("interpret", "gcc -O2", 3, [("gcc", "-O0"), ("clang", "-O2")]),
    ("spell", "gcc -O2", 3, [("gcc", "-O0")]),
    ("greet", "gcc -O2", 1, [("gcc", "-fno-builtin")])])
def test_everyday_code_verifies(user_kerf, cut_habit, name, build, call, variants):
    cut_habit(name, build, call)

    assert_all_verify(user_kerf, variants)


@pytest.mark.parametrize("name, changes, phrase", [
    ("constants", {"gain = 3": "gain = 4"}, "gain starts with another value"),
    ("constants", {"unrelated = 1": "unrelated[2] = { 7 }"}, None),
    ("constants", {"long constants": "char constants"}, "returns another type"),
    ("first_counter", {"long total =": "static long count; long total = ++count +"}, None)])
def test_edits_of_declarations(user_kerf, cut_habit, sources, name, changes, phrase):
    cut_habit(name)
    for old, new in changes.items():
        edit(sources / "habits.c", old, new)
    row, = user_kerf.json("replay", "--compile=gcc -O2 habits.c", "--repeat=1", "call.codelet",
                          status=1 if phrase else 0)["tables"]["variants"]

    assert phrase in row["reason"] if phrase else row["verified"]


def test_a_static_that_is_never_written_is_folded_as_in_a_real_build(user_kerf, cut_habit, sources):
    cut_habit("constants")
    edit(sources / "habits.c", "only_written = n;", "void absent(void); if (!modulus) absent();")

    assert_all_verify(user_kerf, [("gcc", ""), ("clang", "")])


def test_an_edit_is_not_hidden_by_the_builds_fortran_modules(user_kerf, sources):
    (sources / "scale.f90").write_text(
        "module factors\ninteger, parameter :: factor = 3\nend module\n"
        "integer function scaled(n)\nuse factors\nscaled = n * factor\nend function\n"
        "integer scaled\nprint *, scaled(5), 'done'\nend\n")
    user_kerf.run_program("gfortran", "-g", "scale.f90", "-o", "app")
    capture(user_kerf, "scaled", [], "./app")
    assert_all_verify(user_kerf, [("gfortran", "-O1")])
    edit(sources / "scale.f90", "= 3", "= 4")

    assert "differs" in get_reasons(tune(user_kerf, [("gfortran", "")], status=1))["gfortran", ""]


def test_fast_math_needs_a_tolerance(user_kerf, cut):
    cut("sum")
    variants = [("gcc", "-O3 -ffast-math"), ("gcc", "-O1")]
    best, refused = tune(user_kerf, variants)["tables"]["variants"]
    assert (best["flags"], refused["verified"], refused["speedup_ratio"]) == ("-O1", False, None)
    tune(user_kerf, variants[:1], "--float-tolerance=1e-20", status=1)

    report = tune(user_kerf, variants, "--float-tolerance=1e-9")
    differences = {row["flags"]: row["float_difference"] for row in report["tables"]["variants"]}
    assert differences["-O1"] == 0 < differences["-O3 -ffast-math"] < 1e-9
    assert sum("needs the tolerance" in note for note in report["notes"]) == 1


def test_a_tolerance_does_not_excuse_integers(user_kerf, cut, sources):
    cut("globals")
    edit(sources / "kernels.c", "\treturn integers[n];\n}\n\nKERNEL static double statics",
         "\tintegers[4094]++;\n\treturn integers[n];\n}\n\nKERNEL static double statics")

    tune(user_kerf, [("gcc", "")], "--float-tolerance=0.1", status=1)


def test_a_clone_is_refused(user_kerf, cut):
    cut("scaled", mode="cloned")

    assert "scaled.constprop.0, a clone" in user_kerf("tune", "call.codelet", status=2).stderr


def test_rust_is_refused(user_kerf, build):
    capture(user_kerf, "total", [], build("codelet/languages.rs"))

    assert "it is in Rust" in user_kerf("tune", "call.codelet", status=2).stderr


def test_make_takes_the_rule_for_an_odd_file_name(user_kerf, sources):
    (sources / "kernels.c").rename(sources / "a b#$c.c")
    user_kerf.run_program("gcc", "-O0", "-g", "a b#$c.c", "-lm", "-o", "app")
    capture(user_kerf, "app:globals", ["--call=3"], "./app", "globals")
    user_kerf("tune", "--variant=-O2", "-o", "tuned.json", "call.codelet")
    tuned = json.loads((sources / "tuned.json").read_text())
    tuned["meta"]["winners"][0]["speedup_ratio"] = 2
    (sources / "fast.json").write_text(json.dumps(tuned))
    report = user_kerf.json("hybrid", "--runs=2", "fast.json", "--", "./app", "globals",
                            stdin=subprocess.DEVNULL)
    rule, = [note.split("Makefile: ")[1] for note in report["notes"] if "Makefile: " in note]
    (sources / "Makefile").write_text(rule + "\n")

    assert "cc -O2 " in user_kerf.run_program("make", "-n", "a b#$c.o").stdout


def test_the_search_skips_twins_and_ranks(user_kerf, cut):
    cut("globals")
    rows = user_kerf.json("tune", "call.codelet")["tables"]["variants"]
    ratios = [row["speedup_ratio"] for row in rows]

    assert {row["compiler"] for row in rows} == {"gcc", "clang"} and len(rows) > 20
    assert all(row["verified"] for row in rows) and ratios == sorted(ratios, reverse=True)
    assert [row["same_as"] for row in rows
            if (row["compiler"], row["flags"]) == ("gcc", "-O2")] == [
        "the command as it is"]


@pytest.mark.parametrize("form", ["command", "arguments"])
def test_the_command_comes_from_the_database(user_kerf, sources, form):
    (sources / "build").mkdir()
    edit(sources / "kernels.c", "#define LENGTH 4096", "")
    words = ["gcc", "-O2", "-g", "-DLENGTH=4096", "-MD", "-MF", "k.d", "-c", "../kernels.c", "-o",
             "k.o"]
    subprocess.run(words, cwd=sources / "build", check=True)
    user_kerf.run_program("gcc", "build/k.o", "-lm", "-o", "app")
    capture(user_kerf, "globals", [], "./app", "globals")
    assert "LENGTH" in get_reasons(tune(user_kerf, [("gcc", "")], status=1))["gcc", ""]

    entry = {"directory": str(sources / "build"), "file": "../kernels.c",
             form: words if form == "arguments" else " ".join(words)}
    (sources / "build" / "compile_commands.json").write_text("\ufeff" + json.dumps([entry]))
    assert_all_verify(user_kerf, [("gcc", "-O3")])
    assert_all_verify(user_kerf, [("gcc", "-O3")], "--build-dir=build")


@pytest.mark.parametrize("text", [
    b"flags\n-O1\n-O3 -g\n", b"\xef\xbb\xbfFlags;Compiler\r\n\r\n-O1;\r\n\"-O3 -g\";gcc\r\n;\r\n",
    "note\tFLAGS\nx\t'-O1\ny\t -O3 -g".encode("utf-16"),
    "flags,compiler\n\u00a0-O1,\n-O3\u00a0-g,gcc\u202f\n".encode()])
def test_variant_files_as_people_save_them(user_kerf, cut, sources, text):
    cut("sum")
    (sources / "list.csv").write_bytes(text)

    assert get_reasons(user_kerf.json("tune", "--variants=list.csv", "call.codelet")) == {
        ("gcc", "-O1"): None, ("gcc", "-O3 -g"): None}


@pytest.mark.parametrize("options, text, phrase", [
    (["--variants=list.csv"], "-O2\n", 'no column "flags"'),
    (["--variants=list.csv"], "flags\n#NAME?\n", "line 2 has a spreadsheet's error"),
    (["--variants=list.csv"], "flags\n", "has no variants"),
    (["--variants=list.csv"], "flags,compiler\n-Wl,-z,now,gcc\n", "line 2"),
    (["--variants=list.csv"], "flags\n" + "-O2\n" * 1001, "more than 1000"),
    (["--compile=gcc -O2"], "", "names no source file"), (["--compile=gcc gone.c"], "", "gone.c"),
    (["--compile=gcc 'a.c"], "", "quotes"), (["--build-dir=."], "", "compile_commands.json"),
    (["--float-tolerance=x"], "", "invalid --float-tolerance")])
def test_mistakes(user_kerf, cut, sources, options, text, phrase):
    cut("sum")
    (sources / "list.csv").write_text(text)

    assert phrase in user_kerf("tune", *options, "call.codelet", status=2).stderr


@pytest.mark.parametrize("is_edited", [False, True])
def test_it_resumes_unless_the_source_has_changed(user_kerf, cut, sources, is_edited):
    cut("sum")
    edit(sources / "kernels.c", "int main(", "#ifdef ROUND\nint late;\n#endif\nint main(")
    arguments = ["tune", *(f"--variant=-O2 -DROUND={n}" for n in range(12)), "call.codelet"]
    env = {"TMPDIR": str(sources / "tmp")}
    with user_kerf.start(*arguments, env=env) as process:
        wait_until(lambda: list(sources.glob("tmp/*/*.o")))
        os.killpg(process.pid, signal.SIGINT)
        assert "the same command resumes" in process.communicate(timeout=60)[0]
    if is_edited:
        edit(sources / "kernels.c", "int late;", "long late;")
    report = user_kerf.json(*arguments, env=env)

    assert ("resumed" in " ".join(report["notes"])) != is_edited
    assert not any(get_reasons(report).values())
    assert len(list(sources.glob("tmp/*"))) == is_edited


def test_an_extraction_and_its_hybrid(user_kerf, sources):
    command = ["./app", "globals", 40000]
    user_kerf.run_program("gcc", "-O1", "-g", "kernels.c", "-lm", "-o", "app")
    user_kerf("extract", "--max-error=100", "--region=globals", "--", *command,
              stdin=subprocess.DEVNULL)
    user_kerf("tune", "--variant=-O3", "-o", "tuned.json", "codelets")
    tuned = json.loads((sources / "tuned.json").read_text())
    winner, = tuned["meta"]["winners"]
    report = user_kerf.json("hybrid", "--runs=2", "tuned.json", "--", *command,
                            stdin=subprocess.DEVNULL)

    assert tuned["summary"]["predicted_gain_pct"] == pytest.approx(
        winner["coverage_pct"] * (1 - 1 / winner["speedup_ratio"]))
    assert report["summary"]["predicted_gain_pct"] == tuned["summary"]["predicted_gain_pct"]
    assert report["summary"]["pairs"] == 2 and report["summary"]["same_output"]
    low, measured, high = (report["summary"][f"{name}_pct"]
                           for name in ("low", "measured_gain", "high"))
    assert (100 - low) * (100 - high) == pytest.approx((100 - measured) ** 2, rel=0.01) or high > 99
    assert "kernels.o: CFLAGS += -O3" in " ".join(report["notes"])


@pytest.mark.parametrize("name, mode", [("statics", "statics"), ("thread_locals", "thread_locals"),
                                        ("mathematics", "mathematics"), ("scaled", "cloned")])
def test_a_hybrid_runs_the_variant_and_keeps_the_callers_registers(user_kerf, cut, sources, name,
                                                                   mode):
    def run_hybrid(status=0):
        return user_kerf.json("hybrid", "--runs=1", "tuned.json", "--", "./app", mode,
                              status=status,
                              stdin=subprocess.DEVNULL)["summary"]

    cut(name, "-fno-ipa-cp", "-fno-ipa-sra", mode=mode)
    user_kerf("tune", "--variant=-O3 -march=native -ffp-contract=off", "-o", "tuned.json",
              "call.codelet")
    summary = run_hybrid()
    assert summary["same_output"] and summary["predicted_gain_pct"] is not None

    text = (sources / "kernels.c").read_text()
    opening = text.index("{", text.index(f"double {name}(")) + 1
    (sources / "kernels.c").write_text(text[:opening] + "if (n == 4) exit(9);" + text[opening:])
    assert run_hybrid(status=1)["has_failed"]


@pytest.mark.parametrize("feature", ["avx2", "avx512f"])
def test_variables_that_a_variant_would_align_further(user_kerf, sources, feature):
    require_cpu_feature(feature)
    flags = f"{EXACT} -m{feature} -mprefer-vector-width=512"
    user_kerf.run_program("clang", "-O1", "-g", "crooked.c", "-o", "app")
    capture(user_kerf, "app:advance", ["--call=3"], "./app")

    assert_all_verify(user_kerf, [("gcc", flags), ("clang", flags)])
    user_kerf("tune", f"--variant={flags}", "--compile=gcc -g crooked.c", "-o", "tuned.json",
              "call.codelet")
    assert user_kerf.json("hybrid", "--runs=1", "tuned.json", "--", "./app")["summary"][
        "same_output"]


def test_a_failed_check_is_not_silent_when_the_result_goes_to_a_file(user_kerf, cut):
    cut("sum")
    for command in ["tune", "--variant=-O3 -ffast-math"], [
            "replay", "--compile=gcc -O3 -ffast-math kernels.c"]:
        result = user_kerf(*command, "-o", "why.json", "call.codelet", status=1)
        assert "a check failed; why.json says why" in result.stderr
    assert "failed" not in user_kerf("replay", "-o", "why.json", "call.codelet").stderr


def test_a_hybrid_needs_the_build_that_was_tuned(user_kerf, cut):
    cut("sum")
    user_kerf("tune", "--variant=-O3", "-o", "tuned.json", "call.codelet")
    user_kerf.run_program("gcc", "-O1", "kernels.c", "-lm", "-o", "app")
    result = user_kerf("hybrid", "tuned.json", "--", "./app", "sum", stdin=subprocess.DEVNULL,
                       status=2)

    assert "another build of app" in result.stderr


def test_loops_become_functions(user_kerf, sources):
    lines = (sources / "kernels.c").read_text().splitlines()
    loops = [f"loop_kernels_c_{number}" for number, line in enumerate(lines, 1)
             if line.startswith("\tfor (")]
    user_kerf("cc", "-O2", "-MD", "-c", "kernels.c")
    user_kerf("cc", "kernels.o", "-lm", "-o", "app")
    user_kerf("cc", "-O2", "templates.cc", "-o", "other")

    assert {row["name"]
            for row in user_kerf.json("list", "app", "loop_*")["tables"]["sites"]} == set(loops)
    assert (sources / "kernels.d").read_text().startswith("kernels.o: kernels.c")
    assert user_kerf.run_program("./other").stdout.endswith("done\n")
    capture(user_kerf, loops[0], ["--call=2"], "./app", "globals")
    assert not any(get_reasons(tune(user_kerf, [("", "-O3 -march=native"), ("", "-O1")])).values())
    assert "absent.c" in user_kerf("cc", "-c", "absent.c", status=1).stderr


def test_a_loop_tells_its_caller_which_exit_it_took(user_kerf, sources):
    text = (sources / "habits.c").read_text()
    line = text[:text.index("two exits")].count("\n") + 1
    user_kerf("cc", "-O2", "habits.c", "-o", "app")
    capture(user_kerf, f"loop_habits_c_{line}", [], "./app")
    user_kerf("tune", "--variant=-O3", "-o", "tuned.json", "call.codelet")

    def run_hybrid():
        return user_kerf.json("hybrid", "--runs=1", "tuned.json", "--", "./app",
                              stdin=subprocess.DEVNULL)

    assert run_hybrid()["summary"]["same_output"]
    edit(sources / "habits.c", "3000U +", "3001U +")
    assert run_hybrid()["headline"].endswith("but it prints something else")


def test_loops_of_functions_that_unwind_or_must_be_inlined(user_kerf, sources):
    (sources / "words.cc").write_text("""
        struct Guard { ~Guard(); }; void may_throw(int);
        __attribute__((always_inline)) inline void all(int n) {
            for (int i = 0; i < n; i++) may_throw(i); }
        void run(int n, int *out) { Guard guard;
            for (int i = 0; i < n; i++) out[i] += i;
            all(n); }""")
    user_kerf("cc", "-O2", "-shared", "-fPIC", "words.cc", "-o", "words.so")

    assert [row["name"] for row in user_kerf.json("list", "words.so", "loop_*")["tables"]["sites"]
            ] == ["loop_words_cc_6"]


def test_a_region_with_no_faster_variant_stays_as_it_is(user_kerf, sources):
    # The variant takes a long delay out of one kernel, and puts it into the other.
    for kernel, test in ("globals", "ifndef"), ("statics", "ifdef"):
        edit(sources / "kernels.c", f"double {kernel}(int n)\n{{",
             f"double {kernel}(int n)\n{{\n#{test} SWAP\n"
             "for (volatile int i = 0; i < 2000000; i++);\n#endif\n")
    user_kerf.run_program("gcc", "-O2", "-g", "kernels.c", "-lm", "-o", "app")
    for kernel in "globals", "statics":
        user_kerf("capture", kernel, "-o", f"{kernel}.codelet", "--", "./app", kernel, 1)
    # A pipe gives its variants only once.
    report = user_kerf.under("sh", "-c", 'printf "flags\\n-DSWAP\\n" | "$0" "$@"').json(
        "tune", "--variants=/dev/stdin", "globals.codelet", "statics.codelet")

    assert [winner["name"] for winner in report["meta"]["winners"]] == ["globals"]
    assert "statics stays as it is: no variant is faster" in report["notes"]
