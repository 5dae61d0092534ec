/* Undoing a session in a running program: Kerf's own, or one whose Kerf was killed. */
#pragma once

#include "target/attach/borrow.h"

typedef enum {
	KERF_RESTORED_NOTHING,
	KERF_RESTORED_CODE, /* but the runtime still has the session's memory and timers */
	KERF_RESTORED_ALL,
} KerfRestored;

/* The session must be over. Anything short of KERF_RESTORED_ALL sets @error. */
KerfRestored kerf_restore(const KerfBorrower *borrower, GError **error);
