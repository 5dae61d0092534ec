/* A log in memory: rows.c fills it, and events.c hands it out. */
#pragma once

#include "base/progress.h"
#include "exchange/log/rows.h"

#define KERF_LOG_MAX_COLUMNS 1000

typedef struct {
	int64_t time_ns;
	uint32_t cells; /* where their texts start */
	uint32_t shape, stream;
} Row;

typedef struct {
	int column;
	KerfScalarTraits traits;
	const char *text;
} Cell;

/* A name, and the columns that its row fills. */
typedef struct {
	uint32_t name;
	guint count;
	int *columns;
	KerfScalarTraits *traits;
} Shape;

/* Texts, numbered from 0. */
typedef struct {
	GPtrArray *texts;
	GHashTable *numbers;
} Dictionary;

struct KerfRows {
	KerfSource base;
	uint64_t unit_ns;
	KerfProgress *progress;
	bool has_streams, has_local_times, is_unsorted;
	Dictionary names, streams, shape_keys;
	GPtrArray *columns; /* their names, as the log has them */
	GArray *shapes, *rows, *cells;
	size_t shape_fields;
	GString *texts, *key;

	guint done;
	KerfSourceEvent event;
	KerfLeaf stream, payload[KERF_LOG_MAX_COLUMNS];
};
