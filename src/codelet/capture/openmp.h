/*
 * Calls that hold an OpenMP region. The program runs the region with its own team. The expected
 * outcome is that of a replay on one thread, which is held to what the team made.
 */
#pragma once

#include "codelet/capture/sights.h"
#include "codelet/capture/take.h"

/* Whether it is the body of a parallel region, as GCC outlines one. */
bool kerf_openmp_is_body(const KerfFunction *function);

/* Fills @doors with the addresses in libgomp at which @own's code starts regions. Returns how many,
 * up to @most. */
unsigned kerf_openmp_find_doors(const KerfLoaded *own, const GArray *modules, uint64_t *doors,
				unsigned most);

/* Makes libgomp in the first snapshot lead to the replayer's own team. */
void kerf_openmp_redirect(const KerfTake *take, const GArray *modules);

/* Whether the @size bytes that a replay made of @before are what the @team made, or close to that.
 */
bool kerf_openmp_agrees(const void *before, const void *replayed, const void *team, size_t size);

/* A mask of what the function at @pc returns, as far as @modules tell. */
struct kerf_arch_outcome kerf_openmp_mask_result(uint64_t pc, const GArray *modules);
