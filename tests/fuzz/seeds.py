"""Writes the seeds that Kerf itself has to make: seeds.py KERF SUBJECT TARGET DIR."""

import hashlib
import json
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

SEPARATOR = b"\n#PART\n"
PAGE_BYTES, DIGEST_SUM_BYTES = 4096, 20
MAX_ROWS = 9
KERF, SUBJECT = (str(Path(path).resolve()) for path in sys.argv[1:3])

RECORDINGS = {
    "trace": ["record", "--trace", "sum@arg1", "--trace", "serve", "--", SUBJECT, "6", "100"],
    "sample": ["record", "--sample", "--", SUBJECT, "8", "1000000"],
    "probes": ["record", "--probes", "--trace", "sum", "--", SUBJECT, "4", "100"],
    "usage": ["record", "--txn", "serve@arg1", "--rusage", "--", SUBJECT, "3", "100"],
    "digest": ["record", "--probes", "--keep-slower-than", "50us", "--", SUBJECT, "8", "20000"],
    "heap": ["record", "--heap=events", "--", SUBJECT, "4", "100"],
    "causal": ["causal", "--target", "sum", "--speedups", "0,50", "--budget", "1s", "--",
               SUBJECT, "100000000", "1000"],
}


def kerf(*words):
    return subprocess.run([KERF, *map(str, words)], check=True, stdout=subprocess.PIPE).stdout


def record(scratch):
    for name, (command, *words) in RECORDINGS.items():
        kerf(command, "-o", scratch / name, *words)
        yield name, scratch / name


def recording(scratch):
    for name, path in record(scratch):
        manifest = json.loads((path / "manifest.json").read_text())
        # As in a recording that is still being written, nothing vouches for the files' contents.
        manifest.update(symbols_size=0, symbols_sha1=hashlib.sha1().hexdigest())
        digest = path / "digest.bin"
        yield name, SEPARATOR.join([
            json.dumps(manifest, separators=",:").encode(),
            (path / "symbols/symbols.tsv").read_bytes(),
            digest.read_bytes()[:-DIGEST_SUM_BYTES] if digest.exists() else b"",
            *(stream.read_bytes() for stream in sorted(path.glob("ctf/stream-*")))])


def profile(scratch):
    def save(*words):
        saved = json.loads(kerf(*words, "--format=json"))
        saved["tables"] = {name: rows[:MAX_ROWS] for name, rows in saved["tables"].items() if rows}
        saved["schema"] = {name: saved["schema"][name] for name in saved["tables"]}
        return json.dumps(saved, separators=",:").encode()

    for name, path in record(scratch):
        yield name, save("report", path)
    yield "fit", save("fit", scratch / "trace")
    yield "diff", save("diff", scratch / "trace", scratch / "probes")
    yield "sizes", SEPARATOR.join([save("report", scratch / "trace", "--table", "sizes")] * 2)
    yield "bench", SEPARATOR.join(
        save("bench", "--runs", 3, "--param", "n=1,2,4", f"{SUBJECT} {{n}} {size}")
        for size in (10, 100000))


def codelet(scratch):
    def unpack(name):
        return subprocess.check_output(["zstd", "-dc", scratch / f"a.codelet/{name}.zst"])

    kerf("capture", "-o", scratch / "a.codelet", "serve", "--", SUBJECT, 2, 100)
    parts = [(scratch / "a.codelet" / name).read_bytes()
             for name in ("codelet.json", "expected.bin")]
    parts += [unpack("state"), unpack("log"), unpack("scope")[:2000]]
    parts += [b"." * (len(unpack(name)) // PAGE_BYTES) for name in ("pages", "spare")]
    yield "unpacked", SEPARATOR.join(parts)
    parts[2] = (scratch / "a.codelet/state.zst").read_bytes()
    yield "packed", SEPARATOR.join(parts)


def binary(scratch):
    for option in ("--keep-file-symbols", "--strip-debug", "--strip-all"):
        subprocess.run(["objcopy", option, SUBJECT, scratch / "copy"], check=True)
        yield option.strip("-"), (scratch / "copy").read_bytes()


def collector(_):
    """The steps are those of targets/collector.c, and the tags those of src/wire/ring.h."""
    collect, start, end, append, _, _, _, ask, heap, process, account, owners, cells = range(13)

    def step(action, data=b"", index=0, offset=0):
        return struct.pack("<BBHB", action, index, offset, len(data)) + data

    def slot(value, kind=0, number=0, sp=0):
        return struct.pack("<QII", value, sp, kind << 28 | number)

    stack = struct.pack("<4I2Q", 1, 1, 1, 0, 0x10700, 0x10600)
    with_argument = 1 << 26
    records = [slot(10, 11, 2, 64) + stack, slot(11, 12, 1, 64) + slot(4096) + slot(8),
               slot(12, 13, 0, 64) + slot(4096) + slot(8), slot(13, 5, 2) + stack,
               slot(14, 6, 1) + slot(0x10700), slot(15, 10, with_argument) + slot(5)]
    for hook in range(1, 13):
        time = 1000 * hook
        records += [slot(time, 1, hook, 900) + slot(time + 1, 7, hook | with_argument) + slot(7)
                    + slot(time + 2, 8, hook, 800) + slot(time + 500, 2, 0, 900)]
    records += [slot(20000, 9, with_argument) + slot(1) + slot(20001, 3) + slot(20002, 4) + slot(2)]
    events = step(start, offset=1) + b"".join(step(append, data) for data in records)
    sums = (step(heap, struct.pack("<3I", 1, 2, 0), offset=272)
            + step(process, struct.pack("<IIQ", 2, 1, 1)) + step(account, b"\1\0\0\0")
            + step(owners, b"\0\0\1\0") + step(cells, struct.pack("<2Q", 256, 8), offset=4096))
    requests = b"".join(step(ask, struct.pack("<II", kind, 1)) + step(collect) for kind in range(7))
    crowd = b"".join(step(start, index=ring) + step(append, slot(ring + 1, 1, 1), ring)
                     for ring in range(210))
    yield "events", events + step(collect) + step(end)
    yield "heap", sums + events + step(collect) + step(end) + step(collect)
    yield "requests", requests + events
    yield "crowd", crowd


def main(target, out):
    out.mkdir(parents=True, exist_ok=True)
    if (written := Path(__file__).parent / "seeds" / target).exists():
        shutil.copytree(written, out, dirs_exist_ok=True)
        return
    with tempfile.TemporaryDirectory() as scratch:
        for name, data in globals()[target](Path(scratch)):
            (out / name).write_bytes(data)


main(sys.argv[3], Path(sys.argv[4]))
