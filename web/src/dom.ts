// Building elements. Strings only ever become text nodes and attribute values.

export type Child = Node | string | null | false | undefined;

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  for (const child of children) if (child) made.append(child);
  return made;
}

export function button(text: string, act: () => void): HTMLButtonElement {
  const made = element("button", { type: "button" }, text);
  made.addEventListener("click", act);
  return made;
}

export function choice(name: string, options: string[], pick: (index: number) => void): Element {
  const select = element("select", {}, ...options.map((text) => element("option", {}, text)));
  select.addEventListener("change", () => pick(select.selectedIndex));
  return element("label", {}, name, " ", select);
}

/** A box that spans these fractions of its parent's width. */
export function span(kind: string, from: number, to: number): HTMLElement {
  const made = element("i", { class: kind });
  made.style.left = `${100 * Math.min(from, to)}%`;
  made.style.width = `${100 * Math.abs(to - from)}%`;
  return made;
}

export function key(...entries: [kind: string, text: string][]): HTMLElement {
  return element(
    "span",
    { class: "key" },
    ...entries.map(([kind, text]) => element("span", {}, element("i", { class: kind }), text)),
  );
}

/** Fills the parent with the first items, and returns a button for more while there are any. */
export function inBatches<Item>(
  parent: Element,
  items: Item[],
  first: number,
  draw: (item: Item) => Node,
): HTMLElement {
  let shown = 0;
  const more = button("", () => add(Math.min(shown * 4, 1000)));
  function add(count: number): void {
    parent.append(...items.slice(shown, (shown += count)).map(draw));
    more.hidden = shown >= items.length;
    more.textContent = `Show more (${(items.length - shown).toLocaleString("en-US")} left)`;
  }
  more.className = "more";
  add(items.length <= first * 1.25 ? items.length : first);
  return more;
}

/** Calls back once the box is laid out, and whenever its width changes. */
export function onWidth(box: Element, resize: (width: number) => void): void {
  let last = 0;
  const observer = new ResizeObserver(() => {
    if (!box.isConnected) observer.disconnect();
    // Later, since drawing changes the size that is being observed.
    else if (box.clientWidth && box.clientWidth !== last)
      setTimeout(resize, 0, (last = box.clientWidth));
  });
  observer.observe(box);
}
