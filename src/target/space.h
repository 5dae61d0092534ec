/*
 * Address spaces. A space is its newest mapping and the space before that, and never changes. So a
 * fork shares its parent's, and a sample is read against what was loaded when it was taken.
 */
#pragma once

#include "target/module.h"
#include "wire/plan.h"

typedef enum {
	KERF_MAPPING_MODULE,
	KERF_MAPPING_ANONYMOUS,
	KERF_MAPPING_STUBS, /* of @module's plan */
	KERF_MAPPING_THUNKS,
} KerfMappingKind;

typedef struct {
	KerfMappingKind kind;
	uint64_t start, end;
	KerfModule *module;
	uint64_t bias;
	const struct kerf_wire_plan *plan;
} KerfMapping;

typedef struct KerfSpace {
	KerfMapping mapping;
	const struct KerfSpace *older;
	const struct KerfSpace *oldest; /* stands for the program image, which forks share */
	uint32_t id;                    /* from 1 */
} KerfSpace;

/* The owner of spaces: an array that frees them. */
typedef GPtrArray KerfSpaces;

KerfSpaces *kerf_spaces_new(void);
/* @space, which is NULL when empty, with @mapping laid over it. */
const KerfSpace *kerf_spaces_extend(KerfSpaces *spaces, const KerfSpace *space,
				    KerfMapping mapping);
/* NULL if there is no such id. */
const KerfSpace *kerf_spaces_get(const KerfSpaces *spaces, uint32_t id);

const KerfMapping *kerf_space_find(const KerfSpace *space, uint64_t address);
