"""What the tests of codelets share."""

import json
import struct

import harness
from harness import run

# System calls to refuse, by their numbers on x86-64, and with a first argument.
USERFAULTFD, SECCOMP, CLOSE_RANGE = "--and=323", "--and=317", "--and=436"
USER_DISPATCH, DEBUG_REGISTERS = "--and=157,59", "--and=101,6"
PAGE = 4096


def build_calls(build, *flags):
    return build("codelet/calls.c", "-O2", "-g", "-rdynamic", "-lm", *flags)


def refusing(kerf, build, *calls):
    """A Kerf without perf_event, and without those."""
    return kerf.under(build("without_perf_event.c"), *calls)


def capture(kerf, site, options, *command, status=0):
    """Checks that the program's output is as without Kerf, and returns the rows of the replays."""
    plain = kerf.run_program(*command).stdout
    (kerf.cwd / "log.txt").unlink(missing_ok=True)
    result = kerf("capture", site, "--format=json", *options, "--", *command, status=status)

    assert result.stdout == plain and plain.endswith("done\n")
    return harness.parse_json(result.stderr)["tables"]["replays"]


def replay(kerf, *options, path="call.codelet", status=0):
    row, = kerf.json("replay", "--repeat=2", *options, path, status=status)["tables"]["replays"]

    assert row["verified"] == (not status) == (row["reason"] is None)
    assert row["verified"] == (row["median_ns"] is not None)
    return row


def unpack(path):
    run(["zstd", "-qdf", path, "-o", path.with_suffix(".raw")])
    data = path.with_suffix(".raw").read_bytes()
    path.with_suffix(".raw").unlink()
    return bytearray(data)


def pack(path, data):
    path.with_suffix(".raw").write_bytes(data)
    run(["zstd", "-qf", "--rm", path.with_suffix(".raw"), "-o", path])


def read_state(codelet):
    """The registers, and the lists of pages and spare pages, by docs/codelet-format.md."""
    state, offset, lists = unpack(codelet / "state.zst"), 3056, []
    for item in "<QQII", "<QQII", "<QQ", "<QII", "<QII":
        count, = struct.unpack_from("<Q", state, offset)
        end = offset + 8 + count * struct.calcsize(item)
        lists.append(list(struct.iter_unpack(item, state[offset + 8:end])))
        offset = end
    assert offset == len(state)
    return struct.unpack_from("<17Q", state, 2688), lists[3], lists[4]


def replace_entry(codelet, code):
    """Writes over the first instructions of the captured function."""
    registers, pages, _ = read_state(codelet)
    held = [address for address, flags, _ in pages if flags & 1]
    start = held.index(registers[16] // PAGE * PAGE) * PAGE + registers[16] % PAGE
    contents = unpack(codelet / "pages.zst")
    contents[start:start + len(code)] = code
    pack(codelet / "pages.zst", contents)


def edit_manifest(codelet, **members):
    path = codelet / "codelet.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **members}))
