import { type Child, element, inBatches } from "../dom";
import { label } from "../format";
import { type Row, type Table, group } from "../profile";
import { shorten } from "../shorten";

const FIRST_FIGURES = 6;

export interface Chart {
  box: HTMLElement;
  /** The rows are those in which the search has found its words. */
  show(rows: Row[], words: string[]): void;
}

export type Rows = [Row, ...Row[]];

export interface Layout {
  /** Rows with the same values in these columns are one figure. */
  by: string[];
  caption?: (first: Row) => string;
  keeps?: (row: Row) => boolean;
  isWide?: boolean;
  /** How many are drawn before the reader asks for more. */
  first?: number;
}

/** A figure for each group of rows. Undefined if no row can be drawn. */
export function figures(
  table: Table,
  layout: Layout,
  draw: (rows: Rows) => Child[],
): Chart | undefined {
  const { by, keeps = () => true, caption = (first) => label(table, first, by) } = layout;
  const box = element("div", { class: "chart" });

  function show(rows: Row[]): void {
    const all = element("div", { class: layout.isWide ? "figures wide" : "figures" });
    box.replaceChildren(
      all,
      inBatches(
        all,
        group(table, rows.filter(keeps), by),
        layout.first ?? FIRST_FIGURES,
        (members) =>
          element(
            "figure",
            {},
            caption(members[0]) &&
              element("figcaption", { title: caption(members[0]) }, shorten(caption(members[0]))),
            ...draw(members),
          ),
      ),
    );
  }

  return table.rows.some(keeps) ? { box, show } : undefined;
}
