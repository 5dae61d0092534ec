#include "profile/profile.h"

#include "profile/json_value.h"

KerfProfile *kerf_profile_new(const char *kind)
{
	KerfProfile *profile = g_new0(KerfProfile, 1);

	profile->kind = g_strdup(kind);
	profile->meta = json_object_new_object();
	profile->summary = json_object_new_object();
	profile->tables = g_ptr_array_new_with_free_func((GDestroyNotify)kerf_table_free);
	profile->notes = g_ptr_array_new_with_free_func(g_free);
	return profile;
}

void kerf_profile_free(KerfProfile *profile)
{
	if (!profile)
		return;
	g_free(profile->kind);
	g_free(profile->headline);
	g_free(profile->subtitle);
	g_free(profile->next);
	json_object_put(profile->meta);
	json_object_put(profile->summary);
	g_ptr_array_unref(profile->tables);
	g_ptr_array_unref(profile->notes);
	g_free(profile);
}

/* The arguments may include the old text. */
G_GNUC_PRINTF(2, 0) static void replace(char **text, const char *format, va_list args)
{
	char *old = *text;

	*text = g_strdup_vprintf(format, args);
	g_free(old);
}

void kerf_profile_set_headline(KerfProfile *profile, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	replace(&profile->headline, format, args);
	va_end(args);
}

void kerf_profile_set_subtitle(KerfProfile *profile, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	replace(&profile->subtitle, format, args);
	va_end(args);
}

void kerf_profile_set_next(KerfProfile *profile, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	replace(&profile->next, format, args);
	va_end(args);
}

void kerf_profile_add_note(KerfProfile *profile, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *note = g_strdup_vprintf(format, args);
	va_end(args);

	if (!g_ptr_array_find_with_equal_func(profile->notes, note, g_str_equal, NULL))
		g_ptr_array_add(profile->notes, g_steal_pointer(&note));
}

void kerf_profile_set_meta(KerfProfile *profile, const char *name, json_object *value)
{
	json_object_object_add(profile->meta, name, value);
}

void kerf_profile_set_summary(KerfProfile *profile, const char *name, KerfValue value)
{
	json_object_object_add(profile->summary, name, kerf_value_to_json(value));
}

void kerf_profile_inherit(KerfProfile *profile, const KerfProfile *source)
{
	/* A saved profile may have any number of notes, too many to search for each. */
	g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);

	json_object_object_foreach(source->meta, name, value)
		kerf_profile_set_meta(profile, name, json_object_get(value));
	for (guint i = 0; i < profile->notes->len; i++)
		g_hash_table_add(known, profile->notes->pdata[i]);
	for (guint i = 0; i < source->notes->len; i++)
		if (g_hash_table_add(known, source->notes->pdata[i]))
			g_ptr_array_add(profile->notes, g_strdup(source->notes->pdata[i]));
}

KerfValue kerf_profile_get_summary(const KerfProfile *profile, const char *name)
{
	return kerf_value_from_json(json_object_object_get(profile->summary, name));
}

KerfTable *kerf_profile_add_table(KerfProfile *profile, const KerfSchema *schema)
{
	g_assert(!kerf_profile_get_table(profile, schema->name));

	KerfTable *table = kerf_table_new(schema);

	g_ptr_array_add(profile->tables, table);
	return table;
}

KerfTable *kerf_profile_get_table(const KerfProfile *profile, const char *name)
{
	for (guint i = 0; i < profile->tables->len; i++) {
		KerfTable *table = profile->tables->pdata[i];

		if (g_str_equal(kerf_table_get_schema(table)->name, name))
			return table;
	}
	return NULL;
}

bool kerf_profile_check(const KerfProfile *profile, GError **error)
{
	for (guint i = 0; i < profile->tables->len; i++) {
		if (!kerf_table_check(profile->tables->pdata[i], error))
			return false;
	}
	return true;
}
