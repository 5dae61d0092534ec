#include "tune/graft.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/relink.h"
#include "base/error.h"
#include "base/time.h"
#include "codelet/capture/ptrace/puppet.h"
#include "codelet/relink/link.h"
#include "target/proc.h"
#include "target/run/process.h"
#include "target/run/program.h"
#include "tune/gain.h"

#define PAGE KERF_ARCH_PAGE_SIZE
#define START_PATIENCE_NS (600 * KERF_NS_PER_SECOND)

typedef struct {
	KerfPuppet thread;
	int memory;
	GArray *modules; /* KerfLoaded */
	GArray *taken;   /* struct kerf_wire_range */
} Host;

static uint64_t read_entry(pid_t pid)
{
	g_autofree char *directory = g_strdup_printf("/proc/%d", pid);
	gsize size = 0;
	g_autofree Elf64_auxv_t *vector =
		(Elf64_auxv_t *)kerf_proc_read_in(directory, "auxv", &size);

	for (size_t i = 0; i < size / sizeof(*vector); i++)
		if (vector[i].a_type == AT_ENTRY)
			return vector[i].a_un.a_val;
	return 0;
}

/* By then the loader has bound the libraries. */
static bool run_to_entry(pid_t pid, KerfStop *stop)
{
	while ((*stop = kerf_stop_await(pid, START_PATIENCE_NS)).kind > KERF_STOP_GONE &&
	       !stop->slots) {
		KerfStop child = stop->kind == KERF_STOP_BIRTH
					 ? kerf_stop_await(stop->child, START_PATIENCE_NS)
					 : (KerfStop){ 0 };

		if (child.kind)
			kerf_stop_detach(&child);
		if (stop->kind == KERF_STOP_EXEC &&
		    !kerf_arch_watch(pid, 0, read_entry(pid), false))
			return false;
		kerf_stop_resume(stop, false);
	}
	kerf_arch_unwatch(pid, 0);
	return stop->slots;
}

static const KerfLoaded *find_module(const Host *host, json_object *origin, GError **error)
{
	const char *name = kerf_winner_get_text(origin, "module"), *cause = "has not loaded";

	for (guint i = 0; i < host->modules->len; i++) {
		const KerfLoaded *loaded = &g_array_index(host->modules, KerfLoaded, i);
		const char *build_id = kerf_binary_get_info(loaded->module->binary)->build_id;

		if (build_id ? g_str_equal(build_id, kerf_winner_get_text(origin, "build_id"))
			     : g_str_equal(loaded->module->name, name))
			return loaded;
		if (g_str_equal(loaded->module->name, name))
			cause = "has another build of";
	}
	(void)kerf_fail(error,
			"the program %s %s when it starts" KERF_FIX
			"run the very build that was captured, with no script around it",
			cause, name);
	return NULL;
}

static KerfVariantCode *link_graft(const Host *host, KerfGraft *graft, const KerfLoaded *own,
				   uint64_t function, GError **error)
{
	g_autoptr(GString) text = kerf_scope_describe(
		own, function, host->modules,
		kerf_arch_state_get_thread_pointer(&host->thread.state), host->memory);
	g_autoptr(KerfScope) scope = kerf_scope_parse(text->str);
	KerfLinkage linkage = { .scope = scope,
				.symbol = graft->compilation.symbol,
				.result = json_object_get_string(
					json_object_object_get(graft->origin, "result")),
				.near = function,
				.taken = host->taken,
				.keeps_addresses = graft->keeps_addresses };

	return kerf_link_variant(&linkage, graft->object, error);
}

static bool place(Host *host, uint64_t address, const void *bytes, uint64_t size,
		  uint64_t code_size)
{
	return kerf_puppet_call(&host->thread, SYS_mmap, address, size, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
				UINT64_MAX) == (int64_t)address &&
	       pwrite(host->memory, bytes, size, (off_t)address) == (ssize_t)size &&
	       kerf_puppet_call(&host->thread, SYS_mprotect, address, code_size,
				PROT_READ | PROT_EXEC) == 0;
}

static bool install(Host *host, KerfGraft *graft, GError **error)
{
	const KerfLoaded *own = find_module(host, graft->origin, error);
	const KerfFunction *function =
		own ? kerf_binary_find_function(
			      own->module->binary,
			      g_ascii_strtoull(kerf_winner_get_text(graft->origin, "address"), NULL,
					       16))
		    : NULL;
	g_autoptr(KerfVariantCode) code = NULL;
	g_autoptr(GBytes) guard = NULL;
	uint8_t jump[KERF_PATCH_SIZE];
	uint64_t entry, guard_at;

	if (!function || function->size < KERF_PATCH_SIZE ||
	    !g_str_has_prefix(function->symbol ?: "", graft->compilation.symbol))
		return own &&
		       kerf_fail(error,
				 "%s is not where it was, or is too short for a jump" KERF_FIX
				 "capture and tune it again",
				 graft->compilation.symbol);
	entry = own->bias + function->address;
	if (!(code = link_graft(host, graft, own, entry, error)))
		return false;
	g_array_append_val(host->taken,
			   ((struct kerf_wire_range){ code->address,
						      code->address + KERF_VARIANT_MAX_BYTES }));
	guard = kerf_arch_make_guard(code->entry, &code->result);
	guard_at = code->address + code->bytes->len;
	kerf_arch_encode_jump(jump, entry, guard_at);
	return (place(host, code->address, code->bytes->data, code->bytes->len, code->code_size) &&
		place(host, guard_at, g_bytes_get_data(guard, NULL), g_bytes_get_size(guard),
		      PAGE) &&
		pwrite(host->memory, jump, sizeof(jump), (off_t)entry) == sizeof(jump)) ||
	       kerf_fail(error,
			 "cannot put %s into the program" KERF_FIX
			 "check that nothing forbids it executable memory",
			 graft->compilation.symbol);
}

static uint64_t find_call_instruction(const GArray *modules)
{
	uint64_t found = 0;

	for (guint i = modules->len; i-- && !found;) {
		const KerfLoaded *loaded = &g_array_index(modules, KerfLoaded, i);
		uint64_t start = kerf_binary_get_info(loaded->module->binary)->code_start;
		KerfCode code = { .address = loaded->bias + start };

		code.bytes = kerf_binary_get_bytes(loaded->module->binary, start, &code.size);
		found = code.bytes ? kerf_arch_find_call_instruction(code) : 0;
	}
	return found;
}

static bool install_all(pid_t pid, KerfModules *modules, KerfGraft *grafts, size_t count,
			GError **error)
{
	g_autoptr(GArray) maps = kerf_proc_read_maps(pid);
	g_autoptr(GArray) loaded = kerf_sights_list_modules(maps, pid, modules);
	g_autoptr(GArray) taken = g_array_new(FALSE, FALSE, sizeof(struct kerf_wire_range));
	g_autofree char *memory = g_strdup_printf("/proc/%d/mem", pid);
	Host host = { { .tid = pid, .instruction = find_call_instruction(loaded) },
		      open(memory, O_RDWR | O_CLOEXEC),
		      loaded,
		      taken };
	bool is_fine = kerf_puppet_take(&host.thread) ||
		       kerf_fail(error, "the program ended as it started");

	for (guint i = 0; i < maps->len; i++)
		g_array_append_val(taken, ((struct kerf_wire_range){
						  g_array_index(maps, KerfProcMap, i).start,
						  g_array_index(maps, KerfProcMap, i).end }));
	for (size_t i = 0; is_fine && i < count; i++)
		is_fine = install(&host, &grafts[i], error);
	kerf_puppet_release(&host.thread);
	close(host.memory);
	return is_fine;
}

static bool start(KerfProcess *process, KerfModules *modules, KerfGraft *grafts, size_t count,
		  KerfStop *stop, GError **error)
{
	sigset_t child, old;
	bool is_fine;

	if (!kerf_stop_seize(process->pid))
		return kerf_fail(error,
				 "cannot link into %s" KERF_CAUSE "ptrace is refused: %s" KERF_FIX
				 "see kerf doctor",
				 process->path, g_strerror(errno));
	if (!kerf_process_release(process, error))
		return false;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, &old);
	is_fine =
		(run_to_entry(process->pid, stop) ||
		 kerf_fail(
			 error,
			 "%s did not get to its entry point" KERF_FIX
			 "check that it runs without Kerf, and that hardware breakpoints work here",
			 process->path)) &&
		(!count || install_all(process->pid, modules, grafts, count, error));
	sigprocmask(SIG_SETMASK, &old, NULL);
	if (!is_fine) {
		kill(process->pid, SIGKILL);
		kerf_process_reap(process, true);
	}
	return is_fine;
}

bool kerf_graft_run(char *const *command, KerfModules *modules, KerfGraft *grafts, size_t count,
		    uint64_t *wall_ns, int *status, GError **error)
{
	g_autofree char *path = kerf_program_find(command[0], error);
	g_auto(GStrv) environment = g_get_environ();
	KerfProcess *process =
		path ? kerf_process_prepare(path, command, environment, NULL, error) : NULL;
	KerfStop stop;
	bool has_started = process && start(process, modules, grafts, count, &stop, error);

	if (has_started) {
		uint64_t began = kerf_monotonic_ns();

		kerf_stop_detach(&stop);
		kerf_process_reap(process, true);
		*wall_ns = kerf_monotonic_ns() - began;
		*status = process->status;
	}
	kerf_process_free(process);
	return has_started;
}
