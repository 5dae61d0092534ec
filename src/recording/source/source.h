/*
 * A source hands out events in time order, whatever they come from: another tracer's CTF, an event
 * log, a recording, or several of those. Reports, listings and imports all read sources.
 */
#pragma once

#include "recording/source/field.h"

/* The member of a common context that names a log's stream. */
#define KERF_STREAM_FIELD "stream"

/* The parts of an event. Each is a struct, which may be empty. */
typedef enum {
	KERF_SCOPE_PACKET,
	KERF_SCOPE_COMMON,
	KERF_SCOPE_CONTEXT,
	KERF_SCOPE_PAYLOAD,
	KERF_SCOPES,
} KerfScope;

typedef struct KerfSource KerfSource;

/* What a set of streams have in common: CTF's stream class. */
typedef struct {
	const KerfSource *source;
	bool has_clock;
	int64_t clock_zero_ns; /* since the Unix epoch */
	KerfField *packet, *common;
	/* Where its events say who wrote them, once the first has shown it. Each is -1 if none. */
	struct {
		bool is_known, is_stream;
		int pid, tid, name;
	} author;
} KerfLayout;

/* CTF's event class. Several may have one name. */
typedef struct {
	const KerfLayout *layout;
	char *name;
	int log_level; /* negative for none */
	KerfField *context, *payload;
} KerfKind;

/* CTF's stream. */
typedef struct {
	const KerfLayout *layout;
	char *name;
	uint64_t packets; /* so far: the packet's fields change only when this does */
} KerfChannel;

typedef struct {
	const KerfKind *kind; /* NULL if this is no event, but word that some were lost here */
	const KerfChannel *channel;
	int64_t time_ns; /* since the Unix epoch; 0 without a clock */
	uint64_t lost;   /* 0 if the number is not known */
	const KerfLeaf *leaves[KERF_SCOPES];
} KerfSourceEvent;

/* An entry of a trace's environment. */
typedef struct {
	unsigned trace; /* from 0, within the source */
	char *name;
	char *string; /* NULL for an integer */
	int64_t integer;
} KerfSetting;

/* Each kind of source begins with this. The arrays may grow with every event. */
struct KerfSource {
	bool (*next)(KerfSource *source, const KerfSourceEvent **event, GError **error);
	void (*clear)(KerfSource *source);
	char *path;
	GPtrArray *layouts, *kinds, *channels, *settings;
	GPtrArray *notes; /* of char *: what the user should know about the input */
	int64_t shift_ns; /* added to every time */
};

/* Allocates @size zeroed bytes, and fills in all but the functions. */
void *kerf_source_new(size_t size, const char *path);
void kerf_source_free(KerfSource *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfSource, kerf_source_free)

/* Lends the next event until the next call, or NULL at the end. Stop after a failure. */
static inline bool kerf_source_next(KerfSource *source, const KerfSourceEvent **event,
				    GError **error)
{
	*event = NULL;
	return source->next(source, event, error);
}

/* These lend what they add. Its structs are empty. */
KerfLayout *kerf_source_add_layout(KerfSource *source, bool has_clock);
KerfKind *kerf_source_add_kind(KerfSource *source, const KerfLayout *layout, const char *name);
KerfChannel *kerf_source_add_channel(KerfSource *source, const KerfLayout *layout,
				     const char *name);
KerfSetting *kerf_source_add_setting(KerfSource *source, unsigned trace, const char *name);

/* A note that is already there is not repeated. */
void kerf_source_add_note(KerfSource *source, const char *format, ...) G_GNUC_PRINTF(2, 3);

const KerfField *kerf_kind_get_scope(const KerfKind *kind, KerfScope scope);

/* The leaves of an event's common context that say who wrote it. Each may be NULL. */
typedef struct {
	const KerfLeaf *pid, *tid, *name;
	bool is_stream; /* the name is that of a log's stream */
} KerfAuthor;

/* The slow path of kerf_source_event_get_author(). */
KerfAuthor kerf_source_event_find_author(const KerfSourceEvent *event);

static inline KerfAuthor kerf_source_event_get_author(const KerfSourceEvent *event)
{
	const KerfLayout *layout = event->kind->layout;
	const KerfLeaf *leaves = event->leaves[KERF_SCOPE_COMMON];

	if (!layout->author.is_known)
		return kerf_source_event_find_author(event);
	return (KerfAuthor){ layout->author.pid < 0 ? NULL : leaves + layout->author.pid,
			     layout->author.tid < 0 ? NULL : leaves + layout->author.tid,
			     layout->author.name < 0 ? NULL : leaves + layout->author.name,
			     layout->author.is_stream };
}

/* The thread's name, or failing that its stream's, unless it has an id. May be NULL. */
const char *kerf_author_get_name(KerfAuthor author, const KerfSourceEvent *event);
