// Light and dark. style.css has the colours; canvases read them from there.
import { button } from "./dom";

const root = document.documentElement;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const listeners = new Map<Element, () => void>();

export function colour(name: string): string {
  return getComputedStyle(root).getPropertyValue(`--${name}`).trim();
}

/** For as long as the owner is in the page. */
export function onTheme(owner: Element, redraw: () => void): void {
  listeners.set(owner, redraw);
}

export function themeButton(): HTMLElement {
  const toggle = button("", () => apply(root.dataset.theme !== "dark"));
  function apply(isDark: boolean): void {
    root.dataset.theme = isDark ? "dark" : "light";
    toggle.textContent = isDark ? "Light theme" : "Dark theme";
    for (const [owner, redraw] of listeners) {
      if (owner.isConnected) redraw();
      else listeners.delete(owner);
    }
  }
  toggle.id = "theme";
  prefersDark.addEventListener("change", () => apply(prefersDark.matches));
  apply(prefersDark.matches);
  return toggle;
}
