"""CTF traces packed by hand, and the checks that every import goes through."""

import json
import re
import struct

import harness
from recordings import assert_equal, check_recording

EPOCH_S = 1_700_000_000
EPOCH_NS = EPOCH_S * 10**9
MAGIC = 0xc1fc1fc1

PROLOGUE = """/* CTF 1.8 */
typealias integer {{ size = 8; align = 8; signed = false; }} := u8;
typealias integer {{ size = 32; align = 8; signed = false; }} := u32;
typealias integer {{ size = 32; align = 8; signed = true; }} := i32;
typealias integer {{ size = 64; align = 8; signed = false; }} := u64;
typealias integer {{ size = 64; align = 8; signed = false; base = 16; }} := address;
trace {{
    major = 1; minor = 8; byte_order = {order}; {uuid}
    packet.header := struct {{ u32 magic; u32 stream_id; u64 stream_instance_id; }};
}};
env {{ {env} }};
clock {{ name = ticks; {clock} }};
typealias integer {{ size = 64; align = 8; signed = false; map = clock.ticks.value; }} := time;
stream {{
    id = 0;
    packet.context := struct {{
        time timestamp_begin; time timestamp_end; u64 content_size; u64 packet_size;
        u64 events_discarded; u32 cpu_id;
    }};
    event.header := struct {{ u32 id; time timestamp; }};
    {context}
}};
"""


class Trace:
    """events maps each name to the TSDL of its class, or to that of its payload's members."""

    def __init__(self, path, events, *, order="le", context="", env='hostname = "bench";',
                 clock=f"freq = 1000000000; offset_s = {EPOCH_S}; absolute = true;",
                 uuid=None):
        self.path, self.names = path, list(events)
        self.prefix = {"le": "<", "be": ">"}[order]
        text = PROLOGUE.format(
            order=order, env=env, clock=clock, uuid=f'uuid = "{uuid}";' if uuid else "",
            context=f"event.context := struct {{ {context} }};" if context else "")
        for number, (name, body) in enumerate(events.items()):
            body = body if ":=" in body else f"fields := struct {{ {body} }};"
            text += f'event {{ name = "{name}"; id = {number}; stream_id = 0; {body} }};\n'
        path.mkdir(parents=True)
        (path / "metadata").write_text(text)

    def pack(self, layout, *values):
        """As struct.pack, with "z" for a string."""
        assert len(layout) == len(values)
        return b"".join(value.encode() + b"\0" if letter == "z"
                        else struct.pack(self.prefix + letter, value)
                        for letter, value in zip(layout, values))

    def add_packet(self, events, *, stream=0, cpu=None, discarded=0):
        """Each event is (time, name, layout, values...)."""
        body = b"".join(self.pack("IQ" + layout, self.names.index(name), time, *values)
                        for time, name, layout, *values in events)
        bits = 8 * (60 + len(body))
        times = [event[0] for event in events]
        with open(self.path / f"cpu{stream}", "ab") as file:
            file.write(self.pack("IIQQQQQQI", MAGIC, 0, stream, min(times), max(times), bits, bits,
                                 discarded, stream if cpu is None else cpu) + body)
        return self


def make_ticks(path, times=range(10, 110, 10), **options):
    """A trace whose events take turns on two streams, in packets of two."""
    trace = Trace(path, {"tick": "u32 n; string note;"}, **options)
    for stream in (0, 1):
        events = [(time, "tick", "Iz", n, f"note {n}") for n, time in enumerate(times)][stream::2]
        for start in range(0, len(events), 2):
            trace.add_packet(events[start:start + 2], stream=stream)
    return path


def print_events(*paths):
    """Babeltrace's lines for the events, less empty payloads, which an import leaves out."""
    printed = harness.run(["babeltrace2", "--clock-seconds", "--no-delta", "--fields=loglevel",
                           *paths])
    return [line.removesuffix(", { }") for line in printed.stdout.splitlines()]


def list_events(kerf, *arguments, **options):
    """The rows of kerf report --events, with their fields parsed."""
    rows = kerf.json("report", "--events", *arguments, **options)["tables"]["each_event"]
    return [{**row, "fields": json.loads(row["fields"])} for row in rows]


def count_events(report):
    return {row["name"]: row["count"] for row in report["tables"]["events"]}


def import_checked(kerf, *arguments, output="out.kerf"):
    """Imports, and returns the recording's report once both Babeltraces count its events."""
    imported = kerf.json("import", *arguments, "-o", output)
    report = check_recording(kerf, output)
    count = report["summary"]["events"]
    assert_equal(imported["summary"]["events"], count)
    assert_equal(sum(count_events(report).values()), count)
    old = harness.run(["babeltrace", "--names=scope", "--fields=loglevel", "--no-delta",
                       "--clock-seconds", kerf.cwd / output / "ctf"]).stdout
    assert_equal(len(re.findall(r"^.*(?:\}|: )$", old, re.MULTILINE)), count)
    return report


def import_unchanged(kerf, *paths):
    """As import_checked, and Babeltrace must print the same events for inputs and output."""
    report = import_checked(kerf, *paths)
    assert_equal(sorted(print_events(kerf.cwd / "out.kerf/ctf")), sorted(print_events(*paths)))
    return report


def assert_refused(kerf, arguments, *phrases, **options):
    """kerf import must fail with one message that has a fix, and leave nothing behind."""
    before = sorted(kerf.cwd.iterdir())
    result = kerf("import", *arguments, status=2, **options)
    assert re.fullmatch(r"kerf: error: .*\n(  cause: .*\n)?  fix: .*\n(  or: .*\n)?",
                        result.stderr), result.stderr
    assert all(phrase in result.stderr for phrase in phrases), result.stderr
    assert_equal((result.stdout, sorted(kerf.cwd.iterdir())), ("", before))
