/* Kerf's side of the shared memory of wire/session.h. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "wire/session.h"

#define KERF_RING_MIN_BYTES (UINT64_C(64) << 10)
#define KERF_RING_MAX_BYTES (UINT64_C(1) << 30)

typedef struct {
	struct kerf_wire_session *shared;
	struct kerf_wire_layout layout; /* the copy to trust */

	int segment;
	uint64_t size, arena_used;
	unsigned next_to_check;
	GHashTable *published; /* offsets, by GBytes */
	GThread *keeper;
	GAsyncQueue *to_keeper, *from_keeper;
} KerfSession;

/* @ring_bytes is rounded up to a power of two. The session starts paused. */
KerfSession *kerf_session_new(struct kerf_wire_settings settings, uint64_t ring_bytes,
			      GError **error);
/* Any process that is still attached stops recording and runs on. */
void kerf_session_free(KerfSession *session);

/* The value of KERF_SESSION_VARIABLE. */
char *kerf_session_format_address(const KerfSession *session);

void kerf_session_set_state(KerfSession *session, enum kerf_wire_session_state state);

/* Copies @bytes, which must outlive the session, to the arena once. Returns 0 if it is full. */
uint64_t kerf_session_publish(KerfSession *session, GBytes *bytes);
/* The same each time, for data that need not last. */
uint64_t kerf_session_copy(KerfSession *session, const void *data, size_t size);

/* Lets processes of @user join too. */
void kerf_session_give_to(KerfSession *session, uid_t user);
/* In a process that Kerf attached to, the kernel does not mark ended threads' rings. This does. */
void kerf_session_find_ended_threads(KerfSession *session);

unsigned kerf_session_count_processes(const KerfSession *session);

/* Wakes whoever waits on @word, in any process. Safe in a signal handler. */
void kerf_futex_wake(_Atomic uint32_t *word);
/* Returns early if @word is not @expected, or on a signal. */
void kerf_futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns);
