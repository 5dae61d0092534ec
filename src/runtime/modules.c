#include "runtime/modules.h"

#include <link.h>
#include <sys/auxv.h>

#include "runtime/attach.h"
#include "runtime/hooks/calls.h"
#include "runtime/hooks/patch.h"
#include "runtime/hooks/probes.h"
#include "runtime/session.h"
#include "runtime/system.h"

struct module {
	uint64_t start;
	_Atomic uint64_t size; /* set last and cleared first, for the sake of signal handlers */
	uint64_t bias;
	uint32_t number;
	const struct kerf_wire_unwind_table *unwind_table;
	const struct kerf_wire_plan *plan;
	uint8_t *stubs;
	const void *dynamic; /* tells modules apart; NULL in a free entry */
	struct kerf_rt_unwinder unwinder;
	bool is_loaded;
};

/* The start of glibc's r_debug_extended, which chains dlmopen's namespaces from version 2 on. */
struct name_space {
	struct r_debug debug;
	const struct name_space *next;
};

static struct module modules[KERF_MAX_MODULES];
static _Atomic unsigned module_count;
static const struct name_space *first_name_space;
static uint64_t vdso;
static bool leaves_patching_to_kerf;

struct kerf_wire_hooked kerf_rt_hooked[KERF_MAX_MODULES];
_Atomic uint32_t kerf_rt_unloads;

static struct module *find_entry(const void *dynamic)
{
	for (unsigned i = 0; i < module_count; i++)
		if (modules[i].dynamic == dynamic)
			return &modules[i];
	return NULL;
}

static const char *base_name(const char *path)
{
	const char *name = path;

	for (; *path; path++)
		if (*path == '/')
			name = path + 1;
	return name;
}

static void hook(struct module *module, const struct kerf_wire_reply *answer)
{
	struct kerf_wire_hooked *hooked = &kerf_rt_hooked[module - modules];
	struct kerf_wire_mailbox *mailbox;
	struct kerf_rt_patching patching;
	struct kerf_wire_reply reply;

	kerf_rt_place_stubs(module->plan, module->bias, answer->start, answer->end, &patching);
	module->stubs = patching.stubs;
	hooked->bias = module->bias;
	hooked->plan = (uintptr_t)module->plan;
	hooked->stubs = patching.error ? 0 : (uintptr_t)patching.stubs;
	kerf_rt_control.module_count = module_count;
	if (!patching.error && !leaves_patching_to_kerf)
		patching.error = kerf_rt_rewrite_code(module->plan, module->bias, true, &patching);
	mailbox = kerf_rt_begin_request(KERF_REQUEST_PATCHED);
	if (!mailbox)
		return;
	mailbox->request.address = (uintptr_t)patching.stubs;
	mailbox->request.error = patching.error;
	mailbox->request.skipped_patches = patching.skipped;
	if (kerf_rt_ask(mailbox, &reply))
		kerf_rt_space = reply.space;
}

static void set_program_path(struct kerf_wire_request *request)
{
	long length = kerf_rt_syscall(SYS_readlink, "/proc/self/exe", request->path, PATH_MAX - 1);

	/* With no base, the loader was run as a command, and it is what the link names. */
	if (length > 0 && getauxval(AT_BASE)) {
		request->path[length] = '\0';
		return;
	}
	request->path[0] = '\0';
	kerf_rt_set_request_path(request, (const char *)getauxval(AT_EXECFN));
}

static bool ask_about(const struct link_map *map, const char *program_name,
		      struct kerf_wire_reply *reply)
{
	struct kerf_wire_mailbox *mailbox =
		kerf_rt_begin_request(program_name ? KERF_REQUEST_PROGRAM : KERF_REQUEST_LIBRARY);
	struct kerf_wire_request *request;

	if (!mailbox)
		return false;
	request = &mailbox->request;
	request->bias = map->l_addr;
	request->address = (uintptr_t)map->l_ld;
	if (map->l_ld == _DYNAMIC) {
		request->kind = KERF_REQUEST_RUNTIME;
		request->address = (uintptr_t)kerf_arch_thunks;
	} else if (program_name) {
		set_program_path(request);
	} else if (map->l_addr != vdso) {
		kerf_rt_set_request_path(request, map->l_name);
	}
	kerf_rt_append(request->loaded_as, sizeof(request->loaded_as),
		       base_name(program_name ? program_name : map->l_name));
	return kerf_rt_ask(mailbox, reply);
}

/* @program_name is NULL for a library. */
static void add(const struct link_map *map, const char *program_name)
{
	struct module *module = find_entry(NULL);
	struct kerf_wire_reply reply;

	if (!module && module_count < KERF_MAX_MODULES)
		module = &modules[module_count++];
	if (!module || !ask_about(map, program_name, &reply))
		return;
	kerf_rt_space = reply.space;
	module->dynamic = map->l_ld;
	module->is_loaded = true;
	module->bias = map->l_addr;
	module->number = reply.module;
	module->unwind_table = kerf_rt_session_at(reply.unwind_table);
	module->plan = kerf_rt_session_at(reply.plan);
	module->unwinder = (struct kerf_rt_unwinder){ reply.unwinder, (void *)reply.get_cfa };
	module->stubs = NULL;
	module->start = reply.start;
	if (module->plan)
		hook(module, &reply);
	module->size = reply.end - reply.start;
	if (reply.is_timed)
		kerf_rt_probes_warm_up();
}

static void free_entry(struct module *module)
{
	uint8_t *stubs = module->stubs;

	kerf_rt_hooked[module - modules].stubs = 0;
	module->dynamic = NULL;
	module->unwind_table = NULL;
	module->stubs = NULL;
	if (stubs)
		kerf_rt_syscall(SYS_munmap, stubs, module->plan->stubs_size);
}

static void forget(struct module *module)
{
	module->size = 0;
	kerf_rt_unloads++;
	free_entry(module);
}

/* Their ranges stay, since exceptions may still pass through thunks. */
void kerf_rt_modules_forget(void)
{
	for (unsigned i = 0; i < module_count; i++)
		free_entry(&modules[i]);
}

bool kerf_rt_modules_unpatch(void)
{
	for (unsigned i = 0; i < module_count; i++) {
		struct kerf_rt_patching patching = { .stubs = modules[i].stubs };

		if (patching.stubs &&
		    kerf_rt_rewrite_code(modules[i].plan, modules[i].bias, false, &patching))
			return false;
	}
	return true;
}

static const struct name_space *next_name_space(const struct name_space *space)
{
	return space->debug.r_version >= 2 ? space->next : NULL;
}

static bool is_consistent(void)
{
	for (const struct name_space *space = first_name_space; space;
	     space = next_name_space(space))
		if (space->debug.r_state != RT_CONSISTENT)
			return false;
	return true;
}

static void catch_up(void)
{
	const struct name_space *space;

	for (unsigned i = 0; i < module_count; i++)
		modules[i].is_loaded = false;
	for (space = first_name_space; space; space = next_name_space(space)) {
		for (const struct link_map *map = space->debug.r_map; map; map = map->l_next) {
			struct module *module = map->l_ld ? find_entry(map->l_ld) : NULL;

			if (module)
				module->is_loaded = true;
			else if (map->l_ld)
				add(map, NULL);
		}
	}
	for (unsigned i = 0; i < module_count; i++)
		if (modules[i].dynamic && !modules[i].is_loaded)
			forget(&modules[i]);
}

void kerf_rt_modules_update(void)
{
	if (is_consistent())
		catch_up();
}

static void find_loader(void)
{
	const struct link_map *program = _r_debug.r_map;

	/* A program that names _r_debug has a copy, which the loader does not keep up to date. */
	first_name_space = (const void *)&_r_debug;
	for (const ElfW(Dyn) *entry = program->l_ld; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
			first_name_space = (const void *)entry->d_un.d_ptr;
	vdso = getauxval(AT_SYSINFO_EHDR);
}

static bool announce_all(const char *program_name)
{
	struct kerf_wire_mailbox *mailbox;
	struct kerf_wire_reply reply;

	if (!find_entry(_r_debug.r_map->l_ld))
		add(_r_debug.r_map, program_name);
	kerf_rt_modules_update();
	mailbox = kerf_rt_begin_request(KERF_REQUEST_READY);
	return mailbox && kerf_rt_ask(mailbox, &reply) && reply.is_allowed;
}

bool kerf_rt_modules_init(const char *program_name)
{
	find_loader();
	return announce_all(program_name);
}

bool kerf_rt_modules_prepare(const char *program_name)
{
	find_loader();
	if (!is_consistent())
		return false;
	leaves_patching_to_kerf = true;
	announce_all(program_name);
	leaves_patching_to_kerf = false;
	return is_consistent();
}

void kerf_rt_modules_describe(struct kerf_walk_code *code)
{
	if (kerf_rt_is_thunk(code->address)) {
		code->is_thunk = true;
		code->thunk_return = kerf_rt_thunk_return(code->address);
		return;
	}
	for (unsigned i = 0; i < module_count; i++) {
		const struct module *module = &modules[i];
		uint64_t size = module->size;
		uint64_t in_stubs = code->address - (uintptr_t)module->stubs;

		if (size && module->stubs && in_stubs < module->plan->stubs_size)
			kerf_walk_leave_stub(code, module->plan, in_stubs, module->bias);
		if (code->address - module->start >= size)
			continue;
		if (module->unwind_table)
			code->row = kerf_wire_find_row(module->unwind_table,
						       code->address - module->bias);
		return;
	}
}

static const struct module *find_holder(uint64_t address)
{
	for (unsigned i = 0; i < module_count; i++)
		if (address - modules[i].start < modules[i].size)
			return &modules[i];
	return NULL;
}

uint64_t kerf_rt_modules_place(uint64_t address)
{
	const struct module *module = find_holder(address);

	return module ? kerf_wire_place(module->number, address - module->bias) : 0;
}

struct kerf_rt_unwinder kerf_rt_modules_find_unwinder(uint64_t address)
{
	for (unsigned i = 0; i < module_count; i++)
		if (modules[i].unwinder.kind && address - modules[i].start < modules[i].size)
			return modules[i].unwinder;
	return (struct kerf_rt_unwinder){ KERF_UNWINDER_OTHER, NULL };
}
