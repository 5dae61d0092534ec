// Named rows on one shared axis: as bars, or as estimates with their intervals.
import { type Child, element, inBatches, key, span } from "../dom";
import { cell, heading, label, tick } from "../format";
import { type Row, type Table, extent, field } from "../profile";
import { shorten } from "../shorten";
import { type Chart, type Rows, figures } from "./chart";
import { WIDEST_LINEAR, logTicks, reinIn, roundTicks } from "./ticks";

const FIRST_BARS = 12;

export interface Bars {
  by?: string[];
  name: string[] | ((row: Row) => string);
  separator?: string;
  value: string;
  axis?: string;
  /** With these columns, the value is a dot on a line between them. */
  range?: [low: string, high: string, meaning?: string];
  /** A second column, drawn as a mark across the bar. */
  beside?: string;
  /** Where nothing has changed; 0 if left out. With null, values are dots. */
  origin?: number | null;
}

export interface Ruler {
  place(number: number): number;
  /** The grid lines behind a row. */
  lines(): HTMLElement[];
  axis: HTMLElement;
}

type Scale = [place: (number: number) => number, ticks: number[]];

function scaleLinearly(numbers: number[], unit: string | undefined, origin: number): Scale {
  const [least, most] = extent([...numbers, origin]);
  const margin = (most - least || 1) * 0.03;
  const [low, high] = [least === 0 && !origin ? 0 : least - margin, most + margin];
  const isCount = !unit && !origin && numbers.filter(Number.isFinite).every(Number.isInteger);
  const ticks = roundTicks(low, high, 6, unit).filter((at) => !isCount || Number.isInteger(at));
  return [(number) => (number - low) / (high - low), ticks];
}

function scaleByRatio(numbers: number[], unit?: string): Scale {
  const [least, most] = extent(numbers);
  const [low, high] = [least / 1.5, most * 1.5];
  return [(number) => Math.log(number / low) / Math.log(high / low), logTicks(low, high, 6, unit)];
}

/** Without an origin, numbers that lie far apart get a logarithmic axis. */
export function makeRuler(
  numbers: number[],
  text: string,
  unit?: string,
  origin: number | null = 0,
): Ruler {
  const [least, most] = extent(numbers);
  const isLog = origin === null && least > 0 && most / least > WIDEST_LINEAR;
  const [place, ticks] = isLog
    ? scaleByRatio(numbers, unit)
    : scaleLinearly(numbers, unit, origin ?? 0);
  const labels = ticks.map((at) => {
    const made = span("tick", place(at), place(at));
    made.append(element("span", {}, tick(at, unit)));
    return made;
  });
  return {
    place,
    lines: () => [
      ...ticks.map((at) => span("rule", place(at), place(at))),
      ...(origin === null ? [] : [span("rule origin", place(origin), place(origin))]),
    ],
    axis: element(
      "div",
      { class: "lane axis", "aria-hidden": "true" },
      element("span"),
      element(
        "span",
        { class: "track" },
        ...labels,
        element("b", {}, isLog ? `${text} (log scale)` : text),
      ),
    ),
  };
}

export function lane(name: string, marks: Child[], text: string): HTMLElement {
  return element(
    "div",
    { class: "lane", role: "listitem" },
    element("span", { class: "name", title: name }, shorten(name)),
    element("span", { class: "track" }, ...marks),
    element("span", { class: "value", title: text }, text),
  );
}

function drawBars(table: Table, bars: Bars, rows: Rows): Child[] {
  const { name, range, origin = 0 } = bars;
  const [value, beside] = [field(table, bars.value), field(table, bars.beside ?? "")];
  const [low, high] = [field(table, range?.[0] ?? ""), field(table, range?.[1] ?? "")];
  const ends = reinIn(
    [low, high].flatMap((each) => rows.map(each.number)),
    [origin ?? 0, ...rows.map(value.number)],
    range?.[2] ? Infinity : 2,
  );
  const ruler = makeRuler(
    [...ends, ...rows.map(value.number), ...rows.map(beside.number)],
    bars.axis ?? heading(value),
    value.unit,
    origin,
  );
  const list = element("div", { role: "list" });

  function draw(row: Row): HTMLElement {
    const [at, from, to, other] = [value, low, high, beside].map((each) =>
      ruler.place(each.number(row)),
    ) as [number, number, number, number];
    const hasRange = Number.isFinite(from + to);
    return lane(
      Array.isArray(name) ? label(table, row, name, bars.separator) : name(row),
      [
        ...ruler.lines(),
        hasRange && span("first range", Math.max(from, 0), Math.min(to, 1)),
        range || origin === null
          ? span("first dot", at, at)
          : span("first bar", ruler.place(origin), at),
        Number.isFinite(other) && span("second across", other, other),
      ],
      cell(table, value, row) +
        (hasRange ? ` (${cell(table, low, row)} to ${cell(table, high, row)})` : "") +
        (Number.isFinite(other) ? `, ${heading(beside)} ${cell(table, beside, row)}` : ""),
    );
  }

  const more = inBatches(list, rows, FIRST_BARS, draw);
  const entries: [string, string][] = [
    [range || origin === null ? "first dots" : "first bars", heading(value)],
  ];
  if (range && ends.some(Number.isFinite)) entries.push(["first line", range[2] ?? "95% interval"]);
  if (bars.beside) entries.push(["second mark", heading(beside)]);
  return [
    entries.length > 1 && key(...entries),
    element("div", { class: "lanes" }, list, ruler.axis),
    more,
  ];
}

export function bars(table: Table, spec: Bars): Chart | undefined {
  const keeps = (row: Row) => Number.isFinite(field(table, spec.value).number(row));
  return figures(table, { by: spec.by ?? [], keeps, isWide: true }, (rows) =>
    drawBars(table, spec, rows),
  );
}
