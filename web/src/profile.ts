// The data that src/render/page/ writes into the page.

/** An integer past 2^53 comes as a string of digits. */
export type Value = string | number | boolean | null;
export type Row = Value[];

export interface Column {
  name: string;
  type: "string" | "integer" | "number" | "boolean" | "any";
  unit?: string;
  better?: "lower" | "higher";
  heading?: string;
  show?: string;
  additive?: boolean;
  axis?: "x" | "points" | "line";
}

export interface Tree {
  columns: string[];
  names: string[];
  nodes: [parent: number, name: number, ...sums: number[]][];
}

export interface Table {
  name: string;
  schema: { key: string[]; view: string; title?: string; on_request?: boolean; columns: Column[] };
  rows: Row[];
  /** Of the whole table; null if a stream was cut short. */
  count: number | null;
  /** The page has every so-manyth row. */
  stride: number;
  tree?: Tree;
}

export interface Profile {
  kind: string;
  subtitle: string | null;
  next: string | null;
  meta: Record<string, unknown> | null;
  summary: Record<string, Value> | null;
  notes: string[];
  tables: Table[];
}

/** A column with the ways to read it. One that a table lacks reads as null. */
export interface Field extends Column {
  get(row: Row): Value;
  /** NaN for a null. */
  number(row: Row): number;
}

export function field(table: Table, name: string): Field {
  const index = table.schema.columns.findIndex((column) => column.name === name);
  const get = (row: Row) => row[index] ?? null;
  const column = table.schema.columns[index] ?? { name, type: "string" };
  return { ...column, get, number: (row) => Number(get(row) ?? NaN) };
}

export function fields(table: Table): Field[] {
  return table.schema.columns.map((column) => field(table, column.name));
}

export function has(table: Table, ...names: string[]): boolean {
  return names.every((name) => table.schema.columns.some((column) => column.name === name));
}

export function isNumeric(column: Column): boolean {
  return column.type === "integer" || column.type === "number";
}

/** Whether a value in a column of the type any is text, and no integer that came as digits. */
export function isText(value: Value): value is string {
  return typeof value === "string" && !/^-?[1-9]\d{15,19}$/.test(value);
}

/** SQL cannot say beforehand what a column holds, but the page has all its rows. */
export function settleTypes(table: Table): void {
  table.schema.columns.forEach((column, index) => {
    const values = column.type === "any" ? table.rows.map((row) => row[index] ?? null) : [];
    if (values.length && !values.some(isText))
      column.type = values.every((value) => Number.isInteger(Number(value))) ? "integer" : "number";
  });
}

/** Parts rows by their values in these columns, in the order of their first rows. */
export function group(table: Table, rows: Row[], names: string[]): [Row, ...Row[]][] {
  const keys = names.map((name) => field(table, name));
  const groups = new Map<string, [Row, ...Row[]]>();
  for (const row of rows) {
    const key = JSON.stringify(keys.map((column) => column.get(row)));
    const members = groups.get(key);
    if (members) members.push(row);
    else groups.set(key, [row]);
  }
  return [...groups.values()];
}

/** The least and the greatest finite number. Math.min() takes only so many arguments. */
export function extent(numbers: number[]): [number, number] {
  return numbers
    .filter(Number.isFinite)
    .reduce<[number, number]>(
      ([low, high], number) => [Math.min(low, number), Math.max(high, number)],
      [Infinity, -Infinity],
    );
}
