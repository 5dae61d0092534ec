/*
 * Writes trace events, one to a line. There may be billions, so the parts that repeat are escaped
 * once, and printf() is kept out of it.
 */
#pragma once

#include <glib.h>
#include <stdio.h>

#include "base/room.h"
#include "profile/value.h"

typedef struct {
	FILE *out;
	GString *text; /* not yet written; callers add an event's further members to it */
	uint64_t count;
	uint64_t pid, tid; /* of the last event, which the next is likely to share */
	GString *place;    /* the two as JSON */
} KerfPen;

KerfPen kerf_pen_open(FILE *out);
/* Unless the trace @is_whole, it is left without its end, so that a pipe's reader can tell. */
void kerf_pen_close(KerfPen *pen, bool is_whole);

/* The start of every event of one kind: @members, which are JSON, and @name. */
GString *kerf_pen_make_head(const char *members, const char *name);
/* A GDestroyNotify for those. It accepts NULL. */
void kerf_pen_free_head(gpointer head);

void kerf_pen_begin(KerfPen *pen, const GString *head, uint64_t pid, uint64_t tid, uint64_t ns);
void kerf_pen_end(KerfPen *pen);

static inline void kerf_pen_put(KerfPen *pen, const char *json, size_t length)
{
	kerf_room_put(pen->text, json, length);
}

#define kerf_pen_put_literal(pen, json) kerf_pen_put(pen, json, sizeof(json) - 1)

void kerf_pen_put_number(KerfPen *pen, uint64_t number);
/* In microseconds, with the nanoseconds as decimals. */
void kerf_pen_put_time(KerfPen *pen, uint64_t ns);

/* Adds "args" with one member. @name needs no escaping. */
void kerf_pen_put_argument(KerfPen *pen, const char *name, KerfValue value);
