declare module "*.css";

// The package has no types. These are of the part that the page uses.
declare module "d3-flame-graph" {
  export interface Placed<Data> {
    data: Data;
    parent: Placed<Data> | null;
    children?: Placed<Data>[];
    x0: number;
    x1: number;
  }

  export interface FlameGraph<Data> {
    (selection: unknown): void;
    width(pixels: number): this;
    cellHeight(pixels: number): this;
    minFrameSize(pixels: number): this;
    inverted(isInverted: boolean): this;
    resetHeightOnZoom(resets: boolean): this;
    transitionDuration(ms: number): this;
    sort(compare: (a: Placed<Data>, b: Placed<Data>) => number): this;
    label(describe: (frame: Placed<Data>) => string): this;
    color(paint: (frame: Placed<Data>) => string): this;
    onHover(listener: (frame: Placed<Data>) => void): this;
    onClick(listener: (frame: Placed<Data>) => void): this;
    zoomTo(frame: Placed<Data>): void;
    update(): this;
  }

  export default function flamegraph<Data>(): FlameGraph<Data>;
}
