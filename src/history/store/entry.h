/* What the index says of one profile. */
#pragma once

#include "history/store/store.h"
#include "profile/figures.h"

typedef struct {
	char id[KERF_ID_LENGTH + 1];
	const char *commit, *job, *machine, *settings;
	int64_t commit_time, stamp;
	json_object *figures; /* each is [name, metric, unit, better, median] */
	json_object *json;
} KerfEntry;

/* An array of them, in the order in which they were stored. Adds a note if some lines make no
 * sense. */
GArray *kerf_entries_read(const KerfRepository *repository, KerfProfile *profile, GError **error);

/* A digest of @text, for telling series apart. The caller owns it. */
char *kerf_entry_digest(const char *text);

/* The CPU and its count, from a profile's meta or else from here; or KERF_MACHINE, if that is set.
 */
char *kerf_entry_name_machine(json_object *meta);

/* Each has one value, its median. */
KerfFigures *kerf_entry_get_figures(const KerfEntry *entry);

GString *kerf_entry_serialize(const KerfProfile *profile);

typedef struct {
	const KerfVersion *version;
	const char *job, *settings, *machine;
} KerfEntryPlace;

/* As kerf_entry_prepare(), but the index gets @figures. */
void kerf_entry_prepare_figures(GArray *changes, const KerfProfile *profile,
				const KerfFigures *figures, KerfEntryPlace place);

/* Appends to @changes what stores @profile. Returns how many figures it has. */
unsigned kerf_entry_prepare(GArray *changes, const KerfProfile *profile, const KerfVersion *version,
			    const char *job, const char *settings);
