/* Keeping Kerf to some CPUs, and learning whether the program keeps off them. */
#pragma once

#include <glib.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
	const char *list; /* NULL if Kerf may run anywhere */
	cpu_set_t cpus;
	bool overlapped; /* at the last look */
	unsigned looks, overlaps;
} KerfAffinity;

/* Fails unless Kerf may run on all of @list. */
bool kerf_affinity_parse(const char *list, cpu_set_t *cpus, GError **error);

/*
 * Keeps this thread, and the threads and helpers that it starts, to @list, such as "0,4-7". Call it
 * after kerf_process_save_inheritance(), so that programs are not affected.
 */
bool kerf_affinity_confine(KerfAffinity *affinity, const char *list, GError **error);

/* Looks at where the threads of @pid and of its descendants may run now. */
void kerf_affinity_look(KerfAffinity *affinity, uint32_t pid);

/* A program may take a moment to pin itself, so one early overlap does not count. */
static inline bool kerf_affinity_is_shared(const KerfAffinity *affinity)
{
	return affinity->overlapped || 2 * affinity->overlaps > affinity->looks;
}
