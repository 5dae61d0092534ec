/*
 * What a table's columns mean, and hints on showing them, so that renderers know no feature.
 *
 *   static const KerfColumn columns[] = {
 *           { "name", .type = KERF_STRING, .key = true, .heading = "function" },
 *           { "module", .type = KERF_STRING, .show = KERF_SHOW_WHERE_MODULE },
 *           { "total_ns", .type = KERF_INTEGER, .unit = "ns", .better = KERF_LOWER },
 *   };
 *   static const KerfSchema schema = { "calls", KERF_COLUMNS(columns), .title = "Traced calls" };
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
	KERF_STRING,
	KERF_INTEGER,
	KERF_NUMBER, /* takes integers too */
	KERF_BOOLEAN,
	KERF_ANY, /* it may differ from row to row, as in SQL */
} KerfType;

typedef enum {
	KERF_NEITHER,
	KERF_LOWER,
	KERF_HIGHER,
} KerfBetter;

typedef enum {
	KERF_VIEW_TABLE,
	KERF_VIEW_FLAME,
	KERF_VIEW_HISTOGRAM,
	KERF_VIEW_CURVE,
	KERF_VIEW_SERIES,
} KerfView;

/* How text and Markdown show a column. JSON and CSV hold every column. */
typedef enum {
	KERF_SHOW_NORMAL,
	KERF_SHOW_NEVER,
	KERF_SHOW_IF_ANY, /* only if some row has a value other than null, zero or false */
	KERF_SHOW_BARE,   /* without its unit or thousands separators: a pid, a margin */
	/* These three merge into a last column, "where": file:line, or else the module. */
	KERF_SHOW_WHERE_FILE,
	KERF_SHOW_WHERE_LINE,
	KERF_SHOW_WHERE_MODULE,
	KERF_SHOW_SECONDS, /* nanoseconds as seconds, with all nine decimals: a point in time */
	KERF_SHOW_BARE_IF_KNOWN, /* bare, and only if some row has a value */
	KERF_SHOW_BAR,           /* also as a bar, after the names */
	KERF_SHOW_SIGNED,        /* with a plus if it is above zero: a change */
	KERF_SHOW_ROW_UNIT,      /* in the unit that its row has in the column "unit" */
	KERF_SHOW_SIGNIFICANT,   /* whole if it is, else to four digits: for a number of any size */
	KERF_SHOW_HASH,          /* only its start: a commit */
	KERF_SHOW_IN_FULL,       /* with every digit: the 99.999th percentile */
} KerfShow;

/* What a column is in the chart of a curve. Rows with the same text in their keys are one chart. */
typedef enum {
	KERF_AXIS_NONE,
	KERF_AXIS_X,
	KERF_AXIS_POINTS,
	KERF_AXIS_LINE,
} KerfAxis;

/* What a column is to a comparison, where its other hints do not say. */
typedef enum {
	KERF_AS_HINTED,
	KERF_AS_MAIN,   /* shown in full; the first ranks the rows. Default: the first with @better
			 */
	KERF_AS_WEIGHT, /* how many times the first main column, a mean, counts */
	KERF_AS_MODULE, /* a key that may differ between builds, as those of "where" may */
	KERF_AS_EXACT,  /* a key of "where" that may not */
} KerfColumnRole;

/* When a table is compared row by row. The later ones are the more reluctant. */
typedef enum {
	KERF_COMPARE_NORMAL,
	KERF_COMPARE_IN_FULL, /* and text gives each metric a line: for a few rows that matter */
	KERF_COMPARE_ON_REQUEST,
	KERF_COMPARE_NEVER, /* its keys mean nothing in another run */
} KerfCompare;

typedef struct {
	const char *name;
	KerfType type;
	const char *unit; /* or NULL. Text scales "ns" and "bytes", and gives "%" one decimal */
	KerfBetter better;
	bool key;            /* the key columns together identify a row */
	const char *heading; /* in text; default: the name, less a suffix that the unit shows */
	KerfShow show;
	bool additive; /* text sums it over the rows that it leaves out */
	KerfColumnRole role;
	KerfAxis axis;
} KerfColumn;

typedef struct {
	const char *name;
	const KerfColumn *columns;
	size_t n_columns;
	KerfView view;
	const char *title; /* or NULL */
	bool on_request;   /* text and Markdown show it only when it is asked for by name */
	KerfCompare compare;
} KerfSchema;

#define KERF_COLUMNS(array) .columns = (array), .n_columns = sizeof(array) / sizeof((array)[0])

/* NULL for neither, as which any other name counts. */
const char *kerf_better_get_name(KerfBetter better);
KerfBetter kerf_better_from_name(const char *name);
