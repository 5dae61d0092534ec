"""The frame around the commands: help, man pages, completion, errors and kerf doctor."""

import errno
import os
import pty
import re
import select
import shutil
from pathlib import Path

import pytest

import harness
from harness import rows_by_name

OPTION = re.compile(r"^ +(?:-\w, )?(--[\w-]+)", re.MULTILINE)


def list_commands(kerf):
    section = kerf("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return re.findall(r"^  (\S+)", section, re.MULTILINE)


def list_options(kerf, command):
    return set(OPTION.findall(kerf(command, "--help").stdout))


def offered_words(kerf, *words):
    kind, *lines = kerf("__complete", "--", *words).stdout.splitlines()
    assert kind == "words"
    return [line.split("\t")[0] for line in lines]


def test_version(kerf):
    build_file = (harness.ROOT / "CMakeLists.txt").read_text()
    declared = re.search(r"project\(kerf VERSION (\S+)", build_file)
    assert kerf("--version").stdout == f"kerf {declared[1]}\n"


def test_every_way_to_ask_for_help_agrees(kerf):
    assert kerf().stdout == kerf("--help").stdout == kerf("-h").stdout == kerf("help").stdout
    assert {"diff", "doctor", "completion", "help"} <= set(list_commands(kerf))
    for command in list_commands(kerf):
        text = kerf("help", command).stdout
        assert text.startswith(f"Usage: kerf {command} ")
        assert text == kerf(command, "--help").stdout == kerf(command, "-h").stdout


def test_completion_offers_what_help_lists(kerf):
    assert offered_words(kerf, "") == offered_words(kerf, "help", "") == list_commands(kerf)
    assert {"--format", "--output"} <= list_options(kerf, "doctor")
    for command in list_commands(kerf):
        offered = offered_words(kerf, command, "--")
        assert sorted(offered) == sorted(list_options(kerf, command) | {"--help"})


def test_man_pages_hold_what_help_lists(kerf, workdir):
    def read_page(name):
        page = harness.run(["man", "--warnings=w", "-l", workdir / f"{name}.1"],
                           env={"MANWIDTH": "100", "LC_ALL": "C.UTF-8"})
        assert page.stderr == ""
        return page.stdout

    kerf("__manual", workdir)
    commands = list_commands(kerf)
    assert re.findall(r"kerf-(\w+)\(1\)", read_page("kerf")) == commands
    assert len(list(workdir.iterdir())) == len(commands) + 1
    for command in commands:
        page = read_page(f"kerf-{command}")
        help_text = kerf(command, "--help").stdout.replace("Usage:", "")
        headings = re.compile(r"^\w[\w ]*:$", re.MULTILINE)
        assert set(headings.sub("", help_text).split()) - set(page.split()) == set()


SHELLS = {
    "bash": (["bash", "--norc", "--noprofile", "-i"], "source <(kerf completion bash)"),
    "zsh": (["zsh", "-f", "-i"], "autoload compinit; compinit -u; source <(kerf completion zsh)"),
    "zsh-fpath": (["zsh", "-f", "-i"], "mkdir .z; kerf completion zsh >.z/_kerf; "
                  "fpath=($PWD/.z $fpath); autoload compinit; compinit -u"),
}


class Shell:
    """An interactive shell on a terminal of its own."""

    def __init__(self, argv, kerf):
        self.terminal, device = pty.openpty()
        environment = {"PATH": f"{kerf.path.parent}:/usr/bin:/bin", "HOME": str(kerf.cwd),
                       "TERM": "xterm", "INPUTRC": "/dev/null", "EDITOR": "", "VISUAL": ""}
        self.process = harness.start(["setsid", "--ctty", *argv], cwd=kerf.cwd, env=environment,
                                     stdin=device, stdout=device, stderr=device,
                                     start_new_session=False)
        os.close(device)

    def type(self, keys):
        """Types a command that prints <<TEXT>>, and returns TEXT."""
        os.write(self.terminal, keys.encode() + b"\n")
        screen = b""
        while not (printed := re.search(rb"<<([^%\n]*)>>", screen)):
            assert select.select([self.terminal], [], [], 30)[0], screen
            screen += os.read(self.terminal, 4096)
        return printed[1].decode()

    def complete(self, line):
        """The words of line after a press of Tab, joined by '|'."""
        go_to_start = "\x01"
        return self.type(f"{line}\t{go_to_start}words ")

    def close(self):
        harness.stop(self.process)
        os.close(self.terminal)


@pytest.fixture(params=SHELLS)
def shell(request, kerf):
    argv, setup = SHELLS[request.param]
    shell = Shell(argv, kerf)
    shell.type(f"""{setup}; words() {{ local IFS='|'; printf '<<%s>>\\n' "$*"; }}; words ready""")
    yield shell
    shell.close()


def test_tab_completes_in_a_real_shell(shell, workdir):
    (workdir / "two words.json").touch()
    (workdir / "symbols").mkdir()
    (workdir / "symbols.txt").touch()
    expected = {
        "kerf doc": "kerf|doctor",
        "kerf --vers": "kerf|--version",
        "kerf help compl": "kerf|help|completion",
        "kerf completion z": "kerf|completion|zsh",
        "kerf doctor --form": "kerf|doctor|--format",
        "kerf doctor --format js": "kerf|doctor|--format|json",
        "kerf doctor --format=js": "kerf|doctor|--format=json",
        "kerf doctor --table=a:b --format=csv --li": "kerf|doctor|--table=a:b|--format=csv|--limit",
        "kerf doctor -o tw": "kerf|doctor|-o|two words.json",
        "kerf doctor --output=tw": "kerf|doctor|--output=two words.json",
        "kerf doctor --limit tw": "kerf|doctor|--limit|tw",
    }
    assert {line: shell.complete(line) for line in expected} == expected


def test_tab_completes_the_program_to_record(shell, workdir):
    (workdir / "input.txt").touch()
    (workdir / "symbols").mkdir()
    (workdir / "symbols.txt").touch()
    expected = {
        "kerf record -- sha256su": "kerf|record|--|sha256sum",
        "kerf record sha256sum inp": "kerf|record|sha256sum|input.txt",
        "kerf record --debug-dir=sym": "kerf|record|--debug-dir=symbols",
        "kerf record -- ./app --form": "kerf|record|--|./app|--form",
        "kerf record --debug-dir sym": "kerf|record|--debug-dir|symbols",
    }
    assert {line: shell.complete(line).rstrip("/") for line in expected} == expected


@pytest.mark.parametrize("arguments, message", [
    (["docter"], 'unknown command "docter"\n  fix:   did you mean "kerf doctor"?'),
    (["help", "doc"], 'unknown command "doc"\n  fix:   did you mean "kerf doctor"?'),
    (["zzzz"], 'unknown command "zzzz"\n  fix:   kerf --help lists the commands'),
    (["doctor", "--fromat=csv"],
     "kerf doctor has no option --fromat\n  fix:   did you mean --format?"),
    (["doctor", "-z"], "kerf doctor has no option -z\n  fix:   kerf doctor --help lists them"),
    (["doctor", "--table"], "--table needs a value\n  fix:   --table NAME"),
    (["doctor", "--all=yes"], "--all takes no value"),
    (["doctor", "--limit", "0"], '--limit: "0" is not a whole number from 1 to 2147483647'),
    (["doctor", "--format", "xml"], '--format: "xml" is not a choice\n  fix:   use one of text, '),
    (["doctor", "-o", ""], "--output: the path is empty"),
    (["doctor", "--all", "--limit=3"], "--all and --limit contradict each other"),
    (["doctor", "now"], 'unexpected argument "now"\n  fix:   kerf doctor [OPTION...]'),
    (["completion"], "missing shell\n  fix:   kerf completion bash|zsh"),
    (["completion", "fish"], 'unknown shell "fish"\n  fix:   kerf completion bash|zsh'),
    ([b"\x1b[2J\xff\nzzzz"], r'unknown command "\x1b[2J\xff\nzzzz"'),
])
def test_a_wrong_command_line_is_explained(kerf, arguments, message):
    result = kerf(*arguments, status=2)
    assert result.stderr.startswith(f"kerf: error: {message}")
    assert result.stdout == ""


@pytest.mark.parametrize("arguments", [["--help"], ["doctor"]])
def test_a_result_that_cannot_be_written_is_an_error(kerf, arguments):
    with open("/dev/full", "w") as full:
        assert "No space left on device" in kerf(*arguments, stdout=full, status=2).stderr


def test_the_extension_picks_the_format_unless_one_is_given(kerf, workdir):
    assert kerf("doctor", "-o", "a.json").stdout == ""
    assert harness.parse_json((workdir / "a.json").read_text())["kind"] == "doctor"
    kerf("doctor", "-ob.json", "--format=csv")
    assert (workdir / "b.json").read_text().startswith("name,available,")
    assert "c.xyz" in kerf("doctor", "-o", "c.xyz", status=2).stderr
    assert sorted(path.name for path in workdir.iterdir()) == ["a.json", "b.json"]


def test_limit_cuts_text_but_not_json(kerf):
    rows = kerf.json("doctor", "--limit=1")["tables"]["checks"]
    assert rows[-1]["detail"] in kerf("doctor", "--all").stdout
    assert rows[-1]["detail"] not in kerf("doctor", "--limit=1").stdout


def run_checks(kerf, **options):
    return rows_by_name(kerf.json("doctor", **options), "checks")


def test_doctor_explains_all_that_is_missing(timer_kerf):
    profile = timer_kerf.json("doctor")
    checks = rows_by_name(profile, "checks")
    missing = [check for check in checks.values() if not check["available"]]
    assert {"perf_event", "pmu", "ptrace", "userfaultfd", "tsc", "shared_memory"} <= set(checks)
    assert profile["summary"]["missing"] == len(missing) == len(profile["notes"]) > 0
    for check, note in zip(missing, profile["notes"]):
        assert check["detail"] and check["without"] in note and (check["fix"] or "") in note


@pytest.mark.parametrize("answer", [errno.EPERM, errno.EACCES, errno.ENOSYS])
def test_doctor_recognises_seccomp_whatever_it_answers(user_kerf, build, answer):
    checks = run_checks(user_kerf.under(build("without_perf_event.c"), f"--errno={answer}"))
    assert not checks["perf_event"]["available"]
    assert checks["perf_event"]["detail"] == "a seccomp filter refuses perf_event_open"


def test_doctor_recognises_the_paranoid_level(perf_kerf):
    level = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    check = run_checks(perf_kerf)["perf_event_kernel"]
    assert check["available"] == (level <= 1)
    if level > 1:
        assert check["detail"] == f"kernel.perf_event_paranoid is {level}"
        assert check["fix"] == "sudo sysctl kernel.perf_event_paranoid=1"


def test_doctor_finds_the_limit_on_locked_memory(perf_kerf):
    if int(Path("/proc/sys/kernel/perf_event_mlock_kb").read_text()) > 2048:
        pytest.skip("this kernel lets everyone map the largest buffer")
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 0:
        pytest.skip("this kernel does not limit perf buffers")
    check = run_checks(perf_kerf.under("prlimit", "--memlock=0"))["locked_memory"]
    assert "2.00 MiB" not in check["detail"]


def test_doctor_follows_the_clock_source_and_kerf_clock(kerf):
    source = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource").read_text()
    assert run_checks(kerf, env={"KERF_CLOCK": ""})["tsc"]["available"] == (source == "tsc\n")
    check = run_checks(kerf, env={"KERF_CLOCK": "monotonic"})["tsc"]
    assert (check["available"], check["fix"]) == (False, "unset KERF_CLOCK")


def test_doctor_does_not_depend_on_sigchld(user_kerf):
    usual = run_checks(user_kerf)
    ignoring = run_checks(user_kerf.under("env", "--ignore-signal=CHLD"))
    for name in ("ptrace", "ptrace_attach"):
        assert ignoring[name] == usual[name]


def test_a_link_to_kerf_finds_the_runtime_and_a_lone_copy_does_not(kerf, workdir):
    (workdir / "bin").mkdir()
    link, copy = workdir / "bin" / "link", workdir / "bin" / "copy"
    link.symlink_to(kerf.path)
    shutil.copy(kerf.path, copy)
    assert Path(run_checks(harness.Kerf(link, workdir))["runtime"]["detail"]).is_file()
    assert not run_checks(harness.Kerf(copy, workdir))["runtime"]["available"]
