// Numbers and names, written as the text format writes them.
import {
  type Column,
  type Field,
  type Row,
  type Table,
  type Value,
  field,
  isText,
} from "./profile";

const SCALES = new Map<string | undefined, [string, number][]>([
  [
    "ns",
    [
      ["ns", 1],
      ["µs", 1e3],
      ["ms", 1e6],
      ["s", 1e9],
      ["min", 60e9],
      ["h", 3600e9],
    ],
  ],
  [
    "bytes",
    [
      ["B", 1],
      ["KiB", 2 ** 10],
      ["MiB", 2 ** 20],
      ["GiB", 2 ** 30],
      ["TiB", 2 ** 40],
    ],
  ],
]);
const SUFFIXES: [unit: string, suffix: string][] = [
  ["ns", "_ns"],
  ["bytes", "_bytes"],
  ["%", "_pct"],
];
const HASH_LENGTH = 10;
const MOST_DIGITS = 15;
const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** Shows control characters, and marks that reorder text, as escapes. */
export function safe(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x80
      ? `\\x${code.toString(16).padStart(2, "0")}`
      : `\\u${code.toString(16).padStart(4, "0")}`;
  });
}

function digits(number: number, count = 3): string {
  const isWhole = number === 0 || Math.abs(number) >= 10 ** (count - 1) - 0.05;
  return isWhole && Math.abs(number) < 1e15 ? whole.format(number) : number.toPrecision(count);
}

/** The unit in which a number of this size is shown, and its factor. */
export function scaleOf(number: number, unit?: string): [string, number] {
  const scales = SCALES.get(unit) ?? [];
  return scales.find(([, factor]) => Math.abs(number) / factor < 999.5) ?? scales.at(-1) ?? ["", 1];
}

export function quantity(number: number, unit?: string): string {
  if (!Number.isFinite(number)) return "–";
  if (unit === "%") return `${(Math.abs(number) < 0.05 ? 0 : number).toFixed(1)}%`;
  const [suffix, factor] = scaleOf(number, unit);
  const isExact = factor === 1 && Number.isInteger(number) && Math.abs(number) < 1e15;
  return `${isExact ? whole.format(number) : digits(number / factor)} ${suffix}`.trim();
}

export function signed(number: number, unit?: string): string {
  const text = quantity(number, unit);
  return number > 0 && /[1-9]/.test(text) ? `+${text}` : text;
}

/** A round number on an axis, with no more digits than it has. */
export function tick(number: number, unit?: string, precision = 4): string {
  const [suffix, factor] = scaleOf(number, unit);
  const scaled = Number(
    (number / factor).toPrecision(factor === 1 ? Math.max(precision, 10) : precision),
  );
  const text = scaled.toLocaleString("en-US", {
    maximumSignificantDigits: MOST_DIGITS,
    notation: Math.abs(scaled) >= 1e4 ? "compact" : "standard",
  });
  return unit === "%" ? `${text}%` : number === 0 ? "0" : `${text} ${suffix}`.trim();
}

/** An axis that is zoomed in, or far from zero, needs more digits to tell its numbers apart. */
export function ticks(numbers: number[], unit?: string, precision = 4): string[] {
  const texts = numbers.map((number) => tick(number, unit, precision));
  const differ = new Set(texts).size === texts.length;
  return differ || precision === MOST_DIGITS ? texts : ticks(numbers, unit, precision + 1);
}

export function guessUnit(name: string): string | undefined {
  return SUFFIXES.find(([, suffix]) => name.endsWith(suffix))?.[0];
}

export function heading(column: Pick<Column, "name" | "unit" | "heading">): string {
  const suffix = SUFFIXES.find(([unit]) => unit === column.unit)?.[1];
  const name =
    suffix && column.name.endsWith(suffix) ? column.name.slice(0, -suffix.length) : column.name;
  return safe(column.heading ?? name.replaceAll("_", " "));
}

function seconds(ns: string): string {
  return ns.replace(/\d+/, (all) => all.padStart(10, "0").replace(/\d{9}$/, ".$&"));
}

function show(column: Column, value: Value, unit?: string): string {
  if (value === null) return column.type === "string" ? "" : "–";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (column.type === "string" || (column.type === "any" && isText(value))) {
    return safe(column.show === "hash" ? `${value}`.slice(0, HASH_LENGTH) : `${value}`);
  }
  switch (column.show) {
    case "seconds":
      return seconds(`${value}`);
    case "signed":
      return signed(Number(value), unit);
    case "in-full":
    case "where-line":
      return `${value}`;
    case "bare":
    case "bare-if-known":
      return column.type === "integer" || (column.type === "any" && Number.isInteger(Number(value)))
        ? `${value}`
        : quantity(Number(value), unit);
    case "significant":
      return unit || Number.isInteger(value)
        ? quantity(Number(value), unit)
        : digits(Number(value), 4);
    default:
      return typeof value === "string" && !unit
        ? whole.format(BigInt(value))
        : quantity(Number(value), unit);
  }
}

export function unitIn(table: Table, column: Column, row: Row): string | undefined {
  return column.show === "row-unit" ? field(table, "unit").get(row)?.toString() : column.unit;
}

export function cell(table: Table, column: Field, row: Row): string {
  return show(column, column.get(row), unitIn(table, column, row));
}

/** The row's values in these columns, less the empty and the repeated ones. */
export function label(table: Table, row: Row, names: string[], separator = " · "): string {
  const known = names.map((name) => field(table, name)).filter((each) => each.get(row) !== null);
  return [...new Set(known.map((each) => cell(table, each, row)))].filter(Boolean).join(separator);
}

export function title(table: Table): string {
  const name = table.name.replaceAll("_", " ");
  return safe(table.schema.title ?? name.charAt(0).toUpperCase() + name.slice(1));
}
