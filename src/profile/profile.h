/*
 * A profile is every command's answer: a headline, tables, a summary and notes. Features fill it
 * and renderers show it. Its text may hold any bytes: whatever writes it out escapes it.
 */
#pragma once

#include <glib.h>
#include <json.h>

#include "profile/table.h"

/* Read the members freely; change them through the functions below. */
typedef struct {
	char *kind;           /* the command that it answers: "record" */
	char *headline;       /* the answer in one line, or NULL */
	char *subtitle;       /* what was measured, in one line, or NULL */
	char *next;           /* the command to run next, or NULL */
	json_object *meta;    /* command, machine, started */
	json_object *summary; /* named figures */
	GPtrArray *tables;    /* of KerfTable, in the order shown */
	GPtrArray *notes;     /* of char * */
} KerfProfile;

KerfProfile *kerf_profile_new(const char *kind);
void kerf_profile_free(KerfProfile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfProfile, kerf_profile_free)

void kerf_profile_set_headline(KerfProfile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);
void kerf_profile_set_subtitle(KerfProfile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);
void kerf_profile_set_next(KerfProfile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A note that the profile already has is not repeated. */
void kerf_profile_add_note(KerfProfile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Takes over the caller's reference to @value. NULL is JSON's null. */
void kerf_profile_set_meta(KerfProfile *profile, const char *name, json_object *value);

void kerf_profile_set_summary(KerfProfile *profile, const char *name, KerfValue value);

/* Gives @profile the meta and the notes of @source, from which it was made. */
void kerf_profile_inherit(KerfProfile *profile, const KerfProfile *source);

/* Null if there is no such entry. */
KerfValue kerf_profile_get_summary(const KerfProfile *profile, const char *name);

/* Lends a new, empty table. The profile must not have one of that name yet. */
KerfTable *kerf_profile_add_table(KerfProfile *profile, const KerfSchema *schema);

/* Lends the table @name, or returns NULL. */
KerfTable *kerf_profile_get_table(const KerfProfile *profile, const char *name);

/* Call it after reading the rows: fails if the source of a streamed table did. */
bool kerf_profile_check(const KerfProfile *profile, GError **error);
