/* The edits to a module's IR before and after LLVM's loop-extract pass. Each returns the new text.
 */
#pragma once

/* That pass takes the inner loops of a function that is just one loop, unless it seems to be more.
 */
char *kerf_loops_prepare(const char *ir, const char *unused);

/* Names each function that was not there @before after its loop's file and line, and keeps it
 * whole. */
char *kerf_loops_name(const char *ir, const char *before);
