/* The loaded modules: each is announced to Kerf, and hooked as Kerf answers. */
#pragma once

#include "arch/walk.h"
#include "wire/attach.h"

struct kerf_rt_unwinder {
	enum kerf_wire_unwinder kind;
	uint64_t *(*get_cfa)(void *context);
};

/* Announces what is loaded at start. Returns whether Kerf's variables may be hidden. */
bool kerf_rt_modules_init(const char *program_name);
/* The same while other threads run, so it patches nothing. Fails if the loader is at work. */
bool kerf_rt_modules_prepare(const char *program_name);

/* For a process with one thread. Fails if some patch stays. */
bool kerf_rt_modules_unpatch(void);
/* Unmaps all stubs, and lets go of the session's plans and tables. */
void kerf_rt_modules_forget(void);

extern struct kerf_wire_hooked kerf_rt_hooked[KERF_MAX_MODULES];
/* Rises whenever an address may have come to mean other code. */
extern _Atomic uint32_t kerf_rt_unloads;

/* Catches up with the loader, which holds its lock and has not yet run new modules' code. */
void kerf_rt_modules_update(void);

/* These are safe in a signal handler. */
uint64_t kerf_rt_modules_place(uint64_t address);
void kerf_rt_modules_describe(struct kerf_walk_code *code);
struct kerf_rt_unwinder kerf_rt_modules_find_unwinder(uint64_t address);
