/* One task's files in the shared folder: STEM.task, STEM.log and STEM.result. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define KERF_TASK_LOG_SUFFIX ".log"

typedef struct {
	const char *kind;
	const char *input_type; /* as GVariant spells it */
	/* Returns a floating result. */
	GVariant *(*work)(GVariant *input, GError **error);
} KerfTaskKind;

/* Also removes the log of an earlier try. */
bool kerf_task_write(const char *stem, GVariant *input, GError **error);

/* On the node. The result appears whole or not at all, and never after an interruption. */
bool kerf_task_perform(const char *stem, const KerfTaskKind *kind,
		       unsigned (*count_interruptions)(void), GError **error);

/* NULL if there is none, or it is damaged. */
GVariant *kerf_task_read_result(const char *stem, const char *type, char **node);
