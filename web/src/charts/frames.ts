// The frames of a flame graph, and what each says.
import { heading, quantity, safe, signed } from "../format";
import { type Field, type Table, type Tree, field } from "../profile";
import { shorten } from "../shorten";

export interface Frame {
  /** As it is drawn. */
  name: string;
  fullName: string;
  /** Its width, with its callees. */
  value: number;
  /** In a comparison, the two sides. */
  old: number;
  new: number;
  children: Frame[];
  isFound?: boolean;
}

/** What the widths stand for. */
export interface Metric {
  label: string;
  column: Field;
  sides?: [old: string, new: string];
}

export function listMetrics(table: Table, tree: Tree): Metric[] {
  const pairs = tree.columns
    .filter((name) => name.startsWith("new_"))
    .flatMap((name) => {
      const old = tree.columns.find(
        (other) => other.replace(/^old\d*_/, "new_") === name && other !== name,
      );
      return old
        ? [name, old].map((width): Metric => ({
            column: field(table, width),
            sides: [old, name],
            label: heading(field(table, width)),
          }))
        : [];
    });
  const plain = tree.columns.map((name) => ({
    column: field(table, name),
    label: heading(field(table, name)),
  }));
  const total = (metric: Metric) => tree.nodes[0]?.[2 + tree.columns.indexOf(metric.column.name)];
  return (pairs.length ? pairs : plain).filter(total);
}

export function growFrames(tree: Tree, metric: Metric): Frame | undefined {
  const frames: Frame[] = [];
  const fullNames = tree.names.map(safe);
  const names = fullNames.map(shorten);
  for (const [parent, name, ...sums] of tree.nodes) {
    const read = (column = "") => sums[tree.columns.indexOf(column)] ?? 0;
    const frame = {
      name: names[name] ?? "",
      fullName: fullNames[name] ?? "",
      value: read(metric.column.name),
      old: read(metric.sides?.[0]),
      new: read(metric.sides?.[1]),
      children: [],
    };
    if (frame.value > 0) frames[parent]?.children.push(frame);
    frames.push(frame);
  }
  return frames[0];
}

/** Marks the frames whose names hold every word. Returns their weight, less nested ones. */
export function search(frame: Frame, words: string[], isRoot = true): number {
  const below = frame.children.reduce((sum, child) => sum + search(child, words, false), 0);
  const name = frame.fullName.toLowerCase();
  frame.isFound = !isRoot && words.length > 0 && words.every((word) => name.includes(word));
  return frame.isFound ? frame.value : below;
}

export function describe(frame: Frame, root: Frame, metric: Metric, name = frame.name): string {
  const amount = (number: number) => quantity(number, metric.column.unit);
  if (!metric.sides) {
    const share = quantity((100 * frame.value) / root.value, "%");
    return `${name}: ${amount(frame.value)} ${metric.label}, ${share}`;
  }
  const change = !frame.old
    ? "new"
    : !frame.new
      ? "gone"
      : signed(100 * (frame.new / frame.old - 1), "%");
  return `${name}: ${amount(frame.old)} → ${amount(frame.new)}, ${change}`;
}

export function paint(frame: Frame, metric: Metric): string {
  if (frame.isFound) return "var(--found)";
  if (metric.sides) {
    // Full colour at twice as much, or half.
    const strength = Math.min(
      (200 * Math.abs(frame.new - frame.old)) / Math.max(frame.new, frame.old),
      100,
    );
    const tone = frame.new > frame.old ? "more" : "less";
    return `color-mix(in oklab, var(--${tone}) ${strength}%, var(--same))`;
  }
  if (frame.name.startsWith("(")) return "var(--same)";
  const hash = [...frame.name].reduce(
    (sum, character) => (sum * 31 + character.charCodeAt(0)) % 101,
    0,
  );
  return `color-mix(in oklab, var(--ember) ${hash}%, var(--straw))`;
}
