/* The runtime's link to Kerf. */
#pragma once

#include <stdbool.h>

#include "wire/session.h"

extern struct kerf_wire_session *kerf_rt_session;
/* Kerf's name for the set of modules that this process has loaded. */
extern _Atomic uint32_t kerf_rt_space;

/* Attaches to the session that @address (SEGMENT:TOKEN) names. */
bool kerf_rt_session_join(const char *address);
/* Returns 0 or a negated errno. */
long kerf_rt_session_join_by_number(uint64_t segment, uint64_t token);

/* False for good once Kerf has finished or died. */
bool kerf_rt_session_is_open(void);

static inline bool kerf_rt_session_is_recording(void)
{
	return atomic_load_explicit(&kerf_rt_session->state, memory_order_relaxed) ==
	       KERF_SESSION_RECORDING;
}

static inline const void *kerf_rt_session_at(uint64_t offset)
{
	return offset ? (const char *)kerf_rt_session + offset : NULL;
}

void kerf_rt_session_wake_collector(void);

/* The time, in the recording's clock. */
uint64_t kerf_rt_now(void);

/* A mailbox with a blank request of @kind, or NULL if Kerf is gone. Pass it to kerf_rt_ask(). */
struct kerf_wire_mailbox *kerf_rt_begin_request(enum kerf_wire_request_kind kind);
/* Sets the request's path, made absolute. */
void kerf_rt_set_request_path(struct kerf_wire_request *request, const char *path);
/* Waits for the reply and frees the mailbox. Fails if Kerf is gone. */
bool kerf_rt_ask(struct kerf_wire_mailbox *mailbox, struct kerf_wire_reply *reply);
