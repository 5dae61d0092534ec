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
  const parts: Child[] = [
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
  if (value === null) return [];
  if (Array.isArray(value)) {
    const isWords = value.length > 0 && value.every((item) => typeof item !== "object");
    return isWords ? [[heading({ name }), safe(value.join(" "))]] : [];
  }
  if (typeof value === "object") {
    return Object.entries(value).flatMap(([inner, member]) =>
      facts(`${name} ${inner}`.trim(), member),
    );
  }
  const isQuantity = typeof value === "number" && !/(^|[ _])[pt]id$/.test(name);
  return [[heading({ name, unit }), isQuantity ? quantity(value, unit) : safe(`${value}`)]];
}

export function about(profile: Profile): HTMLElement {
  const list = (source: unknown) =>
    element(
      "dl",
      {},
      ...facts("", source).map(([name, text]) =>
        element("div", {}, element("dt", {}, name), element("dd", {}, text)),
      ),
    );
  return element(
    "section",
    { id: "about" },
    element("h2", {}, "About this result"),
    element("div", { class: "facts" }, list(profile.summary), list(profile.meta)),
  );
}
