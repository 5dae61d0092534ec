/* Making one of a running program's threads call a function, and then go on as it was. */
#pragma once

#include "target/attach/image.h"
#include "target/attach/tracer.h"
#include "target/link.h"

typedef struct {
	KerfImage *image;
	KerfTracer *tracer;
	KerfLink *link; /* whose requests are answered during a call */
} KerfBorrower;

/*
 * Lends a stopped thread that can call into libc, while the others run. The image's mappings are
 * then fresh, and include libc.
 */
KerfTracee *kerf_borrow_unlocked(const KerfBorrower *borrower, GError **error);
/* Lends a held thread that can call code which takes no lock, or NULL. */
KerfTracee *kerf_borrow_held(const KerfBorrower *borrower);

/*
 * Does @call, of which only the function and what it is given need be set. If that takes too long
 * it fails, and the thread finishes it and goes on by itself.
 */
bool kerf_borrow_call(const KerfBorrower *borrower, KerfTracee *tracee, KerfArchCall call,
		      int64_t *result, GError **error);
