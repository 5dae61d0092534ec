// Which picture a table gets: one made for its name, or else the one that its view asks for.
import { label } from "../format";
import { type Row, type Table, has } from "../profile";
import { type Bars, bars } from "./bars";
import type { Chart } from "./chart";
import { type Curve, curve, hintedCurve, histogram, history, percentiles } from "./curves";
import { flame } from "./flame";
import { timelines } from "./timeline";

const CHANGE: Bars = {
  name: ["job", "name", "metric", "verdict"],
  value: "change_pct",
  range: ["low_pct", "high_pct"],
};

const BARS = new Map<string, Bars>(
  Object.entries({
    advice: {
      name: ["action", "name"],
      separator: " ",
      value: "predicted_gain_pct",
      beside: "measured_gain_pct",
      axis: "cut in the program's time",
    },
    culprits: { by: ["job"], name: ["name"], value: "share_pct", axis: "share of the change" },
    ranks: {
      name: ["name"],
      value: "mean_ns",
      range: ["min_ns", "max_ns", "least to most of any rank"],
      axis: "time in a rank",
    },
    rank_times: {
      name: ["rank", "host"],
      separator: " on ",
      value: "work_ns",
      axis: "time outside MPI",
    },
    regions: {
      name: ["name"],
      value: "measured_ns",
      beside: "predicted_ns",
      axis: "time in the program",
    },
    routes: {
      by: ["txn"],
      name: ["count", "route"],
      separator: " × ",
      origin: null,
      value: "p50_ns",
      beside: "p99_ns",
      axis: "latency",
    },
    tail: {
      by: ["txn"],
      name: ["cause"],
      value: "excess_ns",
      axis: "extra time in a slow transaction",
    },
    targets: { by: ["point"], name: ["name"], value: "gain_pct", range: ["low_pct", "high_pct"] },
    timings: { name: ["name"], value: "wall_ns", range: ["low_ns", "high_ns"], axis: "wall time" },
    variants: {
      by: ["name"],
      name: ["compiler", "flags"],
      separator: " ",
      value: "speedup_ratio",
      origin: 1,
      range: ["low_ratio", "high_ratio"],
      axis: "speed-up (1 is the original)",
    },
    verdicts: CHANGE,
  } satisfies Record<string, Bars>),
);

const SINCE_START: Curve["x"] = ["time_ns", { label: "time since the start" }];

const CURVES = new Map<string, Curve>(
  Object.entries({
    coverage: {
      x: ["max_error_pct", { label: "tolerated error" }],
      y: { range: [0, 104] },
      series: [["coverage_pct", "steps"]],
    },
    curves: {
      x: ["speedup_pct", { label: "share of the target's time removed", floats: false }],
      y: { label: "gain for the program" },
      series: [["gain_pct", "joined"]],
      band: ["low_pct", "high_pct"],
      sharesAxes: true,
    },
    heap_over_time: {
      x: SINCE_START,
      y: { label: "live bytes" },
      series: [
        ["live_bytes", "area"],
        ["highest_bytes", "line", "highest since the last point"],
      ],
    },
    latency_over_time: {
      x: SINCE_START,
      y: { label: "latency", mayBeLog: true },
      series: [
        ["p50_ns", "line"],
        ["p99_ns", "line"],
        ["max_ns", "dots"],
      ],
    },
    sizes: {
      x: ["size", { mayBeLog: true }],
      y: { label: "time of a call", mayBeLog: true },
      series: [["mean_ns", "dots"]],
    },
  } satisfies Record<string, Curve>),
);

function sourceLines(table: Table): Chart | undefined {
  const name = (row: Row) =>
    `${label(table, row, ["file"]).replace(/.*\//, "") || "?"}:` +
    `${label(table, row, ["line"]) || "?"}  ${label(table, row, ["function"])}`;
  return bars(table, { name, value: "self_pct", axis: "share of CPU time" });
}

function clusters(table: Table, low: string, high: string, value: string): Chart | undefined {
  const name = (row: Row) => label(table, row, [low, high], " to ");
  return bars(table, { by: ["name", "module"], name, value });
}

function chooseByName(table: Table): Chart | undefined {
  const [asBars, asCurve] = [BARS.get(table.name), CURVES.get(table.name)];
  if (asBars) return bars(table, asBars);
  if (asCurve) return curve(table, asCurve);
  switch (table.name) {
    case "call_clusters":
      return clusters(table, "min_ns", "max_ns", "calls");
    case "clusters":
      return clusters(table, "min", "max", "rows");
    case "comparisons":
      return has(table, "baseline") ? undefined : bars(table, CHANGE);
    case "heap_sizes":
      return histogram(table, "size of a block");
    case "history":
      return history(table);
    case "latency":
      return histogram(table, "latency");
    case "lines":
      return sourceLines(table);
    case "percentiles":
      return percentiles(table);
    case "timelines":
      return timelines(table);
    default:
      return undefined;
  }
}

function chooseByView(table: Table): Chart | undefined {
  switch (table.schema.view) {
    case "flame":
      return table.tree && flame(table, table.tree);
    case "histogram":
      return histogram(table);
    case "curve":
    case "series":
      return hintedCurve(table);
    default:
      return undefined;
  }
}

export function chooseChart(table: Table): Chart | undefined {
  return chooseByName(table) ?? chooseByView(table);
}
