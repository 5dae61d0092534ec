// The tables that are drawn as x-y plots.
import { cell, heading, label, quantity, tick, unitIn } from "../format";
import { type Field, type Row, type Table, extent, field, fields, isNumeric } from "../profile";
import { type Chart, figures } from "./chart";
import { type Axis, type Series, drawPlot } from "./plot";
import { reinIn } from "./ticks";

const TONES = ["first", "second", "third"] as const;

export interface Curve {
  x: [column: string, axis?: Partial<Axis>];
  y: Partial<Axis>;
  series: [column: string, mark: Series["mark"], label?: string][];
  band?: [low: string, high: string];
  /** Its figures are there to be compared. */
  sharesAxes?: boolean;
}

function textKeys(table: Table): string[] {
  return table.schema.key.filter((name) => field(table, name).type === "string");
}

function axisOf(column: Field, more?: Partial<Axis>): Axis {
  return { label: heading(column), unit: column.unit, ...more };
}

function sortBy(rows: Row[], column: Field): Row[] {
  return [...rows].sort((a, b) => column.number(a) - column.number(b));
}

export function curve(
  table: Table,
  { x: [xName, xAxis], y, series, band, sharesAxes }: Curve,
): Chart | undefined {
  const [x, first] = [field(table, xName), field(table, series[0]?.[0] ?? "")];
  const keeps = (row: Row) => isNumeric(x) && Number.isFinite(x.number(row) + first.number(row));
  const values = table.rows.map(first.number);
  const ends = (band ?? []).flatMap((name) => table.rows.map(field(table, name).number));
  const covers = sharesAxes ? extent([...values, ...reinIn(ends, values, 1)]) : undefined;

  return figures(table, { by: textKeys(table), keeps }, (members) => {
    const rows = sortBy(members, x);
    const read = (name: string) => rows.map(field(table, name).number);
    return drawPlot({
      x: axisOf(x, {
        floats: true,
        covers: sharesAxes ? extent(table.rows.map(x.number)) : undefined,
        ...xAxis,
        mayBeLog: xAxis?.mayBeLog && read(xName).every((at) => at > 0),
      }),
      y: axisOf(first, { covers, ...y }),
      places: read(xName),
      series: series.map(([name, mark, text], i) => ({
        label: text ?? heading(field(table, name)),
        values: read(name),
        mark,
        tone: TONES[i] ?? "third",
        band: band && !i ? [read(band[0]), read(band[1])] : undefined,
      })),
    });
  });
}

/** Any curve or series, by the hints of its schema or else by the order of its columns. */
export function hintedCurve(table: Table): Chart | undefined {
  const numbers = fields(table).filter(isNumeric);
  const on = (axis: string) => numbers.find((column) => column.axis === axis);
  const x =
    on("x") ?? numbers.find((column) => table.schema.key.includes(column.name)) ?? numbers[0];
  const others = numbers.filter((column) => column !== x);
  const [y, line] = [
    on("points") ?? others.find((column) => column.better) ?? others[0],
    on("line"),
  ];
  return (
    x &&
    y &&
    curve(table, {
      x: [x.name, { mayBeLog: true }],
      y: { mayBeLog: true },
      series: line
        ? [
            [y.name, "dots", "measured"],
            [line.name, "line"],
          ]
        : [[y.name, "joined"]],
    })
  );
}

/** Its first three numbers are a bin's bounds and its count. Bins are drawn equally wide. */
export function histogram(table: Table, what?: string): Chart | undefined {
  const [from, to, count] = fields(table).filter(isNumeric);
  if (!from || !to || !count) return undefined;

  return figures(
    table,
    { by: textKeys(table), keeps: (row) => count.number(row) >= 0 },
    (members) => {
      const rows = sortBy(members, from);
      const bounds = [...rows.slice(0, 1).map(from.number), ...rows.map(to.number)];
      const [starts, ends] = [rows.map(from.number), rows.map(to.number)];
      return drawPlot({
        x: {
          label: what ?? heading(from),
          range: [0, rows.length],
          name: (place) =>
            tick(
              Number((bounds[place] ?? NaN).toPrecision(from.unit === "ns" ? 3 : 17)),
              from.unit,
            ),
        },
        y: axisOf(count, { mayBeLog: true }),
        places: rows.map((_, i) => i + 0.5),
        series: [
          { label: heading(count), values: rows.map(count.number), mark: "bars", tone: "first" },
        ],
        describe: (i) =>
          `${quantity(starts[i] ?? NaN, from.unit)} to ${quantity(ends[i] ?? NaN, to.unit)}`,
      });
    },
  );
}

/** Each further nine takes as much room as the last, which opens the tail out. */
export function percentiles(table: Table): Chart | undefined {
  const [percentile, latency] = [field(table, "percentile"), field(table, "latency_ns")];
  const keeps = (row: Row) => percentile.number(row) < 100 && latency.number(row) >= 0;

  return figures(table, { by: ["txn"], keeps }, (members) => {
    const rows = sortBy(members, percentile);
    return drawPlot({
      x: {
        label: "percentile",
        name: (nines) => `${Number((100 - 100 / 10 ** nines).toFixed(8))}%`,
      },
      y: axisOf(latency, { mayBeLog: true }),
      places: rows.map((row) => 2 - Math.log10(100 - percentile.number(row))),
      series: [
        { label: "latency", values: rows.map(latency.number), mark: "joined", tone: "first" },
      ],
      describe: (i) => `p${cell(table, percentile, rows[i] ?? [])}`,
    });
  });
}

export function history(table: Table): Chart | undefined {
  const [value, isChange] = [field(table, "value"), field(table, "change_point")];
  const by = ["job", "name", "metric", "machine", "settings"];
  const differs = (name: string) => new Set(table.rows.map(field(table, name).get)).size > 1;
  const named = [...by.slice(0, 3), ...by.slice(3).filter(differs)];
  const layout = {
    by,
    caption: (first: Row) => label(table, first, named),
    keeps: (row: Row) => Number.isFinite(value.number(row)),
  };

  return figures(table, layout, (rows) => {
    const commit = (place: number) => label(table, rows[place] ?? [], ["commit"]).slice(0, 7);
    const changes = rows.map((row) => (isChange.get(row) ? value.number(row) : NaN));
    const unit = unitIn(table, value, rows[0]);
    const series: Series[] = [
      { label: "value", values: rows.map(value.number), mark: "joined", tone: "first" },
      { label: "change point", values: changes, mark: "rings", tone: "second" },
    ];
    return drawPlot({
      x: { label: "commit", name: commit, range: [-0.5, rows.length - 0.5] },
      y: { label: heading({ name: label(table, rows[0], ["metric"]), unit }), unit, floats: true },
      places: rows.map((_, i) => i),
      series: changes.some(Number.isFinite) ? series : series.slice(0, 1),
      describe: commit,
    });
  });
}
