// A slow transaction as a waterfall: a lane for each kind of step, with its stalls.
import { element, inBatches, key, span } from "../dom";
import { label, quantity } from "../format";
import { type Row, type Table, field } from "../profile";
import { type Ruler, lane, makeRuler } from "./bars";
import { type Chart, type Rows, figures } from "./chart";

const FIRST_LANES = 12;
/** Spans that are closer than this share of the width are drawn as one. */
const FINEST = 0.002;
const STALLS = [
  { column: "preempted_ns", tone: "second", word: "preempted" },
  { column: "blocked_ns", tone: "third", word: "blocked" },
  { column: "page_fault_ns", tone: "fourth", word: "page faults" },
];

type Stretch = [from: number, to: number];

function drawStretches(tone: string, stretches: Stretch[], ruler: Ruler): HTMLElement[] {
  const joined: Stretch[] = [];
  for (const [from, to] of stretches) {
    const last = joined.at(-1);
    if (last && ruler.place(from) - last[1] < FINEST) last[1] = ruler.place(to);
    else joined.push([ruler.place(from), ruler.place(to)]);
  }
  return joined.map(([from, to]) => span(`${tone} bar`, from, to));
}

function drawLane(table: Table, name: string, steps: Row[], ruler: Ruler): HTMLElement {
  const [at, after] = [field(table, "at_ns"), field(table, "after_ns")];
  const total = (stretches: Stretch[]) =>
    quantity(
      stretches.reduce((sum, [from, to]) => sum + to - from, 0),
      "ns",
    );
  const whole = steps.map((row): Stretch => [at.number(row) - after.number(row), at.number(row)]);
  const marks = [...ruler.lines(), ...drawStretches("first", whole, ruler)];
  const starts = whole.map(([from]) => from);
  let text = total(whole) + (steps.length > 1 ? ` in ${quantity(steps.length)} steps` : "");

  // The recording says how long a step was held up, and not when: stalls are drawn at its start.
  for (const { column, tone, word } of STALLS) {
    const stall = field(table, column);
    const held = steps.flatMap((row, i): Stretch[] => {
      const from = starts[i] ?? 0;
      return stall.number(row) > 0 ? [[from, (starts[i] = from + stall.number(row))]] : [];
    });
    marks.push(...drawStretches(tone, held, ruler));
    if (held.length) text += `, ${word} ${total(held)}`;
  }
  return lane(name, marks, text);
}

function draw(table: Table, rows: Rows): Node[] {
  const ruler = makeRuler(rows.map(field(table, "at_ns").number), "time since it began", "ns");
  const points = rows.map((row) => label(table, row, ["point"]));
  const lanes = new Map<string, Row[]>();
  rows.slice(1).forEach((row, i) => {
    const name = `${points[i]} → ${points[i + 1]}`;
    if (!lanes.get(name)?.push(row)) lanes.set(name, [row]);
  });
  const list = element("div", { role: "list" });
  const more = inBatches(list, [...lanes], FIRST_LANES, ([name, steps]) =>
    drawLane(table, name, steps, ruler),
  );
  const stalls = STALLS.filter(({ column }) => rows.some(field(table, column).get));
  const legend = key(
    ["first bars", "running"],
    ...stalls.map(({ tone, word }): [string, string] => [`${tone} bars`, word]),
  );
  return [
    ...(stalls.length ? [legend] : []),
    element("div", { class: "lanes" }, list, ruler.axis),
    more,
  ];
}

export function timelines(table: Table): Chart | undefined {
  const [txn, rank, at] = [field(table, "txn"), field(table, "rank"), field(table, "at_ns")];
  const identify = (row: Row) => JSON.stringify([txn.get(row), rank.get(row)]);
  const chart = figures(
    table,
    {
      by: ["txn", "rank"],
      isWide: true,
      first: 3,
      keeps: (row) => Number.isFinite(at.number(row)),
      caption: (first) =>
        `${label(table, first, ["txn"])}, number ${label(table, first, ["rank"])}`,
    },
    (rows) => draw(table, rows),
  );

  // A timeline with some steps missing would mislead, so a search finds whole transactions.
  function show(rows: Row[], words: string[]): void {
    const found = new Set(rows.map(identify));
    chart?.show(
      table.rows.filter((row) => found.has(identify(row))),
      words,
    );
  }

  return chart && { box: chart.box, show };
}
