"""The HTML report, in Chromium: what each view shows, and what the keys and the mouse do."""

import json
import os
import pty
import random
import re
import time

import pytest

import browser as browsers
import harness
import queries

pytestmark = pytest.mark.xdist_group("browser")

HOSTILE = ["</script><img src=x onerror=alert(1)>", "=cmd()", "\x1b[31mred\u202e", "<!--<script>",
           "__proto__", "(a+*[b"]
SHOWN = [name.replace("\x1b", "\\x1b").replace("\u202e", "\\u202e") for name in HOSTILE]
COUNTING = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c LIMIT 2000)"
UNITS = {"ns": "ns", "bytes": "bytes", "pct": "%"}


@pytest.fixture(scope="module")
def browser():
    with browsers.launch() as launched:
        yield launched


@pytest.fixture
def show(kerf, browser):
    """Opens the page of a command."""
    def show(*arguments, **options):
        kerf(*arguments, "-o", "page.html", **options)
        browser.open(kerf.cwd / "page.html")
        return browser

    return show


@pytest.fixture
def show_table(kerf, show):
    """Opens a saved profile with one table, whose schema follows from its first row."""
    def show_table(name, heads, rows, *options, view="table", hints={}):
        heads = heads.split()
        types = [{str: "string", bool: "boolean"}.get(type(value), "number") for value in rows[0]]
        columns = [{"name": head, "type": kind, "unit": UNITS.get(head.split("_")[-1]),
                    **hints.get(head, {})} for head, kind in zip(heads, types)]
        key = [head for head, kind in zip(heads, types) if kind == "string"]
        (kerf.cwd / "saved.json").write_text(json.dumps({
            "kerf": 1, "kind": "saved", "headline": "the answer",
            "schema": {name: {"key": key, "view": view, "columns": columns}},
            "tables": {name: [dict(zip(heads, row)) for row in rows]}}))
        return show("report", "saved.json", *options)

    return show_table


def write_stacks(kerf, name, stacks):
    (kerf.cwd / name).write_text("".join(f"{stack} {count}\n" for stack, count in stacks.items()))
    return name


def within(table):
    return f'[data-table="{table}"]'


def read_points(page, table, count):
    """What the first plot says of its first points, as the arrow keys reach them."""
    page.on(f"{within(table)} .plot", "focus")
    readings = []
    for key in ["Home"] + ["ArrowRight"] * (count - 1):
        page.press(key)
        readings.append(page.texts(f"{within(table)} output")[0])
    return readings


def read_lanes(page, table):
    names, values = (page.texts(f"{within(table)} .{part}") for part in ("name", "value"))
    return list(zip(names, values))


def measure_frames(page, table="stacks"):
    """Each frame's width as a whole percentage, once the graph has come to rest."""
    page.wait(f"""[...document.querySelectorAll('{within(table)} g')].every((frame) =>
        frame.querySelector('rect').getAttribute('width') === frame.getAttribute('width'))""")
    return dict(page.evaluate(f"""[...document.querySelectorAll('{within(table)} g')]
        .map((frame) => [frame.getAttribute('name'), Math.round(100 *
            frame.querySelector('rect').getBBox().width / frame.ownerSVGElement.clientWidth)])"""))


def get_column(page, number):
    return page.texts(f"tbody td:nth-child({number})")


STACKS = {"main;parse;scan": 60, "main;parse": 10, "main;emit;scan_fast": 20, "main;emit": 10}


def test_a_flame_graph_zooms_and_searches(kerf, show):
    page = show("report", write_stacks(kerf, "cpu.folded", STACKS))
    whole = {"all": 100, "main": 100, "parse": 70, "scan": 60, "emit": 30, "scan_fast": 20}
    assert measure_frames(page) == whole

    page.on('g[name="emit"] rect', "click")
    assert measure_frames(page) == {"all": 100, "main": 100, "emit": 100, "scan_fast": 67}
    page.on("text=Zoom out", "click")
    assert measure_frames(page) == whole

    page.on(f"{within('stacks')} input", "fill", "SCAN")
    assert page.texts(".matches") == ["matches: 80.0%"]
    assert len(page.texts('rect[fill="var(--found)"]')) == 2


def test_a_flame_graph_by_keyboard(kerf, show):
    page = show("report", write_stacks(kerf, "cpu.folded", STACKS))
    page.press("/", "Tab", "Tab", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight")
    assert page.texts("output") == ["emit: 30 samples, 30.0%"]

    page.press("Enter")
    assert measure_frames(page)["emit"] == 100
    page.press("Escape")
    assert measure_frames(page)["emit"] == 30


def test_a_differential_flame_graph_shows_either_side(kerf, show):
    page = show("diff", write_stacks(kerf, "old.folded", {"main;parse": 50, "main;dropped": 50}),
                write_stacks(kerf, "new.folded", {"main;parse": 75, "main;added": 25}))
    assert measure_frames(page) == {"all": 100, "main": 100, "parse": 75, "added": 25}
    assert sorted(page.texts("g title")) == ["added: 0 → 25, new", "all: 100 → 100, 0.0%",
                                             "main: 100 → 100, 0.0%", "parse: 50 → 75, +50.0%"]
    assert "--more" in page.on('g[name="parse"] rect', "getAttribute", "fill")

    page.on("select", "selectOption", "old samples")
    assert measure_frames(page) == {"all": 100, "main": 100, "parse": 50, "dropped": 50}
    assert "--less" in page.on('g[name="dropped"] rect', "getAttribute", "fill")


def test_a_sampled_program(kerf, build, show):
    kerf("record", "-q", "--", build("sample/shapes.c"), "split")
    report, page = kerf.json("report"), show("report")
    line = report["tables"]["lines"][0]

    assert page.texts("h1") == [report["headline"]]
    assert page.texts("g title")[0] == f"all: {report['summary']['samples']:,} samples, 100.0%"
    assert read_lanes(page, "lines")[0][0] == f"shapes.c:{line['line']}  {line['function']}"
    assert sorted(page.evaluate("[...document.querySelectorAll('[data-table]')]"
                                ".map((part) => part.dataset.table)")) == sorted(
        name for name, rows in report["tables"].items() if rows)


def test_a_heap_profile(kerf, show):
    kerf("record", "-q", "--heap", "--", "sqlite3", ":memory:", "select 1")
    report, page = kerf.json("report"), show("report")
    sizes = report["tables"]["heap_sizes"]

    page.on("select", "selectOption", "allocations")
    assert page.texts("g title")[0] == (
        f"all: {report['summary']['allocations']:,} allocations, 100.0%")
    assert [text.split()[-1] for text in read_points(page, "heap_sizes", len(sizes))] == [
        f"{row['allocations']:,}" for row in sizes]
    assert "live" in read_points(page, "heap_over_time", 1)[0]


def test_transactions(kerf, build, show):
    program = build("probes/planted.c", f"-I{harness.ROOT}/include", "-O2", "-g")
    kerf("record", "-q", "--probes", "--on-full=wait", "--", program, "code", "2000")
    tables, page = kerf.json("report")["tables"], show("report")
    whole, = tables["transactions"]
    curve = {row["percentile"]: row["latency_ns"] for row in tables["percentiles"]}

    assert (curve[50], curve[99], max(curve)) == (whole["p50_ns"], whole["p99_ns"], 99.95)
    assert sum(row["count"] for row in tables["latency_over_time"]) == 2000
    assert max(row["max_ns"] for row in tables["latency_over_time"]) == whole["max_ns"]
    assert 1 < len(tables["latency_over_time"]) <= 128

    bins = read_points(page, "latency", len(tables["latency"]))
    assert sum(int(text.split()[-1].replace(",", "")) for text in bins) == 2000
    median, = page.texts(f"{within('transactions')} td:nth-child(4)")
    assert read_points(page, "percentiles", 4)[-1] == f"p50: latency {median}"
    assert [name for name, _ in read_lanes(page, "tail")] == [row["cause"]
                                                              for row in tables["tail"]]
    assert read_lanes(page, "routes")[0][0] == "{count:,} × {route}".format(**tables["routes"][0])
    assert len(page.texts(f"{within('timelines')} figure")) == 3


def test_points_with_their_model(kerf, show):
    (kerf.cwd / "sizes.csv").write_text(
        "size,time_ns\n" + "".join(f"{2**i},{3 * 2**i}\n" for i in range(12)))
    page = show("fit", "sizes.csv")

    assert re.fullmatch(r"size 4: measured 12 ns, fitted 12(\.0)? ns",
                        read_points(page, "points", 3)[-1])


@pytest.mark.parametrize("name, heads, rows, readings", [
    ("curves", "name speedup_pct gain_pct low_pct high_pct",
     [["f", 50, 20, 15, 24.5], ["f", 0, 0, 0, 0], ["g", 0, 0, 0, 0]],
     ["share of the target's time removed 0.0%: gain 0.0% (0.0% to 0.0%)",
      "share of the target's time removed 50.0%: gain 20.0% (15.0% to 24.5%)"]),
    ("coverage", "max_error_pct coverage_pct", [[5, 40], [15, 83]],
     ["tolerated error 5.0%: coverage 40.0%", "tolerated error 15.0%: coverage 83.0%"]),
    ("latency_over_time", "time_ns p50_ns p99_ns max_ns", [[2e9, 100, 5e3, 7e6]],
     ["time since the start 2.00 s: p50 100 ns, p99 5.00 µs, max 7.00 ms"]),
    ("heap_over_time", "time_ns live_bytes highest_bytes", [[5e6, 2048, 3 << 20]],
     ["time since the start 5.00 ms: live 2.00 KiB, highest since the last point 3.00 MiB"]),
    ("history", "commit job metric value change_point",
     [["a" * 40, "app", "m", 10, False], ["b" * 40, "app", "m", 12, True]],
     ["aaaaaaa: value 10", "bbbbbbb: value 12, change point 12"]),
    ("unheard_of", "n cost_ns", [[1, 5], [1, 6], [2, 0]],
     ["n 1: cost 5 ns", "n 1: cost 6 ns", "n 2: cost 0 ns"]),
])
def test_a_plot_reads_out_its_points(show_table, name, heads, rows, readings):
    page = show_table(name, heads, rows, view="curve")
    assert read_points(page, name, len(readings)) == readings


def test_a_plot_draws_where_its_values_are(show_table):
    page = show_table("steps", "from to count", [[0, 1, 40], [1, 2, 10], [2, 3, 20]],
                      view="histogram")
    heights = page.evaluate("""(() => {
        const [canvas, over] = ['canvas', '.u-over'].map((name) => document.querySelector(name));
        const copy = new OffscreenCanvas(canvas.width, canvas.height)
            .getContext('2d', { willReadFrequently: true });
        copy.drawImage(canvas, 0, 0);
        return [1, 3, 5].map((sixths) => copy
            .getImageData(over.offsetLeft + over.clientWidth * sixths / 6, 0, 1, canvas.height).data
            .filter((byte, i, all) => i % 4 === 2 && byte === 0xb2 && all[i - 2] === 0).length);
        })()""")
    assert [height / heights[0] for height in heights] == pytest.approx([1, 0.25, 0.5], abs=0.02)

    page.on(".u-over", "hover")
    assert page.texts("output") == ["1 to 2: count 10"]


@pytest.mark.parametrize("name, heads, rows, lanes", [
    ("variants", "name compiler flags speedup_ratio low_ratio high_ratio",
     [["f", "gcc", "-O3", 2.5, 2.25, 2.75], ["f", "gcc", "-Ofast", None, None, None]],
     [("gcc -O3", "2.50 (2.25 to 2.75)")]),
    ("targets", "name gain_pct low_pct high_pct", [["f", 20, -1, 30]],
     [("f", "20.0% (-1.0% to 30.0%)")]),
    ("call_clusters", "name min_ns max_ns calls", [["f", 1e3, 2e3, 90], ["f", 5e6, 5e6, 3]],
     [("1.00 µs to 2.00 µs", "90"), ("5.00 ms", "3")]),
    ("rank_times", "rank work_ns host", [[2, 5e6, "node7"]], [("2 on node7", "5.00 ms")]),
    ("timelines", "txn rank at_ns after_ns blocked_ns point",
     [["t", 1, 0, 0, 0, "a"], ["t", 1, 10, 10, 0, "b"], ["t", 1, 15, 5, 0, "a"],
      ["t", 1, 95, 80, 70, "b"]],
     [("a → b", "90 ns in 2 steps, blocked 70 ns"), ("b → a", "5 ns")]),
])
def test_rows_on_a_shared_axis(show_table, name, heads, rows, lanes):
    assert read_lanes(show_table(name, heads, rows), name) == lanes


def test_bars_are_as_long_as_their_values(show_table):
    page = show_table("tail", "cause excess_ns", [["a", 400], ["b", 100]])
    long, short = page.evaluate("[...document.querySelectorAll('.bar')].map((i) => i.offsetWidth)")
    assert long / short == pytest.approx(4, rel=0.02)


def test_counts_have_whole_ticks(show_table):
    assert show_table("clusters", "min max rows", [[4, 4, 1]]).texts(".tick") == ["0", "1"]


def test_a_table_sorts_searches_and_grows(show_table):
    rows = [[f"f{i}", i * 7 % 40 * 1000, 2**64 - 1 - i] for i in range(40)] + [["none", None, 0]]
    page = show_table("costs", "name cost_ns big", rows, hints={"big": {"type": "integer"}})
    assert get_column(page, 3)[0] == f"{2**64 - 1:,}"

    page.on("th >> text=cost", "click")
    assert get_column(page, 2)[:2] == ["39.0 µs", "38.0 µs"]
    page.press("Enter")
    assert page.on("[aria-sort]", "getAttribute", "aria-sort") == "ascending"
    page.on(".more", "click")
    costs = get_column(page, 2)
    assert (len(costs), costs[:2], costs[-1]) == (41, ["0 ns", "1.00 µs"], "–")

    page.on("input", "fill", "F3 1.0")
    assert sorted(get_column(page, 1)) == ["f3", "f33"]
    assert page.texts("summary") == ["2 of 41 rows"]


TEMPLATE = "std::_Executor<std::iterator<char const*, std::string<char> >, std::allocator<int> >"


def test_long_names_keep_what_tells_them_apart(kerf, show, show_table):
    names = {f"{TEMPLATE}::dfs": "std::_Executor<…>::dfs",
             f"{TEMPLATE}::operator<": "std::_Executor<…>::operator<",
             f"<{TEMPLATE} as Drop>::drop": "<std::_Executor<…> as Drop>::drop",
             "parsec-2.1/pkgs/apps/ferret/obj/amd64-linux.llvm/src/ferret.c:357": "…/ferret.c:357",
             "std::vector<int>::size": "std::vector<int>::size"}
    page = show_table("tail", "cause excess_ns", [[name, 1] for name in names])
    assert get_column(page, 1) == page.texts(".name") == list(names.values())
    page.on(".widen", "click")
    assert get_column(page, 1) == list(names)

    page = show("report", write_stacks(kerf, "in.folded", dict.fromkeys(names, 1)))
    assert set(measure_frames(page)) == {"all", *names.values()}
    page.on("input", "fill", "allocator")
    assert page.texts(".matches") == ["matches: 60.0%"]


def test_a_query_shows_and_sorts_values_of_any_type(kerf, show):
    sql = (f"{COUNTING}\n"
           "SELECT n * 1000 AS n, iif(n % 2, 'x' || n, n + 0.5) AS mixed, 1 << 60 AS big FROM c")
    page = show("query", write_stacks(kerf, "in.folded", {"f": 1}), sql)
    assert page.texts(".sql") == [sql]
    assert [get_column(page, n)[:2] for n in (1, 2, 3)] == [
        ["1000", "2000"], ["x1", "2.500"], [str(1 << 60)] * 2]

    page.on("th.integer >> text=n", "click")
    assert get_column(page, 1)[0] == "2000000"
    page.on("th >> text=mixed", "click")
    assert get_column(page, 2)[:2] == ["2.500", "4.500"]
    page.press("Enter")
    assert get_column(page, 2)[:2] == ["x1999", "x1997"]


def test_a_plot_zooms_by_keyboard_and_its_ticks_differ(show_table):
    page = show_table("late", "time_ns n", [[50e9 + i * 1e6, i] for i in range(5)], view="curve")
    page.evaluate("""window.drawn = [];
        CanvasRenderingContext2D.prototype.fillText = (text) => drawn.push(text); 0""")

    def read_ticks(*keys):
        page.evaluate("drawn.length = 0")
        page.press(*keys)
        page.wait("drawn.length")
        return page.evaluate("drawn.filter((text) => text.endsWith(' s'))")

    page.on(".plot", "focus")
    near, whole = read_ticks("Home", "Enter"), read_ticks("Escape")
    assert len(set(near)) == len(near) > 1 and near[0] == whole[0] == "50 s"
    assert whole[-1] == "50.004 s" not in near


def test_a_narrow_window_cuts_nothing_off(browser, show_table):
    browser.call(["setViewportSize", {"width": 380, "height": 900}])
    try:
        page = show_table("timings", "name wall_ns low_ns high_ns",
                          [["./server --threads 4", 224e5, 211e5, 242e5]])
        assert page.evaluate("""[...document.querySelectorAll('html, .name, .value')]
            .every((box) => box.scrollWidth <= box.clientWidth)""")
        edges = page.evaluate("""[...document.querySelectorAll('.tick span')]
            .map((tick) => tick.getBoundingClientRect()).flatMap((at) => [at.left, at.right])""")
        assert edges and edges == sorted(edges)
        assert not page.texts("#about")
    finally:
        browser.call(["setViewportSize", {"width": 1280, "height": 900}])


def test_notes_that_a_stream_finds_are_on_the_page(kerf, build, show):
    stream = queries.record(kerf, build, "probes") / "ctf/stream-0"
    os.truncate(stream, stream.stat().st_size - 8)
    words = ["query", "--salvage",
             COUNTING + " SELECT n FROM c UNION ALL SELECT name FROM each_call"]
    notes = kerf.json(*words)["notes"]

    assert notes and show(*words).texts(".notes li") == notes


def test_the_theme_follows_the_system_and_its_button(show_table):
    page = show_table("coverage", "max_error_pct coverage_pct", [[5, 40], [15, 83]])
    look = ("[getComputedStyle(document.body).backgroundColor, "
            "document.querySelector('canvas').toDataURL()]")
    light = page.evaluate(look)

    page.on("#theme", "click")
    assert all(one != other for one, other in zip(light, page.evaluate(look)))
    page.on("#theme", "click")
    assert page.evaluate(look)[0] == light[0]
    page.call(["emulateMedia", {"colorScheme": "dark"}])
    page.wait("document.documentElement.dataset.theme === 'dark'")
    page.call(["emulateMedia", {"colorScheme": "light"}])


def test_names_stay_text_everywhere(kerf, show):
    tables = {"stacks": ("flame", "stack"), "tail": ("table", "cause"),
              **{name: ("curve", name) for name in HOSTILE}}
    profile = {
        "kerf": 1, "kind": HOSTILE[0], "headline": " ".join(HOSTILE), "subtitle": HOSTILE[0],
        "next": HOSTILE[0], "notes": HOSTILE, "meta": {HOSTILE[0]: HOSTILE},
        "summary": {name: name for name in HOSTILE},
        "schema": {table: {"view": view, "key": [text], "columns": [
            {"name": text, "type": "string"},
            {"name": "excess_ns", "type": "number", "additive": True, "heading": HOSTILE[0]},
            {"name": "y", "type": "number", "unit": table}]}
            for table, (view, text) in tables.items()},
        "tables": {table: [{text: name, "excess_ns": 1, "y": 2} for name in HOSTILE]
                   for table, (_, text) in tables.items()}}
    (kerf.cwd / "saved.json").write_text(json.dumps(profile))
    page = show("report", "saved.json")

    assert page.texts("h1") == [" ".join(SHOWN)] and page.texts(".notes li") == SHOWN
    assert sorted(measure_frames(page)) == sorted(["all", *SHOWN])
    assert [name for name, _ in read_lanes(page, "tail")] == SHOWN
    assert page.texts(f"{within('__proto__')} figcaption") == SHOWN
    assert page.evaluate("[document.images.length, document.scripts.length]") == [0, 3]
    page.on(f"{within('stacks')} input", "fill", "(a+*[")
    assert page.texts(".matches") == ["matches: 16.7%"]

    assert "\x1b" not in kerf("report", "saved.json").stdout
    assert "\n'=cmd()," in kerf("report", "saved.json", "--format=csv").stdout


def test_a_large_profile_is_cut_and_keeps_its_totals(kerf, show):
    pick = random.Random(1).choices
    names = [f"space::Class<std::vector<int>, {i}>::method" for i in range(3000)]
    stacks = {";".join(["main", *pick(names, k=12)]): 1 for _ in range(9000)}
    stacks["main;" + "deep;" * 999 + "end"] = 1000
    page = show("report", write_stacks(kerf, "big.folded", stacks))

    assert (kerf.cwd / "page.html").stat().st_size < 5e6
    assert page.texts("g title")[:2] == [f"{name}: 10,000 samples, 100.0%"
                                         for name in ("all", "main")]
    assert re.search(r"the first [\d,]+ rows of 9,001", page.texts(f"{within('stacks')} .under")[0])
    assert len(kerf("report", "big.folded", "--format=html", "--all").stdout) > 5e6


def test_a_long_series_is_thinned_over_its_whole_span(show_table):
    page = show_table("ramp", "at value", [[i, i] for i in range(1000)], "--limit=100",
                      view="series")
    page.on(".plot", "press", "End")

    assert page.texts("output") == ["at 990: value 990"]
    assert "one row in 11 of 1,000" in page.texts(".under")[0]


def test_streamed_rows_stop_at_the_limit(kerf, show):
    (kerf.cwd / "log.csv").write_text("time,name\n" + "".join(f"{i},e\n" for i in range(1000)))
    page = show("report", "log.csv", "--events", "--limit=300")

    assert "holds the first 300 rows;" in page.texts(".under")[0]


def test_open_starts_the_browser_on_the_page(user_kerf):
    script = user_kerf.cwd / "browser"
    script.write_text('#!/bin/sh\ncp "$1" copy && mv copy opened\n')
    script.chmod(0o755)
    result = user_kerf("doctor", "--open", env={"BROWSER": str(script)})
    deadline = time.monotonic() + 60
    while not (user_kerf.cwd / "opened").exists() and time.monotonic() < deadline:
        time.sleep(0.01)

    assert result.stdout == "" and "kerf-report.html" in result.stderr
    assert (user_kerf.cwd / "opened").read_text().startswith("<!DOCTYPE html>")
    assert "set BROWSER" in user_kerf("doctor", "--open", env={"BROWSER": "./missing"}).stderr
    assert "needs an HTML file" in user_kerf("doctor", "--open", "-o", "a.csv", status=2).stderr


def test_a_terminal_gets_a_file(kerf):
    ours, theirs = pty.openpty()
    assert "kerf-report.html" in kerf("doctor", "--format=html", stdout=theirs).stderr
    assert (kerf.cwd / "kerf-report.html").exists()
    os.close(ours)
    os.close(theirs)
