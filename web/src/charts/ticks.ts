import { scaleOf } from "../format";
import { extent } from "../profile";

/** Numbers that span more than this ratio get a logarithmic axis, where one is allowed. */
export const WIDEST_LINEAR = 60;

/** About so many numbers between the bounds, round in the unit in which they are shown. */
export function roundTicks(low: number, high: number, count: number, unit?: string): number[] {
  const [, factor] = scaleOf(Math.max(Math.abs(low), Math.abs(high)), unit);
  const rough = (high - low) / factor / Math.max(count, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = factor * power * ([1, 2, 5].find((multiple) => multiple * power >= rough) ?? 10);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from(
    { length: length <= 2 * count + 2 ? length : 0 },
    (_, i) => (first + i) * step + 0,
  );
}

/** The same for a logarithmic axis. */
export function logTicks(low: number, high: number, count: number, unit?: string): number[] {
  const base = unit === "bytes" ? 2 : 10;
  const log = (number: number) => Math.log(number) / Math.log(base);
  const [first, last] = [Math.floor(log(low)), Math.ceil(log(high))];
  const stride = Math.ceil((log(high) - log(low)) / Math.max(count, 1));
  const multiples = base === 10 && (log(high) - log(low)) * 3 <= count ? [1, 2, 5] : [1];
  return Array.from({ length: last - first + 1 }, (_, i) => first + i)
    .filter((exponent) => exponent % stride === 0)
    .flatMap((exponent) => multiples.map((multiple) => multiple * base ** exponent))
    .filter((number) => number >= low && number <= high);
}

/** One wild interval would squeeze all values, so its ends stop this many of their spans away. */
export function reinIn(ends: number[], values: number[], spans: number): number[] {
  const [least, most] = extent(values);
  const reach = spans * (most - least) || Infinity;
  return ends.map((end) => Math.min(Math.max(end, least - reach), most + reach));
}
