/* What <kerf/probe.h> leaves in a binary. Recordings store the same kinds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define KERF_PROBE_PROVIDER "kerf"

typedef enum {
	KERF_PROBE_POINT = 1,
	KERF_PROBE_WITH_VALUE,
	KERF_PROBE_SCOPE,
	KERF_PROBE_PROGRESS,
	KERF_PROBE_BEGIN,
	KERF_PROBE_END,
	KERF_PROBE_TRANSACTION_SCOPE,
	KERF_PROBE_SUSPEND,
	KERF_PROBE_RESUME,
	KERF_PROBE_SCOPE_END, /* of any scope: its value is that scope's token */
} KerfProbeKind;

/* NULL for a kind from some later header. */
static inline const char *kerf_probe_describe_kind(uint32_t kind)
{
	static const char *const names[] = { 0,       "point", "value",     "scope",   "progress",
					     "begin", "end",   "txn-scope", "suspend", "resume" };

	return kind < sizeof(names) / sizeof(*names) ? names[kind] : 0;
}

static inline bool kerf_probe_is_scope(uint32_t kind)
{
	return kind == KERF_PROBE_SCOPE || kind == KERF_PROBE_TRANSACTION_SCOPE;
}

static inline bool kerf_probe_has_value(uint32_t kind)
{
	return kind == KERF_PROBE_WITH_VALUE ||
	       (kind >= KERF_PROBE_SUSPEND && kind <= KERF_PROBE_SCOPE_END);
}

static inline bool kerf_probe_is_for_transactions(uint32_t kind)
{
	return kind >= KERF_PROBE_BEGIN && kind <= KERF_PROBE_RESUME;
}

/* Whether a causal run follows it without being asked. */
static inline bool kerf_probe_shows_progress(uint32_t kind)
{
	return kind >= KERF_PROBE_PROGRESS && kind <= KERF_PROBE_TRANSACTION_SCOPE;
}

static inline uint64_t kerf_probe_scope_token(uint64_t line, uint64_t name_length)
{
	return line * 256 + name_length + 1;
}
