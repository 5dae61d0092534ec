/*
 * What the ids in a recording's events mean. Every id indexes its array, whose entry 0 stands for
 * "none"; all references have been checked.
 */
#pragma once

#include <glib.h>

#include "recording/manifest.h"
#include "wire/probe.h"

/* Frames that stand for no function of the program. */
#define KERF_FRAME_KERNEL "(kernel)"
#define KERF_FRAME_KERF "(kerf)"
#define KERF_FRAME_UNKNOWN "(unknown)"
#define KERF_FRAME_CUT "(cut)"

/* The letter that begins each kind of line in symbols.tsv. */
typedef enum {
	KERF_LINE_MODULE = 'M',   /* has_symbols, name, build id, path */
	KERF_LINE_FILE = 'P',     /* path */
	KERF_LINE_FUNCTION = 'F', /* module, file, line, name */
	KERF_LINE_LOCATION = 'L', /* function, address */
	KERF_LINE_FRAME = 'I',    /* location, function, file, line */
	KERF_LINE_STACK = 'S',    /* caller, location */
	KERF_LINE_HOOK = 'H',     /* location, argument_is_signed */
	KERF_LINE_THREAD = 'T',   /* pid, tid, cpu_ns, name */
	KERF_LINE_PROBE = 'B',    /* kind, location, hook, file, line, name */
	KERF_LINE_MARK = 'X',     /* option, role, use, hook, probe, text */
	KERF_LINE_POINT = 'Q',    /* is_latency, name */
	KERF_LINE_TARGET = 'G',   /* name */
	KERF_LINE_SHARE = 'W',    /* target, samples, cpu_ns, wait_ns, slices, is_dropped */
} KerfSymbolLine;

typedef struct {
	const char *name;
	const char *path;
	const char *build_id; /* in hex; may be empty */
	bool has_symbols;
} KerfStoredModule;

typedef struct {
	const char *name;
	uint32_t module;
	const char *file; /* of its definition, or NULL */
	uint32_t line;
} KerfStoredFunction;

typedef struct {
	uint32_t function;
	const char *file; /* of the line that was running, or NULL */
	uint32_t line;
} KerfStoredFrame;

/* An instruction. Its frames are innermost first: inlined ones, then the function that holds it. */
typedef struct {
	uint32_t first_frame;
	uint32_t frame_count;
	bool has_source;
	uint64_t address; /* as the module's file has it */
} KerfStoredLocation;

typedef struct {
	uint32_t caller; /* a stack with a lower id */
	uint32_t location;
	uint32_t depth;
} KerfStoredStack;

/* A traced function. */
typedef struct {
	uint32_t location;
	bool argument_is_signed;
} KerfStoredHook;

typedef struct {
	uint32_t kind; /* a KerfProbeKind, unless a later header made it */
	uint32_t location;
	uint32_t hook;    /* a scope is stored as calls of this */
	const char *file; /* a base name, or NULL */
	uint32_t line;
	const char *name;
} KerfStoredProbe;

typedef enum {
	KERF_ROLE_WHOLE, /* each call is a transaction */
	KERF_ROLE_BEGIN,
	KERF_ROLE_END,
} KerfRole;

typedef enum {
	KERF_USE_NONE,
	KERF_USE_CATEGORY,
	KERF_USE_KEY,
} KerfArgumentUse;

/* The part that a hook or a probe plays in the transactions of one --txn. */
typedef struct {
	uint32_t option; /* which --txn, from 1 */
	KerfRole role;
	KerfArgumentUse use;
	uint32_t hook, probe; /* one of them */
	const char *text;     /* the option's value */
} KerfStoredMark;

typedef struct {
	uint32_t pid, tid;
	uint64_t cpu_ns; /* 0 if it is not known */
	const char *name;
} KerfStoredThread;

typedef struct {
	const char *name;
	bool is_latency;
} KerfStoredPoint;

/* What a causal experiment speeds up, and its time while the program made progress. */
typedef struct {
	const char *name; /* entry 0 has none, and stands for the whole program */
	uint64_t samples, cpu_ns, wait_ns;
	uint64_t slices; /* the first so many are the time that these cover */
	bool is_dropped; /* it turned out to merely contain other targets */
} KerfStoredTarget;

typedef struct {
	GArray *modules, *files, *functions, *frames, *locations, *stacks;
	GArray *hooks, *probes, *marks, *points, *targets;
	GHashTable *threads; /* KerfStoredThread, by kerf_hash_pair(pid, tid) */
	GStringChunk *strings;
} KerfSymbols;

KerfSymbols *kerf_symbols_new(void);
/* Takes one line of the file, without its end, and writes over it. False if it makes no sense. */
bool kerf_symbols_add_line(KerfSymbols *symbols, char *line);

KerfSymbols *kerf_symbols_load(const char *dir, const KerfManifest *manifest, GError **error);
void kerf_symbols_free(KerfSymbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfSymbols, kerf_symbols_free)

/* The name of its events: NAME, or for one that bounds a transaction NAME:KIND. */
char *kerf_probe_format_event_name(const char *name, uint32_t kind);

static inline const KerfStoredFrame *kerf_symbols_get_frames(const KerfSymbols *symbols,
							     uint32_t location, uint32_t *count)
{
	const KerfStoredLocation *stored =
		&g_array_index(symbols->locations, KerfStoredLocation, location);

	*count = stored->frame_count;
	return &g_array_index(symbols->frames, KerfStoredFrame, stored->first_frame);
}
