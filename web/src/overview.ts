// What stands around the tables: the rest of the answer, and the facts of the run.
import { type Child, element } from "./dom";
import { guessUnit, heading, quantity, safe } from "./format";
import type { Profile } from "./profile";

function next(text: string): HTMLElement {
  const [, command = text, purpose] = /^(.*?) {3}\((.*)\)$/s.exec(text) ?? [];
  return element(
    "p",
    { class: "next" },
    "Next: ",
    element("code", {}, safe(command)),
    purpose && ` ${safe(purpose)}`,
  );
}

export function answer(profile: Profile): Node[] {
  const sql = profile.meta?.sql;
  const parts: Child[] = [
    typeof sql === "string" &&
      element("p", { class: "sql" }, element("code", {}, sql.split(/\r?\n/).map(safe).join("\n"))),
    profile.subtitle && element("p", { class: "subtitle" }, safe(profile.subtitle)),
    profile.notes.length > 0 &&
      element(
        "ul",
        { class: "notes", "aria-label": "Notes" },
        ...profile.notes.map((note) => element("li", {}, safe(note))),
      ),
    profile.next && next(profile.next),
  ];
  return parts.filter((part) => part instanceof Node);
}

function facts(name: string, value: unknown): [string, string][] {
  const unit = guessUnit(name);
  if (value === null || value === "" || name === "sql") return [];
  if (Array.isArray(value)) {
    const isWords = value.length > 0 && value.every((item) => typeof item !== "object");
    return isWords ? [[heading({ name }), safe(value.join(" "))]] : [];
  }
  if (typeof value === "object") {
    return Object.entries(value).flatMap(([inner, member]) =>
      facts(`${name} ${inner}`.trim(), member),
    );
  }
  if (typeof value === "boolean") return [[heading({ name }), value ? "yes" : "no"]];
  const isQuantity = typeof value === "number" && !/(^|[ _])([pt]id|seed)$/.test(name);
  return [[heading({ name, unit }), isQuantity ? quantity(value, unit) : safe(`${value}`)]];
}

export function about(profile: Profile): HTMLElement | false {
  const lists = [profile.summary, profile.meta]
    .map((source) =>
      facts("", source).map(([name, text]) =>
        element("div", {}, element("dt", {}, name), element("dd", {}, text)),
      ),
    )
    .filter((entries) => entries.length)
    .map((entries) => element("dl", {}, ...entries));
  return (
    lists.length > 0 &&
    element(
      "section",
      { id: "about" },
      element("h2", {}, "About this result"),
      element("div", { class: "facts" }, ...lists),
    )
  );
}
