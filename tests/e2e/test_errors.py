"""Bad programs, sites, options and recordings each get a clear message."""

import json
import os
import random
import shutil
import subprocess

import pytest

import harness
from harness import ANY_STATUS, rows_by_name
from recordings import check_recording

FILES = ["manifest.json", "symbols/symbols.tsv", "ctf/stream-0"]


@pytest.fixture
def caller(build):
    return build("sample/caller.c")


@pytest.fixture
def static_caller(build):
    return build("sample/caller.c", "-O2", "-static")


@pytest.fixture(scope="module")
def intact(build, tmp_path_factory):
    kerf = harness.Kerf(harness.KERF, tmp_path_factory.mktemp("intact"))
    kerf("record", "--sample", "--trace=tick", "--", build("sample/caller.c"), "flood", 100000)
    check_recording(kerf)
    return kerf.cwd / "run.kerf"


@pytest.fixture
def recording(intact, workdir):
    return shutil.copytree(intact, workdir / "run.kerf")


def assert_error(result, *phrases):
    """The error names all the phrases and says what to do, and no result is printed."""
    error = result.stderr[result.stderr.index("kerf: error: "):]

    assert result.stdout in ("", "done\n")
    assert "CRITICAL" not in result.stderr
    for phrase in [*phrases, "\n  fix: "]:
        assert phrase in error


def write_script(path, text, mode=0o755):
    path.write_text(text)
    path.chmod(mode)


def largest_stream(recording):
    return max(recording.glob("ctf/stream-*"), key=lambda path: path.stat().st_size)


@pytest.mark.parametrize("program, status, phrase", [
    ("./absent", 127, "no such file"), ("absent", 127, "not found in PATH"),
    ("crlf", 127, "./crlf"), ("./plain", 126, "chmod +x"), ("/usr", 126, "directory"),
    ("./crlf", 127, "interpreter"), ("./garbage", 126, "format"), ("", 127, "cannot run")])
@pytest.mark.parametrize("source", ["--sample", "--trace=main"])
def test_program_that_cannot_start(user_kerf, workdir, source, program, status, phrase):
    write_script(workdir / "plain", "#!/bin/sh\n", 0o644)
    write_script(workdir / "crlf", "#!/bin/sh\r\n")
    write_script(workdir / "garbage", "\x7fELF\0\0\0\0")

    assert_error(user_kerf("record", source, "--", program, status=status), phrase)
    assert not (workdir / "run.kerf").exists()


def test_program_that_lacks_a_library(user_kerf, build, workdir):
    library = build("sample/plugin.c", "-shared", "-fPIC", "-DWORK=work", name="libgone.so")
    program = build("sample/caller.c", "-Wl,--no-as-needed", f"-L{library.parent}", "-lgone")
    result = user_kerf("record", "--trace=tick", "--", program, status=ANY_STATUS)

    assert result.returncode in (125, 127)
    assert "libgone.so" in result.stderr
    assert_error(result, "never started", "127")


def test_site_that_matches_nothing(user_kerf, caller):
    process = user_kerf.start("record", "--trace=tikc", "--trace=tick", "--", caller, "serve",
                              stdin=subprocess.PIPE)
    try:
        warning = process.stderr.readline() + process.stderr.readline()
        assert process.poll() is None
        process.stdin.write("5\n")
        process.stdin.close()
        error = process.stderr.read()
        assert process.wait(30) == 125
    finally:
        harness.stop(process)
    report = check_recording(user_kerf)

    assert "tikc matches no function so far" in warning and "tick" in warning
    assert "kerf: error: tikc matched no function" in error
    assert rows_by_name(report, "calls")["tick"]["calls"] == 5
    assert "tikc matched no function" in report["notes"]


@pytest.mark.parametrize("site, phrase", [
    ("zz*", "zz*"), ("libabsent.so:tick", "libabsent.so"), ("caller+0x1", "caller+0x1"),
    ("absent.c:3", "absent.c"), ("caller.c:9999", "caller.c"), ("probe:tick", "probe"),
    ("ticks", "inlined"), ("_start", "nothing that was asked for can be traced"),
    ("", "site"), ("tick@arg0", "@arg"), ("tick@arg1:f99", "f99"), ("tick@", "@")])
def test_site_that_cannot_be_traced(user_kerf, caller, site, phrase):
    assert_error(user_kerf("record", "--trace", site, "--", caller, "flood", 1, status=125), phrase)


def test_argument_that_the_function_lacks(user_kerf, caller):
    result = user_kerf("record", "-q", "--trace=spin@arg3", "--", caller, "mixed",
                       status=ANY_STATUS)

    assert "spin" in result.stderr and "argument" in result.stderr
    assert not check_recording(user_kerf)["tables"].get("sizes")


def test_function_that_is_never_called(user_kerf, caller):
    result = user_kerf("record", "--trace=spin", "--", caller, "flood", 1)

    assert "no traced function was called" in result.stderr
    check_recording(user_kerf)


def test_static_program(user_kerf, timer_kerf, static_caller):
    command = ["--", static_caller, "flood", 1]

    assert_error(user_kerf("record", "--trace=tick", *command, status=125), "statically linked")
    assert_error(timer_kerf("record", *command, status=125), "statically linked", "perf_event")


def test_static_program_behind_a_script(user_kerf, static_caller, workdir):
    write_script(workdir / "wrapper", f"#!/bin/sh\nexec {static_caller} flood 1\n")
    result = user_kerf("record", "--trace=tick", "--", "./wrapper", status=125)

    assert result.stdout == "done\n"
    assert_error(result, "statically linked")


def test_timers_cannot_follow_a_script_into_a_static_program(timer_kerf, static_caller):
    result = timer_kerf("record", "--", "sh", "-c", f"{static_caller} flood 1", status=ANY_STATUS)

    assert "statically linked" in result.stderr


@pytest.fixture
def setuid_program(user_kerf, workdir):
    """A program that does nothing, and is set-uid to an account that owns nothing."""
    if os.geteuid() != 0 or os.statvfs(workdir).f_flag & os.ST_NOSUID:
        pytest.skip("cannot make a program set-uid to another user")
    path = shutil.copy("/bin/true", workdir / "shielded")
    os.chown(path, 65533, 65533)
    path.chmod(0o4755)
    return path


@pytest.mark.parametrize("source", ["--trace=main", "--sample"])
def test_setuid_program(user_kerf, setuid_program, source):
    assert_error(user_kerf("record", source, "--", setuid_program, status=125), "set-uid")


def test_setuid_program_behind_a_script(user_kerf, setuid_program):
    command = ["--", "sh", "-c", f"{setuid_program}; echo done"]

    assert_error(user_kerf("record", "--trace=tick", *command, status=125), "set-uid")


def test_sampling_says_that_it_lost_a_setuid_child(perf_kerf, setuid_program):
    result = perf_kerf("record", "--", "sh", "-c", f"{setuid_program}; echo done")

    assert "set-uid" in result.stderr
    check_recording(perf_kerf)


@pytest.mark.parametrize("options, phrase", [
    (["--duration=0"], "--duration"), (["--buffer-size=0"], "--buffer-size"),
    (["--buffer-size=1000G"], "--buffer-size"), (["--sample=0"], "--sample"),
    (["--on-full=block"], "drop"), (["--delay=soon"], "--delay"),
    (["--all", "--limit=3"], "contradict"), (["-o", "/usr/run.kerf"], "Permission denied"),
    (["-o", ""], "-o"), (["-o", "."], "-o"), (["--table=nonsense"], "nonsense"),
    (["--format=csv", "--table=lines", "--table=stacks"], "one table")], ids=str)
def test_bad_option_stops_record_before_the_program_runs(user_kerf, workdir, options, phrase):
    (workdir / "mine").touch()
    result = user_kerf("record", *options, "--", "echo", "ran", status=125)

    assert result.stdout == ""
    assert phrase in result.stderr


def test_tiny_buffer_is_raised(user_kerf, caller):
    result = user_kerf("record", "--buffer-size=1", "--trace=tick", "--", caller, "flood", 10000)

    assert "the least that works" in result.stderr
    assert check_recording(user_kerf)["summary"]["calls"] == 10000


def test_too_little_address_space(user_kerf, caller):
    result = user_kerf.under("prlimit", "--as=300000000")(
        "record", "--trace=tick", "--buffer-size=256M", "--", caller, "flood", 1, status=125)

    assert_error(result, "ulimit -v")


@pytest.mark.parametrize("arguments, phrase", [
    (["absent"], "there is no recording absent"), (["."], "not a recording"),
    (["run.kerf/symbols"], "not a recording"), (["run.kerf", "absent"], "absent"),
    (["run.kerf/manifest.json"], "manifest.json"), (["/bin/true"], "/bin/true"),
    (["/dev/null"], "/dev/null"), (["--thread=absent"], "no thread"),
    (["--function=tikc"], "tikc"), (["--since=2", "--until=1"], "range is empty"),
    (["--table=nonsense"], "functions"), (["-o", "result.xyz"], "json"),
    (["run.kerf/manifest.json", "--since=1"], "cannot pool or filter")], ids=str)
def test_bad_report_request(kerf, recording, arguments, phrase):
    assert_error(kerf("report", *arguments, status=2), phrase)


@pytest.mark.parametrize("output", ["absent/result.json", "run.kerf", "run.kerf/manifest.json"])
def test_result_that_cannot_be_written(kerf, recording, output):
    assert output in kerf("report", "--format=json", "-o", output, status=2).stderr
    check_recording(kerf)


def test_stdout_that_cannot_be_written(kerf, recording):
    with open("/dev/full", "w") as full:
        assert "No space left" in kerf("report", stdout=full, status=2).stderr


def test_unreadable_recording(user_kerf, recording):
    for name in FILES:
        (recording / name).chmod(0)
        assert "Permission denied" in user_kerf("report", status=2).stderr
        assert "damaged" not in user_kerf("report", status=2).stderr
        (recording / name).chmod(0o644)


def replace_with_fifo(path):
    path.unlink()
    os.mkfifo(path)


DAMAGE = {
    "emptied": lambda path: path.write_bytes(b""),
    "halved": lambda path: os.truncate(path, path.stat().st_size // 2),
    "last byte cut": lambda path: os.truncate(path, path.stat().st_size - 2),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "removed": lambda path: path.unlink(),
    "a fifo": replace_with_fifo,
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", FILES)
def test_damaged_file_is_named(kerf, recording, name, damage):
    DAMAGE[damage](recording / name)

    assert_error(kerf("report", status=2, timeout=20), os.path.basename(name))


def test_damaged_ctf_metadata_is_not_passed_over(kerf, recording):
    (recording / "ctf" / "metadata").write_text("")
    result = kerf("report", status=ANY_STATUS)

    assert "metadata" in result.stdout + result.stderr


def test_stream_from_another_recording(kerf, recording, caller):
    kerf("record", "-o", "other", "--trace=tick", "--", caller, "flood", 200000)
    shutil.copy(largest_stream(kerf.cwd / "other"), largest_stream(recording))

    assert_error(kerf("report", status=2), "stream-")


def test_salvage(kerf, recording):
    DAMAGE["halved"](largest_stream(recording))
    report = kerf.json("report", "--salvage")

    assert_error(kerf("report", status=2), "cut short", "--salvage")
    assert 10000 < report["summary"]["calls"] < 60000
    assert any("skipped" in note for note in report["notes"])


def test_salvage_of_nothing_does_not_blame_the_program(kerf, recording):
    for stream in recording.glob("ctf/stream-*"):
        DAMAGE["emptied"](stream)
    result = kerf("report", "--salvage", status=ANY_STATUS)

    assert "no traced function was called" not in result.stdout


@pytest.mark.parametrize("name", FILES)
def test_seeded_mutations(kerf, recording, name):
    path = largest_stream(recording) if name.startswith("ctf") else recording / name
    original, chance = path.read_bytes(), random.Random(name)
    for _ in range(30):
        mutant = bytearray(original)
        reach = chance.choice([min(100, len(mutant)), len(mutant)])
        mutant[chance.randrange(reach)] ^= 1 << chance.randrange(8)
        path.write_bytes(mutant)
        result = kerf("report", "--format=json", status=ANY_STATUS, timeout=20)

        if result.returncode == 0 and name == "manifest.json":
            assert harness.parse_json(result.stdout)["summary"]["calls"] == 100000
        else:
            assert result.returncode == 2
            assert_error(result, "run.kerf")
        assert kerf("report", "--salvage", status=ANY_STATUS, timeout=20).returncode in (0, 2)


@pytest.mark.parametrize("value", [None, 0, -1, 2**63 - 1, 2**64 - 1, "text", [], [None], [-1]],
                         ids=repr)
def test_manifest_with_a_wrong_value(kerf, recording, value):
    path = recording / "manifest.json"
    manifest = json.loads(path.read_text())
    for key in manifest:
        path.write_text(json.dumps({**manifest, key: value}))
        result = kerf("report", "--format=json", status=ANY_STATUS, timeout=20)

        assert result.returncode in (0, 2) and "CRITICAL" not in result.stderr, key
        if result.returncode == 0:
            assert harness.parse_json(result.stdout)["summary"]["calls"] == 100000, key


def test_recording_of_another_version(kerf, recording):
    path = recording / "manifest.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "kerf_recording": 99}))

    assert_error(kerf("report", status=2), "version 99", "version 1")


@pytest.mark.parametrize("arguments, phrase", [
    (["./absent"], "absent"), (["./script"], "script"), (["/usr"], "/usr"),
    (["./caller", "tikc"], "tick"), (["./caller", "tick@arg0"], "@arg")], ids=str)
def test_bad_list_request(kerf, caller, workdir, arguments, phrase):
    shutil.copy(caller, workdir)
    write_script(workdir / "script", "#!/bin/sh\n")

    assert_error(kerf("list", *arguments, status=2), phrase)
