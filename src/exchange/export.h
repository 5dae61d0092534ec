/* Writes a profile, or whatever stands for one, in another tool's format. */
#pragma once

#include "analysis/each/subject.h"
#include "exchange/input.h"
#include "exchange/stacks/tree.h"
#include "profile/output.h"

/* Their names, ending with NULL. */
extern const char *const kerf_export_formats[];

typedef struct {
	int format; /* an index into those */
	const char *output;
	KerfInputOptions reading;
	KerfReportOptions selection;
	uint64_t min_ns; /* of what a timeline shows */
	int measure;     /* a KerfMeasure, which weighs stacks */
	bool has_measure;
	/* SQLite belongs to src/query, which is on this floor. */
	bool (*recognises_sqlite)(const char *start);
	bool (*write_sqlite)(KerfSubject *subject, KerfOutput *output, KerfProfile *result,
			     GError **error);
} KerfExportOptions;

/*
 * Says what it did in the result. The output appears whole or not at all, and replaces only a file
 * of the same format.
 */
KerfProfile *kerf_export(const char *path, const KerfExportOptions *options, GError **error);
