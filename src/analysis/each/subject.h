/* One input, read on demand and as often as is needed: as a profile, or event by event. */
#pragma once

#include "analysis/report.h"
#include "recording/recording.h"

typedef struct KerfEventReader KerfEventReader;
typedef struct KerfSubject KerfSubject;
typedef KerfProfile *(*KerfSubjectLoader)(const KerfSubject *subject, GError **error);

struct KerfSubject {
	const char *path;
	KerfReportOptions options;
	KerfProfile *notes; /* has nothing else: what reading has found to say so far */

	KerfSubjectLoader load;
	const void *data; /* the functions' own */

	/* If it has events, it has one of these two. */
	KerfRecording *recording;
	KerfSource *(*open_source)(const KerfSubject *subject, GError **error);
	KerfSource *unread; /* one that is open already, or NULL */
};

KerfSubject *kerf_subject_new(const char *path, const KerfReportOptions *options,
			      KerfSubjectLoader load, const void *data);
void kerf_subject_free(KerfSubject *subject);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfSubject, kerf_subject_free)

bool kerf_subject_open_recording(KerfSubject *subject, GError **error);

static inline bool kerf_subject_has_events(const KerfSubject *subject)
{
	return subject->recording || subject->open_source;
}

/* Makes the whole report. The caller owns it. */
KerfProfile *kerf_subject_load(KerfSubject *subject, GError **error);

/*
 * Starts a pass over the events; @has_packed is as for kerf_event_reader_add_recording(). Free the
 * reader before *@source, which may be NULL.
 */
KerfEventReader *kerf_subject_read_events(KerfSubject *subject, bool has_packed,
					  KerfSource **source, GError **error);

/* For a reader of the recording that skipped @damage. */
void kerf_subject_note_damage(KerfSubject *subject, const char *damage);

/* Whether its options select the thread. @tid and @name may be null. */
bool kerf_subject_selects_thread(const KerfSubject *subject, KerfValue tid, const char *name);

/* Lends the name of a thread of the recording, or NULL. */
const char *kerf_subject_name_thread(const KerfSubject *subject, uint32_t pid, uint32_t tid);
