// Long names differ at their ends, which is what a box that is too narrow would cut off.

/** About what a table's cell or a bar's label holds. */
export const NAME_LENGTH = 48;
const DEEPEST_TEMPLATE = 20;
const INNERMOST_ARGUMENTS = /(?<=[\w)\]=])(?<!operator)<[^<>]*>/g;
const DIRECTORIES = /(?<![\w.+@~/-])(?:[\w.+@~-]*\/){2,}/g;
/** No safe text has it. */
const FOLDED = "\0";

/** Template arguments give way, innermost first, and then directories. The text must be safe. */
export function shorten(text: string): string {
  let folded = text;
  const unfold = () => folded.replaceAll(FOLDED, "<…>");
  for (let level = 0; level < DEEPEST_TEMPLATE && unfold().length > NAME_LENGTH; level++) {
    const before = folded;
    folded = folded.replace(INNERMOST_ARGUMENTS, FOLDED);
    if (folded === before) break;
  }
  return unfold().length > NAME_LENGTH ? unfold().replace(DIRECTORIES, "…/") : unfold();
}
