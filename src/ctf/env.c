/* A trace's environment entries. */
#include <string.h>

#include "ctf/error.h"
#include "ctf/memory.h"
#include "ctf/names.h"

/* Where the entry is linked, or would be. */
static struct kerf_ctf_env_entry **find_entry(kerf_ctf_trace *trace, const char *name)
{
	struct kerf_ctf_env_entry **entry = &trace->env;

	while (*entry && strcmp((*entry)->name, name) != 0)
		entry = &(*entry)->next;
	return entry;
}

static bool store_entry(kerf_ctf_trace *trace, const char *name, const char *string,
			int64_t integer)
{
	struct kerf_ctf_env_entry **entry = find_entry(trace, name);

	if (!*entry) {
		struct kerf_ctf_env_entry draft = { .name = kerf_ctf_copy_string(trace, name) };

		if (!draft.name || !(*entry = kerf_ctf_copy(trace, &draft, sizeof(draft))))
			return false;
	}
	(*entry)->string = string;
	(*entry)->integer = integer;
	return true;
}

static int set_env(kerf_ctf_trace *trace, const char *name, const char *string, int64_t integer)
{
	if (!kerf_ctf_exists(trace) || !kerf_ctf_check_identifier("environment entry", name))
		return -1;
	if (string && !(string = kerf_ctf_copy_string(trace, string)))
		return -1;
	kerf_ctf_lock(trace);

	bool stored = store_entry(trace, name, string, integer);

	kerf_ctf_unlock_changed(trace, stored);
	return stored ? 0 : -1;
}

int kerf_ctf_trace_set_env_string(kerf_ctf_trace *trace, const char *name, const char *value)
{
	if (!value) {
		kerf_ctf_fail("an environment entry's value is NULL");
		return -1;
	}
	return set_env(trace, name, value, 0);
}

int kerf_ctf_trace_set_env_integer(kerf_ctf_trace *trace, const char *name, int64_t value)
{
	return set_env(trace, name, NULL, value);
}

static bool get_env(kerf_ctf_trace *trace, const char *name, bool is_string,
		    struct kerf_ctf_env_entry *copy)
{
	if (!kerf_ctf_exists(trace) || !kerf_ctf_check_identifier("environment entry", name))
		return false;
	kerf_ctf_lock(trace);

	const struct kerf_ctf_env_entry *entry = *find_entry(trace, name);
	bool found = entry && (entry->string != NULL) == is_string;

	if (found)
		*copy = *entry;
	kerf_ctf_unlock(trace);
	if (!found)
		kerf_ctf_fail("the environment has no %s named \"%s\"",
			      is_string ? "string" : "integer", name);
	return found;
}

const char *kerf_ctf_trace_get_env_string(kerf_ctf_trace *trace, const char *name)
{
	struct kerf_ctf_env_entry entry;

	return get_env(trace, name, true, &entry) ? entry.string : NULL;
}

int kerf_ctf_trace_get_env_integer(kerf_ctf_trace *trace, const char *name, int64_t *value)
{
	struct kerf_ctf_env_entry entry;

	if (!get_env(trace, name, false, &entry))
		return -1;
	*value = entry.integer;
	return 0;
}
