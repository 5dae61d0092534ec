// One x-y plot, drawn by uPlot, with a line of text that reads out the point under the cursor.
import uPlot from "uplot";

import { element, key, onWidth } from "../dom";
import { quantity, ticks } from "../format";
import { extent } from "../profile";
import { colour, onTheme } from "../theme";
import { WIDEST_LINEAR, logTicks, roundTicks } from "./ticks";

const HEIGHT = 250;
const HINT = "Arrow keys read its points, Enter zooms, Escape zooms out.";
const FONT = "12px system-ui, sans-serif";

export interface Axis {
  label: string;
  unit?: string;
  mayBeLog?: boolean;
  /** For an axis of places that are no quantity: the text at a whole number. */
  name?: (place: number) => string;
  range?: [number, number];
  /** Numbers that it reaches, in place of those that are drawn. */
  covers?: number[];
  /** It need not reach down to zero. */
  floats?: boolean;
}

export interface Series {
  label: string;
  values: number[];
  mark: "line" | "dots" | "joined" | "bars" | "area" | "steps" | "rings";
  tone: "first" | "second" | "third";
  band?: [low: number[], high: number[]];
}

export interface Plot {
  x: Axis;
  y: Axis;
  /** Ascending. */
  places: number[];
  series: Series[];
  describe?: (index: number) => string;
}

function makeAxis(axis: Axis, numbers: number[], isUpright: boolean): [uPlot.Scale, uPlot.Axis] {
  const [least, most] = extent(axis.covers ?? numbers);
  const [first, last] = extent(numbers);
  const [leastAboveZero] = extent(numbers.filter((number) => number > 0));
  const isLog = Boolean(axis.mayBeLog) && least >= 0 && most / leastAboveZero > WIDEST_LINEAR;
  const [low, high] = axis.floats ? [least, most] : [Math.min(least, 0), Math.max(most, 0)];
  const margin = (high - low || Math.abs(high) || 1) * (isUpright ? 0.06 : 0.02);
  const range: [number, number] =
    axis.range ??
    (isLog
      ? [leastAboveZero / (isUpright ? 2 : 1.15), most * (isUpright ? 1.5 : 1.15)]
      : [low === 0 ? 0 : low - margin, high + margin]);

  function splits(plot: uPlot, _: number, from: number, to: number): number[] {
    const count = Math.floor(isUpright ? 6 : plot.width / 95);
    if (isLog) return logTicks(from, to, count, axis.unit);
    return roundTicks(from, to, count, axis.unit).filter(
      (at) => !axis.name || Number.isInteger(at),
    );
  }

  return [
    {
      time: false,
      distr: isLog ? 3 : 1,
      range: (_, from, to) => (!isUpright && (from > first || to < last) ? [from, to] : range),
    },
    {
      label: isLog ? `${axis.label} (log scale)` : axis.label,
      font: FONT,
      labelFont: FONT,
      labelSize: 20,
      size: isUpright ? 62 : 28,
      stroke: () => colour("muted"),
      splits,
      filter: (_, all) => all,
      ticks: { show: false },
      grid: { stroke: () => colour("grid"), width: 1 },
      values: (_, all) => (axis.name ? all.map(axis.name) : ticks(all, axis.unit)),
    },
  ];
}

function makeSeries({ mark, tone, values }: Series): uPlot.Series {
  const stroke = () => colour(tone);
  const isFilled = mark === "bars" || mark === "area";
  const hasDots = ["dots", "joined", "steps", "rings"].includes(mark) || values.length === 1;
  const size = mark === "rings" ? 15 : values.length > 200 ? 3 : 6;
  const paths = {
    dots: () => null,
    rings: () => null,
    steps: uPlot.paths.stepped?.({ align: 1 }),
    bars: uPlot.paths.bars?.({ size: [0.94, Infinity] }),
    line: undefined,
    joined: undefined,
    area: undefined,
  }[mark];
  return {
    stroke,
    width: mark === "bars" ? 0 : 2,
    spanGaps: true,
    paths,
    dash: tone === "third" ? [2, 3] : undefined,
    fill: isFilled ? () => colour(tone) + (mark === "area" ? "30" : "") : undefined,
    fillTo: (plot) => plot.scales.y?.min ?? 0,
    points: {
      show: hasDots && mark !== "bars",
      size,
      width: mark === "rings" ? 2 : 1,
      stroke,
      fill: mark === "rings" ? "transparent" : stroke,
    },
  };
}

function readOut(plot: Plot, index: number): string {
  const show = (values: number[]) => quantity(values[index] ?? NaN, plot.y.unit);
  const where =
    plot.describe?.(index) ?? `${plot.x.label} ${quantity(plot.places[index] ?? NaN, plot.x.unit)}`;
  return (
    `${where}: ` +
    plot.series
      .filter(({ values }) => Number.isFinite(values[index]))
      .map(
        ({ label, values, band }) =>
          `${label} ${show(values)}${band ? ` (${show(band[0])} to ${show(band[1])})` : ""}`,
      )
      .join(", ")
  );
}

function zoomWithKeys(box: HTMLElement, plot: Plot, drawn: uPlot): void {
  box.addEventListener("keydown", (event) => {
    const width = drawn.over.clientWidth;
    const point = drawn.valToPos(plot.places[drawn.cursor.idx ?? -1] ?? NaN, "x");
    const middle = Number.isFinite(point) ? point : width / 2;
    const halfwayTo = (edge: number) => drawn.posToVal((middle + edge) / 2, "x");
    if (event.key === "Enter") drawn.setScale("x", { min: halfwayTo(0), max: halfwayTo(width) });
    if (event.key === "Escape") drawn.setData(drawn.data);
  });
}

function stepWithKeys(box: HTMLElement, plot: Plot, drawn: uPlot): void {
  box.addEventListener("keydown", (event) => {
    const [at, last] = [drawn.cursor.idx ?? -1, plot.places.length - 1];
    const wanted = new Map([
      ["ArrowLeft", at - 1],
      ["ArrowRight", at + 1],
      ["Home", 0],
      ["End", last],
    ]).get(event.key);
    if (wanted === undefined) return;
    event.preventDefault();
    const index = Math.min(Math.max(wanted, 0), last);
    // Several points may share a place, so the position alone would not tell which is meant.
    drawn.cursor.dataIdx = () => index;
    drawn.setCursor({ left: drawn.valToPos(plot.places[index] ?? 0, "x"), top: 0 });
    drawn.cursor.idx = index;
    box.dispatchEvent(new CustomEvent("point", { detail: index }));
  });
  box.addEventListener("mouseenter", () => (drawn.cursor.dataIdx = (_, __, nearest) => nearest));
}

export function drawPlot(plot: Plot): Node[] {
  const box = element("div", {
    class: "plot",
    tabindex: "0",
    role: "img",
    "aria-label": `${plot.y.label} against ${plot.x.label}. ${HINT}`,
  });
  const reading = element("output", { "aria-live": "polite" });
  const banded = plot.series.filter((series) => series.band);
  const columns = [
    ...plot.series.map((series) => series.values),
    ...banded.flatMap((series) => series.band ?? []),
  ];
  const [xScale, xAxis] = makeAxis(plot.x, plot.places, false);
  const [yScale, yAxis] = makeAxis(plot.y, columns.flat(), true);
  const canShow = (value: number) => Number.isFinite(value) && (yScale.distr === 1 || value > 0);
  const edge: uPlot.Series = {
    stroke: "transparent",
    width: 0,
    spanGaps: true,
    points: { show: false },
  };
  const read = (index?: number | null) =>
    (reading.textContent = typeof index === "number" ? readOut(plot, index) : "");
  const drawn = new uPlot(
    {
      width: 400,
      height: HEIGHT,
      legend: { show: false },
      padding: [10, 28, 0, 0],
      scales: { x: xScale, y: yScale },
      axes: [xAxis, yAxis],
      cursor: { y: false, points: { show: false } },
      series: [
        {},
        ...plot.series.map(makeSeries),
        ...banded.flatMap(() => [{ ...edge }, { ...edge }]),
      ],
      bands: banded.map(({ tone }, i) => ({
        fill: () => `${colour(tone)}30`,
        series: [plot.series.length + 2 * i + 2, plot.series.length + 2 * i + 1],
      })),
      hooks: { setCursor: [(self) => read(self.cursor.idx)] },
    },
    [
      plot.places,
      ...columns.map((values) => values.map((value) => (canShow(value) ? value : null))),
    ],
    box,
  );

  box.addEventListener("point", (event) => read((event as CustomEvent<number>).detail));
  onWidth(box, (width) => drawn.setSize({ width, height: HEIGHT }));
  onTheme(box, () => drawn.redraw(true, true));
  stepWithKeys(box, plot, drawn);
  zoomWithKeys(box, plot, drawn);
  const entries = plot.series.flatMap(({ label, mark, tone, band }): [string, string][] =>
    band?.[0].some(Number.isFinite)
      ? [
          [`${tone} ${mark}`, label],
          [`${tone} band`, "95% interval"],
        ]
      : [[`${tone} ${mark}`, label]],
  );
  return [...(entries.length > 1 ? [key(...entries)] : []), box, reading];
}
