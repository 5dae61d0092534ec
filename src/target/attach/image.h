/* The code in a running program: its modules, Kerf's stubs and thunks, and who runs in which. */
#pragma once

#include "arch/thread.h"
#include "target/attach/remote.h"
#include "target/space.h"

/* A module that has stubs. Its @plan has patches and origins, and nothing after them. */
typedef struct {
	uint64_t bias, stubs;
	struct kerf_wire_plan *plan;
} KerfHooked;

typedef struct {
	KerfRemote *remote;
	KerfModules *modules;

	GArray *maps;     /* KerfProcMap */
	GArray *mappings; /* KerfMapping: the code of modules that could be read */
	struct kerf_wire_control control;
	GArray *hooked; /* KerfHooked */
} KerfImage;

typedef struct {
	uint64_t pc;
	const KerfMapping *mapping; /* NULL outside modules */
	const KerfHooked *stubs;    /* those that it is in, if any */
	bool is_interrupted;        /* by ptrace or a signal; otherwise @pc is a return address */
	bool is_frameless;
	uint64_t saved_at; /* where a signal frame keeps @pc; 0 if none does */
} KerfCodeFrame;

/* Reads the mappings again, and their unwind tables, which is slow for a new module. */
void kerf_image_read_mappings(KerfImage *image);
/* Whether files have been mapped as code since then, or unmapped. */
bool kerf_image_has_changed(const KerfImage *image);
/* Reads @control and @hooked again. */
void kerf_image_read_runtime(KerfImage *image);
void kerf_image_clear(KerfImage *image);

const KerfMapping *kerf_image_find_module(const KerfImage *image, const char *name);
/* The address of the function that @mapping's module exports, or 0. */
uint64_t kerf_mapping_find_export(const KerfMapping *mapping, const char *symbol);

/* The KerfCodeFrame of a stopped thread, innermost first. A thunk has one only if it runs. */
GArray *kerf_image_walk(const KerfImage *image, const KerfThreadState *state);
