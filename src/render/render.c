#include "render/render.h"

#include "base/error.h"
#include "base/text.h"
#include "profile/file.h"
#include "profile/output.h"
#include "render/formats.h"

static gboolean fail_unknown_table(const KerfProfile *profile, const char *name, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	if (!profile->tables->len)
		return kerf_fail(error,
				 "no table \"%s\"" KERF_CAUSE "this result has no tables" KERF_FIX
				 "leave out --table",
				 name);
	for (guint i = 0; i < profile->tables->len; i++)
		g_string_append_printf(names, "%s%s", i ? ", " : "",
				       kerf_table_get_schema(profile->tables->pdata[i])->name);

	g_autofree char *safe = kerf_text_sanitize(names->str);

	return kerf_fail(error, "no table \"%s\"" KERF_FIX "choose from %s", name, safe);
}

static gboolean choose_named(const KerfProfile *profile, const char *const *names,
			     GPtrArray *chosen, GError **error)
{
	for (; *names; names++) {
		KerfTable *table = kerf_profile_get_table(profile, *names);

		if (!table)
			return fail_unknown_table(profile, *names, error);
		if (!g_ptr_array_find(chosen, table, NULL))
			g_ptr_array_add(chosen, table);
	}
	return TRUE;
}

static bool is_default(const KerfTable *table, guint index, KerfFormat format)
{
	switch (format) {
	case KERF_FORMAT_JSON:
		return true;
	case KERF_FORMAT_CSV:
		return index == 0;
	case KERF_FORMAT_HTML:
		return kerf_table_count_rows(table);
	default:
		return kerf_table_count_rows(table) && !kerf_table_get_schema(table)->on_request;
	}
}

static gboolean choose_tables(const KerfProfile *profile, const KerfRenderOptions *options,
			      GPtrArray *chosen, GError **error)
{
	if (options->tables && options->tables[0]) {
		if (!choose_named(profile, options->tables, chosen, error))
			return FALSE;
	} else {
		for (guint i = 0; i < profile->tables->len; i++) {
			if (is_default(profile->tables->pdata[i], i, options->format))
				g_ptr_array_add(chosen, profile->tables->pdata[i]);
		}
	}
	if (options->format == KERF_FORMAT_CSV && chosen->len != 1)
		return kerf_fail(error, "CSV holds exactly one table, not %u" KERF_FIX "%s",
				 chosen->len,
				 chosen->len ? "give --table once, or use --format json"
					     : "use --format json");
	return TRUE;
}

static void write_profile(const KerfProfile *profile, const GPtrArray *tables,
			  const KerfRenderOptions *options, FILE *out)
{
	switch (options->format) {
	case KERF_FORMAT_TEXT:
		kerf_render_text(profile, tables, options, out);
		break;
	case KERF_FORMAT_JSON:
		kerf_profile_write_json(profile, tables, out);
		break;
	case KERF_FORMAT_CSV:
		kerf_render_csv(tables->pdata[0], out);
		if (options->csv_notes && fflush(out) == 0)
			kerf_render_notes(profile, options->csv_notes);
		break;
	case KERF_FORMAT_MARKDOWN:
		kerf_render_markdown(profile, tables, options, out);
		break;
	case KERF_FORMAT_HTML:
		kerf_render_html(profile, tables, options, out);
		break;
	}
}

gboolean kerf_render(const KerfProfile *profile, const KerfRenderOptions *options, FILE *out,
		     GError **error)
{
	g_autoptr(GPtrArray) tables = g_ptr_array_new();

	if (!choose_tables(profile, options, tables, error))
		return FALSE;
	write_profile(profile, tables, options, out);
	return kerf_output_flush(out, "the result", error) && kerf_profile_check(profile, error);
}

gboolean kerf_render_check(const KerfProfile *profile, const KerfRenderOptions *options,
			   GError **error)
{
	g_autoptr(GPtrArray) tables = g_ptr_array_new();

	return choose_tables(profile, options, tables, error);
}

gboolean kerf_render_to_path(const KerfProfile *profile, const KerfRenderOptions *options,
			     const char *path, GError **error)
{
	g_autoptr(GPtrArray) tables = g_ptr_array_new();

	if (!choose_tables(profile, options, tables, error))
		return FALSE;

	g_autoptr(KerfOutput) output = kerf_output_open(path, error);

	if (!output)
		return FALSE;
	write_profile(profile, tables, options, kerf_output_get_stream(output));
	return kerf_profile_check(profile, error) && kerf_output_commit(output, error);
}
