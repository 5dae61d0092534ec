/* Getting the runtime into a running program and hooking it, and leaving it as it was. */
#pragma once

#include "target/attach/image.h"
#include "target/link.h"

typedef struct {
	KerfImage image;
	KerfLink *link;
	bool has_joined;
	unsigned thread_count;
	uint64_t stopped_ns; /* for how long all of them were stopped at once */
} KerfAttachment;

/* Takes over @remote. @link must outlive the result, and SIGCHLD must ring its doorbell. */
KerfAttachment *kerf_attachment_new(KerfRemote *remote, KerfLink *link);
/* Detaches first. */
void kerf_attachment_free(KerfAttachment *attachment);

/* Makes the program join the link's session, and patches it. */
bool kerf_attach(KerfAttachment *attachment, GError **error);
/* Ends the session and restores the program. What cannot be undone is noted. */
void kerf_detach(KerfAttachment *attachment);

/* The return address of each of KERF_THUNK_COUNT thunks, or 0. Earlier sessions made some. */
uint64_t *kerf_attachment_read_thunks(const KerfAttachment *attachment);
