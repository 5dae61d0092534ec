// A flame graph with zoom and search, by mouse or keyboard. Callers are above their callees.
import flamegraph, { type FlameGraph, type Placed } from "d3-flame-graph";
import { select } from "d3-selection";

import { button, choice, element, key, onWidth } from "../dom";
import { quantity } from "../format";
import type { Table, Tree } from "../profile";
import type { Chart } from "./chart";
import {
  type Frame,
  type Metric,
  describe,
  growFrames,
  listMetrics,
  paint,
  search,
} from "./frames";

const ROW_HEIGHT = 20;
const HINT = "Click a frame to zoom. Arrow keys move, Enter zooms, Escape zooms out.";

type Spot = Placed<Frame>;

function findNeighbour(spot: Spot, direction: string): Spot | null | undefined {
  const visible = (all: Spot[] = []) => all.filter((each) => each.x1 > each.x0);
  const siblings = visible(spot.parent?.children);
  switch (direction) {
    case "ArrowUp":
      return spot.parent;
    case "ArrowDown":
      return visible(spot.children)[0];
    case "ArrowLeft":
      return siblings[siblings.indexOf(spot) - 1];
    case "ArrowRight":
      return siblings[siblings.indexOf(spot) + 1];
    default:
      return undefined;
  }
}

class Flame implements Chart {
  readonly box: HTMLElement;
  private readonly canvas = element("div", {
    class: "flame",
    tabindex: "0",
    role: "application",
    "aria-label": `Flame graph. ${HINT}`,
  });
  private readonly reading = element("output", { "aria-live": "polite" }, HINT);
  private readonly matches = element("span", { class: "matches" });
  private words: string[] = [];
  private drawn?: { graph: FlameGraph<Frame>; root: Spot; current: Spot };

  constructor(
    private readonly tree: Tree,
    private metric: Metric,
    metrics: Metric[],
  ) {
    const width = choice(
      "Width",
      metrics.map((each) => each.label),
      (index) => {
        this.metric = metrics[index] ?? metric;
        this.draw();
      },
    );
    this.box = element(
      "div",
      { class: "chart" },
      element(
        "div",
        { class: "controls" },
        metrics.length > 1 && width,
        button("Zoom out", () => this.drawn?.graph.zoomTo(this.drawn.root)),
        metric.sides &&
          key(["grew bars", "more than before"], ["same bars", "the same"], ["less bars", "less"]),
        this.matches,
      ),
      this.reading,
      this.canvas,
    );
    this.canvas.addEventListener("keydown", (event) => this.steer(event));
    onWidth(this.canvas, (pixels) =>
      this.drawn ? this.drawn.graph.width(pixels).update() : this.draw(),
    );
  }

  show(_: unknown, words: string[]): void {
    this.words = words;
    if (!this.drawn) return;
    const root = this.drawn.root.data;
    const share = quantity((100 * search(root, words)) / root.value, "%");
    this.matches.replaceChildren(words.length ? key(["found bars", `matches: ${share}`]) : "");
    this.drawn.graph.update();
  }

  private draw(): void {
    const root = growFrames(this.tree, this.metric);
    if (!root) return;
    const graph = flamegraph<Frame>()
      .width(this.canvas.clientWidth)
      .cellHeight(ROW_HEIGHT)
      .inverted(true)
      .minFrameSize(2)
      .resetHeightOnZoom(true)
      .transitionDuration(0)
      .sort((a, b) => b.data.value - a.data.value)
      .label((spot) => describe(spot.data, root, this.metric, spot.data.fullName))
      .color((spot) => paint(spot.data, this.metric))
      .onHover((spot) => (this.reading.textContent = describe(spot.data, root, this.metric)))
      .onClick((spot) => this.moveTo(spot));
    this.canvas.replaceChildren();
    graph(select(this.canvas).datum(root));
    const top = select<Element, Spot>(this.canvas).datum();
    this.drawn = { graph, root: top, current: top };
    if (this.words.length) this.show(null, this.words);
  }

  private moveTo(spot: Spot): void {
    if (!this.drawn) return;
    this.drawn.current = spot;
    this.reading.textContent = describe(spot.data, this.drawn.root.data, this.metric);
    select(this.canvas)
      .selectAll<Element, Spot>("g")
      .attr("aria-current", (each) => each === spot || null);
  }

  private steer(event: KeyboardEvent): void {
    if (!this.drawn) return;
    const { graph, root, current } = this.drawn;
    if (event.key === "Enter" || event.key === "Escape")
      graph.zoomTo(event.key === "Enter" ? current : root);
    if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
    this.moveTo(findNeighbour(current, event.key) ?? current);
    this.canvas.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  }
}

export function flame(table: Table, tree: Tree): Chart | undefined {
  const metrics = listMetrics(table, tree);
  return metrics[0] && new Flame(tree, metrics[0], metrics);
}
