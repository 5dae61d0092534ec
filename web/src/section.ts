// One table's part of the page: its charts and its rows, under one search.
import { chooseChart } from "./charts/choose";
import { element } from "./dom";
import { cell, title } from "./format";
import { Grid } from "./grid";
import { type Row, type Table, fields, isNumeric } from "./profile";

/** Finds rows that hold every word, in any case, in their names or in their numbers as shown. */
function makeFilter(table: Table): (words: string[]) => Row[] {
  const columns = fields(table).filter((column) => !isNumeric(column) || column.show !== "never");
  let texts: string[] | undefined;
  return (words) => {
    if (!words.length) return table.rows;
    texts ??= table.rows.map((row) =>
      columns
        .map((column) => cell(table, column, row))
        .join("\n")
        .toLowerCase(),
    );
    return table.rows.filter((_, i) => words.every((word) => texts?.[i]?.includes(word)));
  };
}

export function section(table: Table, id: string): HTMLElement {
  const search = element("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": `Search ${title(table)}`,
  });
  const chart = chooseChart(table);
  const grid = new Grid(table);
  const filter = makeFilter(table);
  const count = element("summary");
  const rows = element("details", {}, count, grid.box);

  function update(): void {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const found = filter(words);
    const all = table.rows.length.toLocaleString("en-US");
    count.textContent =
      `${words.length ? `${found.length.toLocaleString("en-US")} of ` : ""}` +
      `${all} ${table.rows.length === 1 ? "row" : "rows"}`;
    chart?.show(found, words);
    grid.show(found);
  }

  // Under a chart, only the rows that the text format would lead with are unfolded.
  rows.open = !chart || (!table.schema.on_request && table.schema.view === "table");
  search.addEventListener("input", update);
  update();
  return element(
    "section",
    { id, "data-table": table.name },
    element("div", { class: "top" }, element("h2", {}, title(table)), search),
    chart?.box,
    rows,
  );
}
