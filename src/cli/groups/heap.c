#include "cli/groups/heap.h"

#include "base/text.h"

static KerfHeapOptions chosen;

static const KerfOption wrapping[] = {
	{ "wrapper", "SITE", "Charge what this function allocates to its caller",
	  KERF_STRINGS(&chosen.wrappers) },
	{ NULL },
};
static const KerfOption excluding[] = {
	{ "exclude", "SITE", "Leave out the allocations of this function and its callees",
	  KERF_STRINGS(&chosen.excluded) },
	{ "exclude-file", "GLOB", "Likewise for the code in this source file",
	  KERF_STRINGS(&chosen.excluded_files) },
	{ NULL },
};

const KerfOptionGroup kerf_heap_wrapper_options = { "Heap", wrapping };
const KerfOptionGroup kerf_heap_exclusion_options = { "Heap", excluding };

KerfHeapOptions kerf_heap_get_options(void)
{
	return chosen;
}

static void repeat(GString *words, const KerfOption *option)
{
	for (; option->name; option++) {
		for (const char **value = *option->to.strings; value && *value; value++) {
			g_autofree char *quoted = kerf_text_quote(*value);

			g_string_append_printf(words, " --%s %s", option->name, quoted);
		}
	}
}

char *kerf_heap_repeat_options(void)
{
	GString *words = g_string_new(NULL);

	repeat(words, wrapping);
	repeat(words, excluding);
	return g_string_free(words, FALSE);
}
