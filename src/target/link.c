#include "target/link.h"

#include <fcntl.h>
#include <unistd.h>

#include "target/run/process.h"
#include "target/run/program.h"

KerfLink *kerf_link_new(struct kerf_wire_settings settings, uint64_t ring_bytes,
			KerfModules *modules, KerfPlanner *planner, KerfNotes *notes,
			GError **error)
{
	KerfSession *session = kerf_session_new(settings, ring_bytes, error);
	KerfLink *link;

	if (!session)
		return NULL;
	link = g_new(KerfLink, 1);
	*link = (KerfLink){
		.session = session,
		.spaces = kerf_spaces_new(),
		.modules = modules,
		.planner = planner,
		.notes = notes,
		.sends_unwind_tables = settings.sample_period_ns || settings.heap_mode,
		.runtime_fd = -1,
		.spaces_by_pid = g_hash_table_new(NULL, NULL),
		.execs = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	if (settings.sample_period_ns)
		kerf_planner_use_timers(planner);
	if (settings.reads_usage || settings.counter_count)
		kerf_planner_flag_bounds(planner);
	if (settings.heap_mode)
		kerf_planner_wrap_allocators(planner);
	if (settings.is_causal) {
		kerf_planner_make_causal(planner);
		link->points = kerf_points_new(session, planner, notes);
	}
	return link;
}

void kerf_link_free(KerfLink *link)
{
	if (!link)
		return;
	kerf_points_free(link->points);
	kerf_session_free(link->session);
	g_ptr_array_unref(link->spaces);
	g_hash_table_unref(link->spaces_by_pid);
	g_hash_table_unref(link->execs);
	if (link->runtime_fd >= 0)
		close(link->runtime_fd);
	g_free(link->last_missed_exec);
	g_free(link);
}

/* The loader splits its list at spaces and colons and expands $, with no way to escape them. */
static char *name_runtime(KerfLink *link)
{
	const char *path = kerf_modules_get_runtime(link->modules)->path;

	if (!strpbrk(path, " :$"))
		return g_strdup(path);
	link->runtime_fd = open(path, O_RDONLY | O_CLOEXEC);
	return g_strdup_printf("/proc/%d/fd/%d", getpid(), link->runtime_fd);
}

char **kerf_link_make_environment(KerfLink *link)
{
	g_autofree char *address = kerf_session_format_address(link->session);
	g_autofree char *runtime = name_runtime(link);
	g_autofree char *preload = g_strjoin(":", runtime, g_getenv(KERF_PRELOAD_VARIABLE), NULL);
	char **environment =
		g_environ_setenv(g_get_environ(), KERF_PRELOAD_VARIABLE, preload, TRUE);

	return g_environ_setenv(environment, KERF_SESSION_VARIABLE, address, TRUE);
}

const KerfSpace *kerf_link_get_space(const KerfLink *link, uint32_t pid)
{
	return g_hash_table_lookup(link->spaces_by_pid, GUINT_TO_POINTER(pid));
}

void kerf_link_inherit_space(KerfLink *link, uint32_t pid, const KerfSpace *space)
{
	if (space && !kerf_link_get_space(link, pid))
		g_hash_table_insert(link->spaces_by_pid, GUINT_TO_POINTER(pid), (gpointer)space);
}

static uint64_t publish(KerfLink *link, const KerfModule *module, GBytes *bytes)
{
	uint64_t offset = bytes ? kerf_session_publish(link->session, bytes) : 0;

	if (bytes && !offset)
		kerf_notes_warn(link->notes,
				"%s is neither traced nor unwound: the memory for plans is full",
				module->name);
	return offset;
}

static KerfModule *open_module(KerfLink *link, const struct kerf_wire_request *request,
			       uint32_t pid)
{
	if (request->kind == KERF_REQUEST_RUNTIME)
		return kerf_modules_get_runtime(link->modules);
	if (!*request->path)
		return kerf_modules_get_vdso(link->modules);
	return kerf_modules_open(link->modules, request->path, pid, 0);
}

static void identify_unwinder(const KerfModule *module, uint64_t bias,
			      struct kerf_wire_reply *reply)
{
	KerfFunction get_cfa;

	if (g_str_equal(module->name, "libgcc_s.so.1")) {
		reply->unwinder = KERF_UNWINDER_LIBGCC;
	} else if (g_str_equal(module->name, "libunwind.so.8") &&
		   kerf_binary_find_export(module->binary, "_Unwind_GetCFA", &get_cfa)) {
		reply->unwinder = KERF_UNWINDER_LIBUNWIND;
		reply->get_cfa = bias + get_cfa.address;
	}
}

static const KerfSpace *add_module(KerfLink *link, const KerfSpace *space,
				   const struct kerf_wire_request *request, uint32_t pid,
				   struct kerf_wire_reply *reply)
{
	KerfModule *module = open_module(link, request, pid);
	const KerfBinaryInfo *info = module->binary ? kerf_binary_get_info(module->binary) : NULL;
	KerfMapping mapping = { .module = module, .bias = request->bias };
	GBytes *plan = NULL;

	if (!info || (!module->is_runtime && request->address != request->bias + info->dynamic)) {
		kerf_notes_warn(link->notes, "%s is neither traced nor named: %s", module->path,
				info ? "the file is not the one that was loaded" : module->problem);
		return kerf_spaces_extend(link->spaces, space, mapping);
	}
	mapping.start = reply->start = request->bias + info->start;
	mapping.end = reply->end = request->bias + info->end;
	identify_unwinder(module, request->bias, reply);
	if (link->sends_unwind_tables)
		reply->unwind_table = publish(link, module, kerf_module_get_unwind_table(module));
	/* The vdso, which has no path, cannot be written to. */
	if (*request->path)
		plan = kerf_planner_plan(link->planner, module, request->loaded_as,
					 space ? space->oldest->mapping.module : module);
	if (link->points)
		kerf_points_learn_hooks(link->points);
	else
		reply->is_timed = g_hash_table_contains(
			kerf_planner_get_hooks(link->planner)->timed_modules, module);
	reply->module = module->index;
	reply->plan = publish(link, module, plan);
	mapping.plan = plan ? g_bytes_get_data(plan, NULL) : NULL;
	return kerf_spaces_extend(link->spaces, space, mapping);
}

static const KerfSpace *add_thunks(KerfLink *link, const KerfSpace *space, uint64_t address)
{
	KerfMapping thunks = { .kind = KERF_MAPPING_THUNKS,
			       .start = address,
			       .end = address + (uint64_t)KERF_THUNK_COUNT * KERF_THUNK_SIZE };

	return kerf_spaces_extend(link->spaces, space, thunks);
}

static const KerfSpace *add_stubs(KerfLink *link, const KerfSpace *space,
				  const struct kerf_wire_request *request)
{
	KerfMapping stubs;

	if (!space || !space->mapping.plan)
		return space;
	stubs = space->mapping;
	if (request->error) {
		link->has_failed_patch = true;
		kerf_notes_warn(link->notes, "cannot patch %s in memory, so it is not traced: %s",
				stubs.module->name, g_strerror(request->error));
	} else if (request->skipped_patches) {
		link->has_failed_patch = true;
		kerf_notes_warn(
			link->notes,
			"%u functions of %s are not traced: their code in memory is not the "
			"file's, as under a debugger",
			request->skipped_patches, stubs.module->name);
	}
	if (!request->address)
		return space;
	stubs.kind = KERF_MAPPING_STUBS;
	stubs.start = request->address;
	stubs.end = stubs.start + stubs.plan->stubs_size;
	return kerf_spaces_extend(link->spaces, space, stubs);
}

static void note_missed_exec(KerfLink *link, const char *path, const char *cause,
			     const char *detail)
{
	g_free(link->last_missed_exec);
	link->last_missed_exec = g_strdup_printf("Kerf's runtime could not follow into %s: %s%s",
						 path, cause, detail);
	kerf_notes_warn(link->notes, "%s", link->last_missed_exec);
}

static bool allow_exec(KerfLink *link, const struct kerf_wire_request *request, uint32_t pid)
{
	g_autofree char *path = kerf_path_from_process(request->path, pid);
	KerfProgramKind kind = kerf_program_classify(path);

	g_hash_table_remove(link->execs, GUINT_TO_POINTER(pid));
	/* Such an exec fails by itself, and the program deals with that. */
	if (kind == KERF_PROGRAM_BROKEN || kind == KERF_PROGRAM_ORPHANED)
		return false;
	if (kind != KERF_PROGRAM_ORDINARY)
		note_missed_exec(link, request->path, "it is ", kerf_program_describe(kind));
	else if (request->error)
		note_missed_exec(link, request->path, "its process cannot read the runtime: ",
				 g_strerror(request->error));
	else
		return g_hash_table_insert(link->execs, GUINT_TO_POINTER(pid),
					   g_strdup(request->path));
	return false;
}

/* Go runs programs without libc, so there the variables must stay for the children's sake. */
static bool may_hide_variables(const KerfLink *link, const KerfSpace *space)
{
	const KerfModule *program = space ? space->oldest->mapping.module : NULL;

	return kerf_planner_hooks_exec(link->planner) && !link->has_failed_patch && program &&
	       program->binary && !kerf_binary_get_info(program->binary)->is_go;
}

static struct kerf_wire_reply answer(KerfLink *link, const struct kerf_wire_request *request,
				     uint32_t pid)
{
	const KerfSpace *space = kerf_spaces_get(link->spaces, request->space);
	struct kerf_wire_reply reply = { 0 };
	int point;

	switch (request->kind) {
	case KERF_REQUEST_PROGRAM:
		g_hash_table_remove(link->execs, GUINT_TO_POINTER(pid));
		space = add_module(link, NULL, request, pid, &reply);
		break;
	case KERF_REQUEST_LIBRARY:
		space = add_module(link, space, request, pid, &reply);
		break;
	case KERF_REQUEST_RUNTIME:
		space = add_module(link, space, request, pid, &reply);
		space = add_thunks(link, space, request->address);
		break;
	case KERF_REQUEST_PATCHED:
		space = add_stubs(link, space, request);
		break;
	case KERF_REQUEST_READY:
		link->ready_count++;
		reply.is_allowed = may_hide_variables(link, space);
		break;
	case KERF_REQUEST_EXEC:
		reply.is_allowed = allow_exec(link, request, pid);
		break;
	case KERF_REQUEST_POINT:
		point = link->points
				? kerf_points_add_coz(link->points, request->path, request->address)
				: -1;
		reply.is_allowed = point >= 0;
		reply.start = MAX(point, 0);
		break;
	default:
		break;
	}
	reply.space = space ? space->id : 0;
	g_hash_table_insert(link->spaces_by_pid, GUINT_TO_POINTER(pid), (gpointer)space);
	return reply;
}

static void serve(KerfLink *link, struct kerf_wire_mailbox *mailbox)
{
	struct kerf_wire_request request = mailbox->request;

	request.path[sizeof(request.path) - 1] = '\0';
	request.loaded_as[sizeof(request.loaded_as) - 1] = '\0';
	mailbox->reply = answer(link, &request, mailbox->pid);
	mailbox->state = KERF_MAILBOX_ANSWERED;
	kerf_futex_wake(&mailbox->state);
}

void kerf_link_serve(KerfLink *link)
{
	struct kerf_wire_mailbox *mailboxes = link->session->shared->mailboxes;
	/* They are taken in order, so this is when the dead have to give theirs back. */
	bool are_scarce = mailboxes[KERF_MAILBOX_COUNT / 2].pid != 0;

	for (struct kerf_wire_mailbox *mailbox = mailboxes;
	     mailbox < mailboxes + KERF_MAILBOX_COUNT; mailbox++) {
		uint32_t owner = mailbox->pid;

		if (mailbox->state == KERF_MAILBOX_ASKED)
			serve(link, mailbox);
		else if (are_scarce && owner && !kerf_process_is_alive(owner))
			atomic_compare_exchange_strong(&mailbox->pid, &owner, 0);
	}
}

static gboolean has_ended_unseen(gpointer pid, gpointer path, gpointer link)
{
	if (kerf_process_is_alive(GPOINTER_TO_UINT(pid)))
		return false;
	note_missed_exec(link, path, "it never started there, ",
			 "as happens under another user, a low ulimit -v, or an early end");
	return true;
}

bool kerf_link_is_in_use(KerfLink *link)
{
	g_hash_table_foreach_remove(link->execs, has_ended_unseen, link);
	return g_hash_table_size(link->execs) || kerf_session_count_processes(link->session);
}
