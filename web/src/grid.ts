// A table's rows, sortable by any column.
import { button, element, inBatches, span } from "./dom";
import { cell, heading, quantity } from "./format";
import { type Field, type Row, type Table, extent, fields, isNumeric } from "./profile";

const FIRST_ROWS = 12;
const PROSE = ["reason", "finding", "evidence", "detail", "without", "fix"];
const collator = new Intl.Collator("en", { numeric: true });

function isWorthShowing(table: Table, column: Field): boolean {
  const isOptional = column.show === "if-any" || column.type === "string";
  // Text has no room for a reason, and gives it as a note.
  return (
    (column.show !== "never" || column.name === "reason") &&
    table.rows.some((row) => (isOptional ? column.get(row) : column.get(row) !== null))
  );
}

function compareBy(column: Field, direction: number): (a: Row, b: Row) => number {
  return (a, b) => {
    const [first, second] = [column.get(a), column.get(b)];
    if (first === null || second === null) return Number(first === null) - Number(second === null);
    return (
      direction *
      (column.type === "string"
        ? collator.compare(`${first}`, `${second}`)
        : Number(first) - Number(second))
    );
  };
}

function describeCut(table: Table): string {
  if (table.rows.length === table.count) return "";
  const kept =
    table.stride > 1
      ? `one row in ${table.stride}`
      : `the first ${quantity(table.rows.length)} rows`;
  return (
    `This page holds ${kept}${table.count === null ? "" : ` of ${quantity(table.count)}`}; ` +
    "--all keeps every row."
  );
}

export class Grid {
  readonly box = element("div", { class: "grid" });
  private readonly all: Field[];
  private readonly usual: Field[];
  private isWide = false;
  private order?: { column: Field; direction: number };
  private rows: Row[] = [];

  constructor(private readonly table: Table) {
    this.all = fields(table);
    const usual = this.all.filter((column) => isWorthShowing(table, column));
    const isPlace = (column: Field) => Number(column.show?.startsWith("where") ?? false);
    this.usual = usual.length ? usual.sort((a, b) => isPlace(a) - isPlace(b)) : this.all;
  }

  show(rows: Row[]): void {
    const columns = this.isWide ? this.all : this.usual;
    const body = element("tbody");
    const sorted = this.order
      ? [...rows].sort(compareBy(this.order.column, this.order.direction))
      : rows;
    const bar =
      columns.find((column) => column.show === "bar") ??
      columns.find((column) => column.additive && column.better);
    const [, longest] = extent(bar ? rows.map(bar.number) : []);
    const more = inBatches(body, sorted, FIRST_ROWS, (row) =>
      element(
        "tr",
        {},
        ...columns.map((column) => this.drawCell(column, row, column === bar ? longest : 0)),
      ),
    );

    this.rows = rows;
    this.box.replaceChildren(
      element(
        "div",
        { class: "scroll" },
        element(
          "table",
          {},
          element("thead", {}, element("tr", {}, ...columns.map((each) => this.drawHeading(each)))),
          body,
        ),
      ),
      element("p", { class: "under" }, more, this.drawWidener(), describeCut(this.table)),
    );
  }

  private redraw(focused: string): void {
    this.show(this.rows);
    this.box.querySelector<HTMLElement>(focused)?.focus();
  }

  private drawWidener(): HTMLElement | false {
    const widener = button(this.isWide ? "Fewer columns" : "All columns", () => {
      this.isWide = !this.isWide;
      this.redraw(".widen");
    });
    widener.className = "widen";
    return this.usual.length < this.all.length && widener;
  }

  private drawHeading(column: Field): HTMLElement {
    const direction = this.order?.column === column ? this.order.direction : 0;
    const sort = button(heading(column), () => {
      this.order = { column, direction: -direction || (isNumeric(column) ? -1 : 1) };
      this.redraw("[aria-sort] button");
    });
    const made = element("th", { scope: "col", class: column.type, title: column.name }, sort);
    if (direction) made.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    return made;
  }

  private drawCell(column: Field, row: Row, longest: number): HTMLElement {
    const text = cell(this.table, column, row);
    const kind = longest > 0 ? "barred" : PROSE.includes(column.name) ? "prose" : "";
    const isPath = column.show === "where-file";
    return element(
      "td",
      {
        class: `${column.type} ${kind}`,
      },
      longest > 0 && span("share", 0, column.number(row) / longest || 0),
      element(
        "span",
        text.length > 40 || isPath ? { title: text } : {},
        isPath ? text.replace(/^.+(\/[^/]+\/[^/]+)$/, "…$1") : text,
      ),
    );
  }
}
