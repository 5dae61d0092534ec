#include "analysis/each/subject.h"

#include "analysis/events/reader.h"
#include "analysis/events/select.h"
#include "analysis/retention.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/units.h"

KerfSubject *kerf_subject_new(const char *path, const KerfReportOptions *options,
			      KerfSubjectLoader load, const void *data)
{
	KerfSubject *subject = g_new(KerfSubject, 1);

	*subject = (KerfSubject){ .path = path,
				  .options = *options,
				  .notes = kerf_profile_new("notes"),
				  .load = load,
				  .data = data };
	return subject;
}

void kerf_subject_free(KerfSubject *subject)
{
	if (!subject)
		return;
	kerf_source_free(subject->unread);
	kerf_recording_free(subject->recording);
	kerf_profile_free(subject->notes);
	g_free(subject);
}

bool kerf_subject_open_recording(KerfSubject *subject, GError **error)
{
	const KerfManifest *manifest;

	subject->recording = kerf_recording_open(subject->path, error);
	if (!subject->recording)
		return false;
	manifest = subject->recording->manifest;
	kerf_retention_add_notes(manifest, subject->path, subject->notes);
	if (manifest->lost_events)
		kerf_profile_add_note(subject->notes,
				      "%s events were dropped while these were recorded",
				      kerf_format_count(manifest->lost_events).text);
	if (!manifest->is_finished)
		kerf_profile_add_note(subject->notes, "%s is unfinished", subject->path);
	return true;
}

/* A pipe would seem empty the second time, or never open. */
static bool check_rereading(const KerfSubject *subject, GError **error)
{
	return g_file_test(subject->path, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR) ||
	       kerf_fail(error,
			 "cannot read %s again" KERF_CAUSE "it is not a file" KERF_FIX
			 "save it as one, or make a recording of it with kerf import",
			 subject->path);
}

static KerfSource *take_source(KerfSubject *subject, GError **error)
{
	if (subject->unread)
		return g_steal_pointer(&subject->unread);
	return check_rereading(subject, error) ? subject->open_source(subject, error) : NULL;
}

static KerfProfile *report_on_source(KerfSubject *subject, GError **error)
{
	g_autoptr(KerfSource) source = take_source(subject, error);
	g_autoptr(GPtrArray) inputs = g_ptr_array_new();
	KerfInput input = { subject->path, source };

	g_ptr_array_add(inputs, &input);
	return source ? kerf_report_make_from(inputs, &subject->options, error) : NULL;
}

KerfProfile *kerf_subject_load(KerfSubject *subject, GError **error)
{
	return subject->open_source ? report_on_source(subject, error)
				    : subject->load(subject, error);
}

KerfEventReader *kerf_subject_read_events(KerfSubject *subject, bool has_packed,
					  KerfSource **source, GError **error)
{
	KerfEventReader *reader;

	*source = subject->recording ? NULL : take_source(subject, error);
	if (!subject->recording && !*source)
		return NULL;
	reader = kerf_event_reader_new(*source != NULL, &subject->options);
	if (*source)
		kerf_event_reader_add_source(reader, *source);
	else
		kerf_event_reader_add_recording(reader, subject->recording, has_packed);
	return reader;
}

void kerf_subject_note_damage(KerfSubject *subject, const char *damage)
{
	kerf_profile_add_note(subject->notes, "part of the recording was skipped: %.*s",
			      (int)strcspn(damage, "\n"), damage);
}

bool kerf_subject_selects_thread(const KerfSubject *subject, KerfValue tid, const char *name)
{
	return kerf_select_thread(&subject->options, tid.kind == KERF_VALUE_NULL ? NULL : &tid.uint,
				  name);
}

const char *kerf_subject_name_thread(const KerfSubject *subject, uint32_t pid, uint32_t tid)
{
	const KerfStoredThread *thread =
		g_hash_table_lookup(subject->recording->symbols->threads, kerf_hash_pair(pid, tid));

	return thread ? thread->name : NULL;
}
