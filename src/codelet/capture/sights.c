#include "codelet/capture/sights.h"

#include <inttypes.h>

#include "base/error.h"
#include "codelet/capture/openmp.h"
#include "target/plan/hookable.h"
#include "target/proc.h"

#define LOADER_NEWS "_dl_debug_state"
#define NAMED_FUNCTIONS 6

KerfQuarry *kerf_quarry_new(const char *text, GError **error)
{
	g_autoptr(KerfSite) site = kerf_site_parse(text, error);
	KerfQuarry *quarry;

	if (!site)
		return NULL;
	if (kerf_site_names_probe(site) || kerf_site_has_argument(site)) {
		(void)kerf_fail(error,
				"cannot capture %s" KERF_FIX
				"name a function, with no probe: and no @arg",
				text);
		return NULL;
	}
	quarry = g_new0(KerfQuarry, 1);
	quarry->site = g_steal_pointer(&site);
	quarry->matches =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	return quarry;
}

void kerf_quarry_free(KerfQuarry *quarry)
{
	if (!quarry)
		return;
	kerf_site_free(quarry->site);
	g_hash_table_unref(quarry->matches);
	g_free(quarry->problem);
	g_free(quarry);
}

static void complain(KerfQuarry *quarry, KerfModule *module, const GPtrArray *functions,
		     bool is_indirect)
{
	GString *text = g_string_new(KERF_CAUSE);

	if (is_indirect)
		g_string_append(text,
				"it is an indirect function, of which the CPU decides the body");
	else
		g_string_append_printf(text, "it names %u functions, and %d can be watched",
				       functions->len, KERF_TRIPWIRES);
	g_string_append(text, KERF_FIX "name its caller, or one of:");
	for (guint i = 0; i < MIN(functions->len, NAMED_FUNCTIONS); i++) {
		const KerfFunction *function = functions->pdata[i];

		if (function->symbol)
			g_string_append_printf(text, " %s", function->symbol);
		else
			g_string_append_printf(text, " %s+0x%" PRIx64, module->name,
					       function->address);
	}
	g_free(quarry->problem);
	quarry->problem = g_string_free(text, FALSE);
}

/* A call of the rest of a split function is part of a call that has been counted. */
static void drop_parts(GPtrArray *functions)
{
	bool has_whole = false;

	for (guint i = 0; i < functions->len; i++)
		has_whole |=
			!(((const KerfFunction *)functions->pdata[i])->flags & KERF_FUNCTION_PART);
	for (guint i = has_whole ? functions->len : 0; i--;)
		if (((const KerfFunction *)functions->pdata[i])->flags & KERF_FUNCTION_PART)
			g_ptr_array_remove_index(functions, i);
}

const GPtrArray *kerf_quarry_match(KerfQuarry *quarry, KerfModule *module, const char *loaded_as)
{
	GPtrArray *functions = g_hash_table_lookup(quarry->matches, module);
	g_autoptr(GPtrArray) named = NULL;
	bool is_indirect = false;

	if (functions)
		return functions;
	named = kerf_site_match(quarry->site, module->binary, loaded_as);
	drop_parts(named);
	functions = g_ptr_array_new();
	for (guint i = 0; i < named->len; i++) {
		is_indirect |= ((const KerfFunction *)named->pdata[i])->flags & KERF_FUNCTION_IFUNC;
		g_ptr_array_extend_and_steal(
			functions, kerf_hookable_find_bodies(module->binary, named->pdata[i]));
	}
	if (functions->len > KERF_TRIPWIRES) {
		complain(quarry, module, functions, is_indirect);
		g_ptr_array_set_size(functions, 0);
	}
	quarry->has_matched |= functions->len > 0;
	g_hash_table_insert(quarry->matches, module, functions);
	return functions;
}

GArray *kerf_sights_list_modules(const GArray *maps, pid_t pid, KerfModules *modules)
{
	GArray *all = g_array_new(FALSE, FALSE, sizeof(KerfLoaded));
	const char *last = "";

	for (guint i = 0; i < maps->len; i++) {
		const KerfProcMap *map = &g_array_index(maps, KerfProcMap, i);
		KerfLoaded loaded = { .path = map->path };

		if (!map->is_code || *map->path != '/' || g_str_equal(map->path, last))
			continue;
		last = map->path;
		loaded.module = kerf_modules_open(modules, map->path, pid, 0);
		if (loaded.module->binary &&
		    kerf_binary_find_bias(loaded.module->binary, map->start, map->offset,
					  &loaded.bias))
			g_array_append_val(all, loaded);
	}
	return all;
}

/* Returns whether it has been found in a module that stays. */
static bool add_quarry(KerfSights *sights, unsigned *count, KerfQuarry *quarry,
		       const GArray *loaded, const char *program)
{
	for (guint pass = 0; pass < 2; pass++) {
		for (guint i = 0; i < loaded->len; i++) {
			const KerfLoaded *one = &g_array_index(loaded, KerfLoaded, i);
			const GPtrArray *functions;

			/* The loader has its own copies of libc's functions. */
			if (!g_strcmp0(one->path, program) != !pass ||
			    (g_str_has_prefix(one->module->name, "ld-linux") &&
			     !kerf_site_names_module(quarry->site)))
				continue;
			functions = kerf_quarry_match(quarry, one->module, one->path);
			for (guint k = 0; k < functions->len && *count < KERF_TRIPWIRES; k++) {
				const KerfFunction *function = functions->pdata[k];
				uint64_t address = one->bias + function->address,
					 doors[KERF_TRIPWIRES] = { address };
				bool is_body = kerf_openmp_is_body(function);
				unsigned door_count =
					is_body ? kerf_openmp_find_doors(one, loaded, doors,
									 KERF_TRIPWIRES - *count)
						: 1;

				if (!door_count)
					return false;
				for (unsigned door = 0; door < door_count; door++)
					sights->spots[(*count)++] =
						(KerfSpot){ doors[door], quarry, one->module,
							    function, is_body ? address : 0 };
			}
			if (functions->len)
				return !pass;
		}
	}
	return false;
}

KerfSights kerf_sights_find(pid_t tid, KerfModules *modules, const GPtrArray *quarries)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", tid);
	g_autofree char *program = g_file_read_link(link, NULL);
	g_autoptr(GArray) maps = kerf_proc_read_maps(tid);
	g_autoptr(GArray) loaded = kerf_sights_list_modules(maps, tid, modules);
	KerfSights sights = { 0 };
	bool is_settled = true;
	unsigned count = 0;

	for (guint i = 0; i < quarries->len; i++)
		is_settled &= add_quarry(&sights, &count, quarries->pdata[i], loaded, program);
	for (guint i = loaded->len; !is_settled && count < KERF_TRIPWIRES && i--;) {
		const KerfLoaded *one = &g_array_index(loaded, KerfLoaded, i);
		KerfFunction news;

		is_settled = kerf_binary_find_export(one->module->binary, LOADER_NEWS, &news);
		if (is_settled)
			sights.spots[count].address = one->bias + news.address;
	}
	return sights;
}
