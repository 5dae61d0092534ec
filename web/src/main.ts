// Lays the page out around its headline, which is already there.
import "uplot/dist/uPlot.min.css";
import "./style.css";

import { element } from "./dom";
import { title } from "./format";
import { about, answer } from "./overview";
import { type Profile, type Table, settleTypes } from "./profile";
import { section } from "./section";
import { themeButton } from "./theme";

/** A picture comes before the table that it explains, and a diff's raw figures come last. */
function arrange(profile: Profile): Table[] {
  const explained = new Map([
    ["stacks", "functions"],
    ["heap_stacks", "heap"],
    ["points", "models"],
    ["history", "trends"],
    ["curves", "points"],
    ["latency_over_time", "routes"],
    ["orders", "models"],
    ["timings", "runs"],
    ["clusters", "resources"],
  ]);
  const names = profile.tables.map((table) => table.name);
  function place(table: Table): number {
    const other = names.indexOf(explained.get(table.name) ?? "");
    if (profile.kind === "diff" && table.name === "comparisons") return Infinity;
    return Math.min(names.indexOf(table.name), other < 0 ? Infinity : other - 0.5);
  }
  return [...profile.tables].sort((a, b) => place(a) - place(b));
}

function focusNearestSearch(event: KeyboardEvent): void {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  const sections = [...document.querySelectorAll("section")];
  const nearest =
    document.activeElement?.closest("section") ??
    sections.find((each) => each.getBoundingClientRect().bottom > innerHeight / 4);
  nearest?.querySelector("input")?.focus();
  event.preventDefault();
}

function main(): void {
  const profile = JSON.parse(document.getElementById("profile")?.textContent ?? "") as Profile;
  const header = document.querySelector("header");
  const tables = arrange(profile);
  const link = (id: string, text: string) => element("a", { href: `#${id}` }, text);
  const facts = about(profile);

  tables.forEach(settleTypes);
  header?.append(...answer(profile));
  document.body.prepend(
    element(
      "nav",
      { "aria-label": "Contents" },
      element("strong", {}, "Kerf"),
      ...tables.map((table, i) => link(`table-${i}`, title(table))),
      facts && link("about", "About this result"),
      themeButton(),
    ),
  );
  document.body.append(
    element("main", {}, header, ...tables.map((table, i) => section(table, `table-${i}`)), facts),
  );
  document.addEventListener("keydown", focusNearestSearch);
}

main();
