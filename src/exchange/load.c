#include "exchange/load.h"

#include <glib/gstdio.h>

#include "analysis/events/listing.h"
#include "base/error.h"
#include "base/plain_text.h"
#include "exchange/causal/files.h"
#include "exchange/stacks/folded.h"
#include "exchange/table/files.h"
#include "profile/file.h"
#include "recording/directory.h"

/* A pipe cannot be looked into, so it has the benefit of the doubt. */
static bool may_be_profile(const char *path, const KerfInputOptions *reading)
{
	g_autofree char *start = kerf_plain_text_peek(path);

	if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && g_access(path, R_OK) == 0 &&
	    *g_strchug(start) != '{')
		return false;
	return g_file_test(path, G_FILE_TEST_EXISTS) && !kerf_input_is_known(path, reading);
}

bool kerf_load_finds_events(const char *path, const KerfInputOptions *reading)
{
	const char *paths[] = { path, NULL };

	return !kerf_causal_files_are_among(paths, reading) &&
	       !kerf_folded_files_are_among(paths, reading) &&
	       !kerf_table_files_are_among(paths, reading) && !may_be_profile(path, reading);
}

KerfProfile *kerf_load(const char *const *paths, const KerfInputOptions *reading,
		       const KerfReportOptions *options, GError **error)
{
	bool needs_events = options->thread || options->function || options->since_ns ||
			    options->until_ns || options->lists_events || reading->unit_ns ||
			    reading->offset_ns || options->latency.tail_pct ||
			    kerf_latency_options_are_set(&options->latency);
	g_autoptr(GPtrArray) inputs = NULL;

	if (kerf_causal_files_are_among(paths, reading)) {
		if (!needs_events)
			return kerf_causal_files_load(paths, error);
		(void)kerf_fail(error,
				"cannot select events in a file of causal experiments" KERF_CAUSE
				"it holds only each experiment's totals" KERF_FIX
				"leave that option out; kerf report has --target and --point");
		return NULL;
	}
	if (kerf_folded_files_are_among(paths, reading)) {
		if (!needs_events)
			return kerf_folded_files_load(paths, reading, error);
		(void)kerf_fail(error, "cannot select events in folded stacks" KERF_CAUSE
				       "they hold only each stack's total" KERF_FIX
				       "leave that option out");
		return NULL;
	}
	if (kerf_table_files_are_among(paths, reading)) {
		if (!needs_events)
			return kerf_table_files_load(paths, error);
		(void)kerf_fail(error, "cannot select events in a table of measurements" KERF_FIX
				       "leave that option out");
		return NULL;
	}
	for (const char *const *path = paths; *path; path++) {
		if (!may_be_profile(*path, reading))
			continue;
		if (!needs_events && !paths[1])
			return kerf_profile_load(*path, error);
		(void)kerf_fail(error,
				"cannot pool or filter %s" KERF_CAUSE
				"it is not a recording, a trace or an event log, and only those "
				"hold the events" KERF_FIX "name the recording's directory instead",
				*path);
		return NULL;
	}
	inputs = kerf_inputs_open(paths, reading, error);
	if (!inputs)
		return NULL;
	return options->lists_events ? kerf_event_listing_make(inputs, options, error)
				     : kerf_report_make_from(inputs, options, error);
}

static KerfProfile *load_subject(const KerfSubject *subject, GError **error)
{
	return kerf_load((const char *[]){ subject->path, NULL }, subject->data, &subject->options,
			 error);
}

static KerfSource *open_subject(const KerfSubject *subject, GError **error)
{
	g_autoptr(GPtrArray) inputs =
		kerf_inputs_open((const char *[]){ subject->path, NULL }, subject->data, error);

	return inputs ? g_steal_pointer(&((KerfInput *)inputs->pdata[0])->source) : NULL;
}

KerfSubject *kerf_load_lazily(const char *path, const KerfInputOptions *reading,
			      const KerfReportOptions *options, GError **error)
{
	const char *paths[] = { path, NULL };
	g_autoptr(KerfSubject) subject = kerf_subject_new(path, options, load_subject, reading);
	g_autoptr(GPtrArray) inputs = NULL;

	if (!kerf_load_finds_events(path, reading) || kerf_directory_has_ranks(path))
		return g_steal_pointer(&subject);
	inputs = kerf_inputs_open(paths, reading, error);
	if (!inputs)
		return NULL;
	subject->unread = g_steal_pointer(&((KerfInput *)inputs->pdata[0])->source);
	if (subject->unread)
		subject->open_source = open_subject;
	else if (!kerf_subject_open_recording(subject, error))
		return NULL;
	return g_steal_pointer(&subject);
}
