#include "target/plan/listing.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "binary/site.h"
#include "target/plan/hookable.h"
#include "target/plan/probes.h"
#include "target/run/program.h"

static const KerfColumn columns[] = {
	{ "name", .type = KERF_STRING, .key = true },
	{ "kind", .type = KERF_STRING, .show = KERF_SHOW_NEVER },
	{ "file", .type = KERF_STRING, .show = KERF_SHOW_WHERE_FILE },
	{ "line", .type = KERF_INTEGER, .show = KERF_SHOW_WHERE_LINE },
	{ "hookable", .type = KERF_BOOLEAN },
	{ "reason", .type = KERF_STRING, .show = KERF_SHOW_IF_ANY },
	{ "address", .type = KERF_STRING, .key = true, .show = KERF_SHOW_NEVER },
	{ "size_bytes", .type = KERF_INTEGER, .unit = "bytes" },
};
static const KerfSchema schema = { "sites", KERF_COLUMNS(columns) };

static void keep_definition(size_t index, const KerfSourceFrame *frames, size_t count, void *data)
{
	((KerfSourceFrame *)data)[index] = frames[count - 1];
}

/* All the binary's functions, by index. One that was not asked about has no function set. */
static KerfHookPlace *check(KerfBinary *binary, const GPtrArray *listed)
{
	size_t total;
	const KerfFunction *all = kerf_binary_get_functions(binary, &total);
	KerfHookPlace *by_index = g_new0(KerfHookPlace, total);
	g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(KerfHookPlace));

	for (guint i = 0; i < listed->len; i++) {
		g_autoptr(GPtrArray) bodies = kerf_hookable_find_bodies(binary, listed->pdata[i]);

		for (guint j = 0; j < bodies->len; j++) {
			const KerfFunction *body = bodies->pdata[j];

			by_index[body - all].function = body;
		}
	}
	for (size_t i = 0; i < total; i++)
		if (by_index[i].function)
			g_array_append_val(places, by_index[i]);
	kerf_hookable_check(binary, (KerfHookPlace *)places->data, places->len);
	for (guint i = 0; i < places->len; i++) {
		const KerfHookPlace *place = &g_array_index(places, KerfHookPlace, i);

		by_index[place->function - all] = *place;
	}
	return by_index;
}

/* For an indirect function, the worst of its bodies. */
static const KerfHookPlace *find_place(KerfBinary *binary, const KerfHookPlace *places,
				       const KerfFunction *function)
{
	size_t total;
	const KerfFunction *all = kerf_binary_get_functions(binary, &total);
	g_autoptr(GPtrArray) bodies = kerf_hookable_find_bodies(binary, function);
	const KerfHookPlace *place = &places[(const KerfFunction *)bodies->pdata[0] - all];

	for (guint i = 1; i < bodies->len && !place->refusal; i++)
		place = &places[(const KerfFunction *)bodies->pdata[i] - all];
	return place;
}

/* Returns how many can be hooked. @obstacle, if set, is a reason that holds for all. */
static size_t fill(KerfTable *table, KerfBinary *binary, const GPtrArray *listed,
		   const char *obstacle, bool is_glob)
{
	g_autofree KerfHookPlace *places = check(binary, listed);
	g_autofree KerfSourceFrame *sources = g_new0(KerfSourceFrame, listed->len);
	g_autofree uint64_t *addresses = g_new(uint64_t, listed->len);
	size_t hookable = 0;

	for (guint i = 0; i < listed->len; i++)
		addresses[i] = ((const KerfFunction *)listed->pdata[i])->address;
	kerf_source_describe(binary, addresses, listed->len, keep_definition, sources);
	for (guint i = 0; i < listed->len; i++) {
		const KerfFunction *function = listed->pdata[i];
		const KerfHookPlace *place = find_place(binary, places, function);
		const char *refusal = obstacle ? obstacle : place->refusal;
		g_autofree char *address = g_strdup_printf("0x%" PRIx64, function->address);
		const char *reason = refusal;

		if (place->is_fragment && is_glob)
			continue;
		if (!refusal && place->is_entry_only)
			reason = "counted but not timed: it depends on its return address";
		hookable += !refusal;
		kerf_table_add(
			table, kerf_string(kerf_binary_get_function_name(binary, function)),
			kerf_string("function"), kerf_string(sources[i].function_file),
			kerf_if(sources[i].function_line, kerf_uint(sources[i].function_line)),
			kerf_bool(!refusal), kerf_string(reason), kerf_string(address),
			kerf_uint(function->size));
	}
	return hookable;
}

static void keep_line(size_t index, const KerfSourceFrame *frames, size_t count, void *data)
{
	(void)count;
	((KerfSourceFrame *)data)[index] = frames[0];
}

/* The probes that @site names, or all; an inlined one only once. */
static GPtrArray *match_probes(KerfBinary *binary, const KerfSite *site)
{
	size_t count;
	const KerfProbe *probes = kerf_binary_get_probes(binary, &count);
	g_autoptr(GHashTable) seen = kerf_probe_table_new();
	GPtrArray *listed = g_ptr_array_new();

	for (size_t i = 0; i < count; i++)
		if (probes[i].kind != KERF_PROBE_SCOPE_END &&
		    (!site || kerf_site_matches_probe(site, &probes[i])) &&
		    g_hash_table_add(seen, (gpointer)&probes[i]))
			g_ptr_array_add(listed, (gpointer)&probes[i]);
	return listed;
}

static void fill_probes(KerfTable *table, KerfBinary *binary, const GPtrArray *listed,
			const char *obstacle)
{
	g_autofree KerfSourceFrame *sources = g_new0(KerfSourceFrame, listed->len);
	g_autofree uint64_t *addresses = g_new(uint64_t, listed->len);

	for (guint i = 0; i < listed->len; i++)
		addresses[i] = ((const KerfProbe *)listed->pdata[i])->address;
	if (listed->len)
		kerf_source_describe(binary, addresses, listed->len, keep_line, sources);
	for (guint i = 0; i < listed->len; i++) {
		const KerfProbe *probe = listed->pdata[i];
		g_autofree char *name = g_strconcat("probe:", probe->name, NULL);
		g_autofree char *address = g_strdup_printf("0x%" PRIx64, probe->address);
		const char *refusal =
			obstacle ? obstacle : kerf_probe_check(binary, probe, &(KerfOperand){ 0 });

		kerf_table_add(table, kerf_string(name), kerf_string("probe"),
			       kerf_string(kerf_path_complete(probe->file, sources[i].file)),
			       kerf_if(probe->line, kerf_uint(probe->line)), kerf_bool(!refusal),
			       kerf_string(refusal), kerf_string(address), kerf_null());
	}
}

static KerfBinary *open_binary(const char *name, const char *const *debug_dirs, GError **error)
{
	g_autofree char *command =
		g_file_test(name, G_FILE_TEST_EXISTS) ? NULL : g_find_program_in_path(name);
	g_autofree char *real = realpath(command ? command : name, NULL);

	return kerf_binary_open(real ? real : name, NULL, debug_dirs, error);
}

static void summarize(KerfProfile *profile, KerfBinary *binary, size_t listed, size_t hookable,
		      size_t probes)
{
	const KerfBinaryInfo *info = kerf_binary_get_info(binary);
	g_autofree char *counted = g_strdup_printf("%s probe%s", kerf_format_count(probes).text,
						   probes == 1 ? "" : "s");

	kerf_profile_set_summary(profile, "functions", kerf_uint(listed));
	kerf_profile_set_summary(profile, "hookable", kerf_uint(hookable));
	kerf_profile_set_summary(profile, "probes", kerf_uint(probes));
	if (listed)
		kerf_profile_set_headline(profile, "%s of %s functions in %s can be traced%s%s",
					  kerf_format_count(hookable).text,
					  kerf_format_count(listed).text, info->name,
					  probes ? ", and it has " : "", probes ? counted : "");
	else
		kerf_profile_set_headline(profile, "%s has %s", info->name, counted);
	if (!kerf_binary_has_symbols(binary))
		kerf_profile_add_note(
			profile,
			"%s has no symbols beyond its exports; point --debug-dir at its "
			"debug files",
			info->name);
}

KerfProfile *kerf_listing_make(const char *path, const char *text, const char *const *debug_dirs,
			       GError **error)
{
	g_autoptr(KerfSite) site = kerf_site_parse(text ? text : "*", error);
	g_autoptr(KerfBinary) binary = site ? open_binary(path, debug_dirs, error) : NULL;
	g_autoptr(GPtrArray) listed = binary ? kerf_site_match(site, binary, path) : NULL;
	g_autoptr(GPtrArray) probes = binary ? match_probes(binary, text ? site : NULL) : NULL;
	g_autofree char *obstacle = NULL, *quoted = NULL, *quoted_site = NULL;
	const KerfBinaryInfo *info;
	KerfProfile *profile;
	KerfTable *table;
	size_t hookable;

	if (!listed)
		return NULL;
	info = kerf_binary_get_info(binary);
	if (!listed->len && !probes->len) {
		g_autofree char *hint = kerf_site_explain_miss(site, &binary, 1);

		(void)kerf_fail(error,
				"%s matches no %s in %s%s%s" KERF_FIX
				"see all of them with: kerf list %s --all",
				kerf_site_get_text(site), kerf_site_describe_kind(site), info->name,
				hint ? KERF_CAUSE : "", hint ? hint : "", path);
		return NULL;
	}
	/* A library has no interpreter either, but it has no entry point or has a soname. */
	if (info->entry && kerf_program_classify(info->path) == KERF_PROGRAM_STATIC)
		obstacle = g_strconcat("the program is ",
				       kerf_program_describe(KERF_PROGRAM_STATIC), NULL);
	profile = kerf_profile_new("list");
	table = kerf_profile_add_table(profile, &schema);
	hookable = fill(table, binary, listed, obstacle, kerf_site_is_glob(site));
	summarize(profile, binary, kerf_table_count_rows(table), hookable, probes->len);
	fill_probes(table, binary, probes, obstacle);
	kerf_table_sort(table, "name", KERF_ASCENDING);
	kerf_table_sort(table, "kind", KERF_DESCENDING);
	kerf_table_sort(table, "hookable", KERF_ASCENDING);
	quoted = kerf_text_quote(path);
	quoted_site = kerf_text_quote(kerf_site_get_text(site));
	kerf_profile_set_next(profile, "kerf record %s%s -- %s", obstacle ? "--sample" : "--trace ",
			      obstacle ? "" : quoted_site,
			      info->has_interpreter || obstacle ? quoted : "PROGRAM");
	return profile;
}
