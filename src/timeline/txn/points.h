/* The names of the places that a transaction passes. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* A label is a name's number. These come first. */
enum {
	KERF_LABEL_NONE,
	KERF_LABEL_OTHER,
	KERF_LABEL_PREEMPTED,
	KERF_LABEL_BLOCKED,
	KERF_LABEL_FAULT,
};

typedef struct {
	GPtrArray *names; /* by label */
	GHashTable *labels;
} KerfLabels;

KerfLabels *kerf_labels_new(void);
void kerf_labels_free(KerfLabels *labels);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfLabels, kerf_labels_free)
uint32_t kerf_labels_intern(KerfLabels *labels, const char *name);

static inline const char *kerf_labels_get(const KerfLabels *labels, uint32_t label)
{
	return labels->names->pdata[label];
}

typedef enum {
	KERF_POINT_BEGIN,
	KERF_POINT_BEGIN_IN_CALL, /* the entry of a function that may return before the end */
	KERF_POINT_PROBE,
	KERF_POINT_END, /* by a probe; a transaction may also end with a return */
	KERF_POINT_ENTER,
	KERF_POINT_RETURN,
	KERF_POINT_STALL, /* no place: the thread did not run for so long since the last point */
	KERF_POINT_KINDS = 8,
} KerfPointKind;

/* A label and a kind. */
typedef uint32_t KerfPoint;

static inline KerfPoint kerf_point(uint32_t label, KerfPointKind kind)
{
	return label * KERF_POINT_KINDS + kind;
}

static inline uint32_t kerf_point_get_label(KerfPoint point)
{
	return point / KERF_POINT_KINDS;
}

static inline KerfPointKind kerf_point_get_kind(KerfPoint point)
{
	return (KerfPointKind)(point % KERF_POINT_KINDS);
}

/* Its name; with a slash before it for a return. */
char *kerf_point_format(KerfPoint point, const KerfLabels *labels);

/* An edge is two points, and a cause one or two labels. */
static inline uint64_t kerf_join(uint32_t from, uint32_t to)
{
	return (uint64_t)to << 32 | from;
}

/* NAME or FROM..TO. */
char *kerf_cause_format(uint64_t cause, const KerfLabels *labels);
