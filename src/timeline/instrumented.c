#include "timeline/instrumented.h"

#include "base/hash.h"

typedef enum {
	ROLE_NONE = 1,
	ROLE_ENTRY,
	ROLE_EXIT,
	ROLE_MODULE,
	ROLE_BUILD_ID,
} Role;

static const struct {
	const char *name;
	Role role;
} roles[] = {
	{ "lttng_ust_cyg_profile:func_entry", ROLE_ENTRY },
	{ "lttng_ust_cyg_profile:func_exit", ROLE_EXIT },
	{ "lttng_ust_cyg_profile_fast:func_entry", ROLE_ENTRY },
	{ "lttng_ust_cyg_profile_fast:func_exit", ROLE_EXIT },
	{ "lttng_ust_statedump:bin_info", ROLE_MODULE },
	{ "lttng_ust_lib:load", ROLE_MODULE },
	{ "lttng_ust_dl:dlopen", ROLE_MODULE },
	{ "lttng_ust_dl:dlmopen", ROLE_MODULE },
	{ "lttng_ust_statedump:build_id", ROLE_BUILD_ID },
	{ "lttng_ust_lib:build_id", ROLE_BUILD_ID },
	{ "lttng_ust_dl:build_id", ROLE_BUILD_ID },
};

typedef struct {
	uint64_t start, size;
	bool is_relocated, has_pid;
	const char *path, *build_id;
} Mapping;

typedef struct {
	GPtrArray *mappings; /* oldest first */
	GHashTable *callees; /* by address */
} Process;

struct KerfInstrumented {
	KerfCallees *callees;
	GHashTable *roles;     /* by KerfKind */
	GHashTable *processes; /* by pid, or without that by KerfLayout */
	GPtrArray *mappings;   /* of all processes */
	GStringChunk *strings;
};

static void process_free(gpointer data)
{
	Process *process = data;

	g_ptr_array_unref(process->mappings);
	g_hash_table_unref(process->callees);
	g_free(process);
}

KerfInstrumented *kerf_instrumented_new(KerfCallees *callees)
{
	KerfInstrumented *instrumented = g_new(KerfInstrumented, 1);

	*instrumented = (KerfInstrumented){
		.callees = callees,
		.roles = g_hash_table_new(NULL, NULL),
		.processes = kerf_hash_table_new(process_free),
		.mappings = g_ptr_array_new_with_free_func(g_free),
		.strings = g_string_chunk_new(4096),
	};
	return instrumented;
}

void kerf_instrumented_free(KerfInstrumented *instrumented)
{
	if (!instrumented)
		return;
	g_hash_table_unref(instrumented->roles);
	g_hash_table_unref(instrumented->processes);
	g_ptr_array_unref(instrumented->mappings);
	g_string_chunk_free(instrumented->strings);
	g_free(instrumented);
}

static Role get_role(KerfInstrumented *instrumented, const KerfKind *kind)
{
	Role role = GPOINTER_TO_UINT(g_hash_table_lookup(instrumented->roles, kind));

	if (role)
		return role;
	role = ROLE_NONE;
	for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
		role = g_str_equal(kind->name, roles[i].name) ? roles[i].role : role;
	g_hash_table_insert(instrumented->roles, (gpointer)kind, GUINT_TO_POINTER(role));
	return role;
}

static Process *get_process(KerfInstrumented *instrumented, const KerfSourceEvent *event,
			    const KerfLeaf *pid)
{
	gpointer key = pid ? GSIZE_TO_POINTER(pid->uint) : (gpointer)event->kind->layout;
	Process *process = g_hash_table_lookup(instrumented->processes, key);

	if (!process) {
		process = g_new(Process, 1);
		*process = (Process){ g_ptr_array_new(), kerf_hash_table_new(NULL) };
		g_hash_table_insert(instrumented->processes, key, process);
	}
	return process;
}

static const KerfLeaf *find(const KerfSourceEvent *event, const char *name, KerfFieldKind kind)
{
	return kerf_field_find(event->kind->payload, event->leaves[KERF_SCOPE_PAYLOAD], name, kind);
}

static gboolean is_inside(gpointer address, gpointer callee G_GNUC_UNUSED, gpointer data)
{
	const Mapping *mapping = data;

	return GPOINTER_TO_SIZE(address) - mapping->start < mapping->size;
}

static void add_mapping(KerfInstrumented *instrumented, Process *process,
			const KerfSourceEvent *event, bool has_pid)
{
	const KerfLeaf *start = find(event, "baddr", KERF_FIELD_UNSIGNED);
	const KerfLeaf *size = find(event, "memsz", KERF_FIELD_UNSIGNED);
	const KerfLeaf *path = find(event, "path", KERF_FIELD_STRING);
	const KerfLeaf *is_pic = find(event, "is_pic", KERF_FIELD_UNSIGNED);
	Mapping *mapping;

	if (!start || !size || !path)
		return;
	mapping = g_new(Mapping, 1);
	*mapping = (Mapping){ start->uint,
			      size->uint,
			      !is_pic || is_pic->uint,
			      has_pid,
			      g_string_chunk_insert_const(instrumented->strings, path->string),
			      "" };
	g_ptr_array_add(instrumented->mappings, mapping);
	g_ptr_array_add(process->mappings, mapping);
	g_hash_table_foreach_remove(process->callees, is_inside, mapping);
}

static Mapping *find_mapping(const GPtrArray *mappings, uint64_t address)
{
	for (guint i = mappings->len; i--;) {
		if (is_inside(GSIZE_TO_POINTER(address), NULL, mappings->pdata[i]))
			return mappings->pdata[i];
	}
	return NULL;
}

static void add_build_id(KerfInstrumented *instrumented, const Process *process,
			 const KerfSourceEvent *event)
{
	const KerfLeaf *start = find(event, "baddr", KERF_FIELD_UNSIGNED);
	const KerfLeaf *bytes = find(event, "build_id", KERF_FIELD_SEQUENCE);
	Mapping *mapping = start && bytes ? find_mapping(process->mappings, start->uint) : NULL;
	g_autoptr(GString) hex = g_string_new(NULL);

	if (!mapping)
		return;
	for (uint64_t i = 1; i <= bytes[0].uint; i++)
		g_string_append_printf(hex, "%02x", (uint8_t)bytes[i].uint);
	mapping->build_id = g_string_chunk_insert_const(instrumented->strings, hex->str);
}

/*
 * A forked child has its parent's modules and lists none. Random placement makes it safe to borrow
 * those, but two programs that are not relocated would both hold the address.
 */
static KerfCallee *name_address(KerfInstrumented *instrumented, Process *process, uint64_t address,
				bool has_pid)
{
	KerfCallee *callee = g_hash_table_lookup(process->callees, GSIZE_TO_POINTER(address));
	const Mapping *mapping;

	if (callee)
		return callee;
	mapping = find_mapping(process->mappings, address);
	if (!mapping) {
		mapping = find_mapping(instrumented->mappings, address);
		if (mapping && !mapping->is_relocated && mapping->has_pid && has_pid)
			mapping = NULL;
	}
	callee =
		mapping ? kerf_callees_find(instrumented->callees, mapping->path, mapping->build_id,
					    address - (mapping->is_relocated ? mapping->start : 0))
			: kerf_callees_find(instrumented->callees, NULL, NULL, address);
	g_hash_table_insert(process->callees, GSIZE_TO_POINTER(address), callee);
	return callee;
}

KerfStep kerf_instrumented_take(KerfInstrumented *instrumented, const KerfSourceEvent *event,
				KerfCallee **callee)
{
	Role role = get_role(instrumented, event->kind);
	const KerfLeaf *pid, *address;
	Process *process;

	*callee = NULL;
	if (role == ROLE_NONE)
		return KERF_STEP_OTHER;
	pid = kerf_source_event_get_author(event).pid;
	process = get_process(instrumented, event, pid);
	if (role == ROLE_MODULE)
		add_mapping(instrumented, process, event, pid != NULL);
	else if (role == ROLE_BUILD_ID)
		add_build_id(instrumented, process, event);
	else if ((address = find(event, "addr", KERF_FIELD_UNSIGNED)))
		*callee = name_address(instrumented, process, address->uint, pid != NULL);
	return role == ROLE_EXIT ? KERF_STEP_EXIT : *callee ? KERF_STEP_ENTER : KERF_STEP_OTHER;
}
