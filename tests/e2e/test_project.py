"""The checkout itself: which folder may include which, and how ./dev gets its packages."""

import collections
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import ROOT, run

# A folder includes only from itself and from lower floors.
FLOORS = [
    {"wire"},
    {"base", "stats", "ctf", "arch"},
    {"recording", "profile", "binary"},
    {"target", "timeline", "jobs"},
    {"record", "analysis", "codelet", "bench", "render"},
    {"exchange", "query"},
    {"causal", "extract", "tune"},
    {"advise", "history"},
    {"cli"},
]
FLOOR_OF = {folder: floor for floor, folders in enumerate(FLOORS) for folder in folders}

# Code that runs in other processes stands outside the floors.
GUESTS = {"runtime", "replayer", "launcher"}
GUESTS_MAY_INCLUDE = {"wire", "arch"}

# These, and every header that they reach, use the C library and nothing else.
LIBC_ONLY = GUESTS | {"ctf", "stats", "wire", "include"}
LIBC_HEADER = re.compile(
    r"(sys|linux|asm|gnu|netinet|arpa)/.*|std\w+\.h|(alloca|assert|byteswap|cpuid|ctype|dirent"
    r"|dlfcn|elf|endian|errno|fcntl|features|fenv|float|inttypes|limits|link|locale|malloc|math"
    r"|poll|pthread|sched|semaphore|setjmp|signal|spawn|strings?|threads|time|ucontext|uchar"
    r"|unistd|unwind|wchar|wordexp)\.h")

INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)
COMMENT_OR_STRING = re.compile(r'''/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\\n])*\'''',
                               re.DOTALL)
CPU_SPECIFIC = re.compile(r"\b(__x86_64__|__amd64__|__aarch64__|asm|__asm|__asm__"
                          r"|__builtin_ia32_\w+|__rdtscp?)\b(?!/)")


def folder_of(root, path):
    top, second, *_ = path.relative_to(root).parts
    return second if top == "src" else top


def includes_of(root, path):
    """Pairs of a name as written and the project's file that it means, or None."""
    for name in INCLUDE.findall(path.read_text()):
        places = [Path(os.path.normpath(directory / name))
                  for directory in (root / "src", root / "include", path.parent)]
        found = (place for place in places if place.is_file() and place != path)
        yield name, next(found, None)


def may_include(folder, other):
    if other in (folder, "include"):
        return True
    if folder in GUESTS:
        return other in GUESTS_MAY_INCLUDE
    return folder in FLOOR_OF and other in FLOOR_OF and FLOOR_OF[other] < FLOOR_OF[folder]


def foreign_headers(root, path, seen):
    """The headers of other libraries that a file reaches, through any number of Kerf's own."""
    seen.add(path)
    for name, target in includes_of(root, path):
        if not target and not LIBC_HEADER.fullmatch(name):
            yield name
        elif target and target not in seen:
            yield from foreign_headers(root, target, seen)


def check_file(root, path):
    folder = folder_of(root, path)
    if folder not in FLOOR_OF and folder not in LIBC_ONLY:
        yield "is on no floor"
        return
    for name, target in includes_of(root, path):
        if target and not may_include(folder, folder_of(root, target)):
            yield f"may not include {name}"
    if folder in LIBC_ONLY:
        for name in foreign_headers(root, path, set()):
            # Neither ends up in a user's program, and xxhash.h has nothing to link.
            if (folder, name.split("/")[0]) not in {("stats", "gsl"), ("replayer", "xxhash.h")}:
                yield f"reaches {name}, which is not libc's"
    # A public header has to stand alone, so it cannot leave its assembly to src/arch.
    if folder not in ("arch", "include"):
        code = COMMENT_OR_STRING.sub("", path.read_text())
        if path.suffix == ".S" or CPU_SPECIFIC.search(code):
            yield "has CPU-specific code"


def list_sources(root):
    return sorted([*root.glob("src/**/*.[chS]"), *root.glob("include/**/*.h")])


def find_violations(root):
    return [f"{path.relative_to(root)} {problem}"
            for path in list_sources(root) for problem in check_file(root, path)]


def test_no_two_headers_declare_one_function():
    """The linker would take either from the static libraries, and say nothing."""
    declared = collections.Counter(
        name for header in ROOT.glob("src/**/*.h")
        for name in set(re.findall(r"^\w[\w *]*?\b(kerf_\w+)\(", header.read_text(), re.MULTILINE)))

    assert declared["kerf_record"] == 1
    assert [name for name, count in declared.items() if count > 1] == []


def test_the_tree_keeps_its_rules():
    assert ROOT / "src/cli/main.c" in list_sources(ROOT)
    assert find_violations(ROOT) == []


@pytest.mark.parametrize("name, text, problem", [
    ("src/base/a.c", '#include "cli/table.h"', "may not include cli/table.h"),
    ("src/base/a.c", "#include <cli/table.h>", "may not include cli/table.h"),
    ("src/base/a.c", '#include "../cli/table.h"', "may not include ../cli/table.h"),
    ("src/base/a.c", '#include "arch/decode.h"', "may not include arch/decode.h"),
    ("src/cli/a.c", '#include "runtime/ring.h"', "may not include runtime/ring.h"),
    ("src/runtime/a.c", '#include "cli/table.h"', "may not include cli/table.h"),
    ("src/runtime/a.c", '#include "arch/decode.h"', "reaches glib.h, which is not libc's"),
    ("src/stats/a.c", "#include <glib.h>", "reaches glib.h, which is not libc's"),
    ("src/target/a.c", "#ifdef __x86_64__\n#endif", "has CPU-specific code"),
    ("src/runtime/a.c", '__asm__ volatile("pause");', "has CPU-specific code"),
    ("src/runtime/a.S", "ret", "has CPU-specific code"),
    ("src/misc/a.c", "", "is on no floor"),
])
def test_a_broken_rule_is_found(tmp_path, name, text, problem):
    files = {
        "src/cli/table.h": "/* No asm here. */",
        "src/cli/main.c": '#include "arch/decode.h"\n#include <asm/unistd.h>',
        "src/arch/decode.h": '#include <glib.h>\nasm("nop");',
        "src/runtime/ring.h": "#include <stdint.h>",
        name: text,
    }
    for path, content in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(content)
    assert find_violations(tmp_path) == [f"{name} {problem}"]


def require_packages(user_kerf, tools, status=0, wanted="old new"):
    """Asks for the packages "old" and "new" on a system that has only the given shell scripts."""
    for name in ("env", "grep"):
        (user_kerf.cwd / name).symlink_to(shutil.which(name))
    for name, script in tools.items():
        (user_kerf.cwd / name).write_text(f"#!/bin/sh\n{script}\n")
        (user_kerf.cwd / name).chmod(0o755)
    script = (ROOT / "scripts/packages.sh").read_text() + f"require_packages {wanted}"
    return user_kerf.run_program("/bin/bash", "-euc", script, status=status,
                                 env={"PATH": str(user_kerf.cwd)}).stderr


DEBIAN = {"dpkg-query": 'case "$*" in *old) echo installed;; *) echo not-installed;; esac',
          "apt-get": 'echo "apt-get $*"'}


def test_dev_installs_only_what_is_missing(user_kerf):
    log = require_packages(user_kerf, {**DEBIAN, "sudo": 'printf "sudo "; exec "$@"'})
    assert re.search(r"^sudo apt-get .* update\nsudo apt-get .* install .* new$", log, re.MULTILINE)
    assert " old" not in log


def test_dev_stops_only_the_daemons_that_it_installed(user_kerf):
    tools = {**DEBIAN, "dpkg-query": 'case "$*" in *munge) echo installed;; esac', "sudo": '"$@"',
             "invoke-rc.d": 'echo "service $*"', "update-rc.d": 'echo "service $*"'}
    log = require_packages(user_kerf, tools, wanted="munge slurmd new")
    assert re.findall("^service (.*)", log, re.MULTILINE) == ["--quiet slurmd stop",
                                                              "slurmd disable"]


def test_dev_leaves_apt_alone_when_nothing_is_missing(user_kerf):
    assert require_packages(user_kerf, {**DEBIAN, "dpkg-query": "echo installed"}) == ""


def test_dev_says_what_to_run_without_sudo(user_kerf):
    assert "as root, run: apt-get install new" in require_packages(user_kerf, DEBIAN, status=1)


def test_dev_names_the_packages_on_other_systems(user_kerf):
    assert require_packages(user_kerf, {}).endswith("Debian's: old new\n")


def test_dev_rejects_an_unknown_task():
    assert "Usage: ./dev TASK" in run([ROOT / "dev", "biuld"], cwd="/", status=2).stderr
