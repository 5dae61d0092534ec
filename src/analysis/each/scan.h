/*
 * The tables that have a row for each event, call and transaction. They are never held: a scan
 * passes over one once, in the same order every time, and works out only the cells that are asked
 * for. Any number of scans may be open.
 */
#pragma once

#include "analysis/each/subject.h"

typedef enum {
	KERF_SCAN_ROW,
	KERF_SCAN_BUSY, /* no row yet; a step is short, so that the caller can give up */
	KERF_SCAN_END,
	KERF_SCAN_FAILED,
} KerfScanState;

/* Each kind of scan begins with this. */
typedef struct KerfScan KerfScan;
struct KerfScan {
	/* Not to be called after the end or a failure. */
	KerfScanState (*step)(KerfScan *scan, GError **error);
	/* A string lasts until the next step, or until its cell is asked for again. */
	KerfValue (*get)(KerfScan *scan, unsigned column);
	void (*free)(KerfScan *scan);
};

typedef struct {
	KerfSchema schema;
	/* @subject must have events. @columns has a bit for each that may be asked for. */
	KerfScan *(*open)(KerfSubject *subject, uint64_t columns, GError **error);
} KerfEach;

extern const KerfEach kerf_each_event, kerf_each_call, kerf_each_transaction;

#define KERF_EACH_TABLES                                                                           \
	{                                                                                          \
		&kerf_each_event, &kerf_each_call, &kerf_each_transaction                          \
	}

static inline void kerf_scan_free(KerfScan *scan)
{
	if (scan)
		scan->free(scan);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfScan, kerf_scan_free)
