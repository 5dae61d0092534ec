// A table's rows, sortable by any column.
import { button, element, inBatches, span } from "./dom";
import { cell, heading, quantity } from "./format";
import { type Field, type Row, type Table, extent, fields, isNumeric, isText } from "./profile";
import { NAME_LENGTH, shorten } from "./shorten";

const FIRST_ROWS = 12;
const PROSE = ["reason", "finding", "evidence", "detail", "without", "fix", "fields", "columns"];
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
    const [isFirstText, isSecondText] = [first, second].map(
      (value) => column.type === "string" || isText(value),
    );
    return (
      direction *
      (isFirstText && isSecondText
        ? collator.compare(`${first}`, `${second}`)
        : Number(isFirstText) - Number(isSecondText) || Number(first) - Number(second))
    );
  };
}

function isShortened(table: Table, column: Field): boolean {
  return (
    !PROSE.includes(column.name) &&
    table.rows.some((row) => `${column.get(row)}`.length > NAME_LENGTH)
  );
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
        { class: this.isWide ? "scroll whole" : "scroll" },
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
    const hidesColumns = this.usual.length < this.all.length;
    const [less, more] = hidesColumns
      ? ["Fewer columns", "All columns"]
      : ["Short names", "Full names"];
    const widener = button(this.isWide ? less : more, () => {
      this.isWide = !this.isWide;
      this.redraw(".widen");
    });
    widener.className = "widen";
    return (hidesColumns || this.all.some((column) => isShortened(this.table, column))) && widener;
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
    const short =
      column.show === "where-file" ? text.replace(/^.+(\/[^/]+\/[^/]+)$/, "…$1") : shorten(text);
    const shown = this.isWide || kind === "prose" ? text : short;
    return element(
      "td",
      {
        class: `${column.type} ${kind}`,
      },
      longest > 0 && span("share", 0, column.number(row) / longest || 0),
      element("span", text.length > NAME_LENGTH || shown !== text ? { title: text } : {}, shown),
    );
  }
}
