#include "target/attach/locks.h"

typedef struct {
	uint64_t start, size;
} Range;

struct KerfLocks {
	const KerfImage *image;
	GArray *ranges;         /* of the functions that hold locks, or wait for one */
	GHashTable *allocators; /* the modules besides libc that define malloc */
};

/* Most of libc's own functions have no name, but on the stack they lie inside one of these. */
static const char *const locking[] = {
	"malloc",
	"calloc",
	"realloc",
	"free",
	"memalign",
	"valloc",
	"posix_memalign",
	"pvalloc",
	"mallopt",
	"aligned_alloc",
	"malloc_trim",
	"malloc_info",
	"mallinfo",
	"mallinfo2",
	"malloc_stats",
	"fork",
	"dl_iterate_phdr",
	"dlopen",
	"dlmopen",
	"dlclose",
	"dlsym",
	"dlvsym",
	"dladdr",
	"dlerror",
	"pthread_create",
	"exit",
	"__register_atfork",
	"__lll_lock_wait_private",
};

static bool is_libc(const KerfModule *module)
{
	return g_str_equal(module->name, "libc.so.6") ||
	       g_str_equal(module->name, "libpthread.so.0");
}

static bool is_program(const KerfModule *module)
{
	return kerf_binary_get_info(module->binary)->has_interpreter && !is_libc(module);
}

static void add_range(KerfLocks *locks, const KerfMapping *mapping, const char *symbol)
{
	KerfFunction function;

	if (kerf_binary_find_export(mapping->module->binary, symbol, &function))
		g_array_append_vals(locks->ranges,
				    &(Range){ mapping->bias + function.address, function.size }, 1);
}

KerfLocks *kerf_locks_new(const KerfImage *image)
{
	KerfLocks *locks = g_new(KerfLocks, 1);

	*locks = (KerfLocks){ image, g_array_new(FALSE, FALSE, sizeof(Range)),
			      g_hash_table_new(NULL, NULL) };
	for (guint i = 0; i < image->mappings->len; i++) {
		const KerfMapping *mapping = &g_array_index(image->mappings, KerfMapping, i);
		size_t count;

		if (!is_libc(mapping->module) && !kerf_mapping_find_export(mapping, "malloc"))
			continue;
		for (size_t j = 0; j < G_N_ELEMENTS(locking); j++)
			add_range(locks, mapping, locking[j]);
		if (!is_libc(mapping->module))
			g_hash_table_add(locks->allocators, mapping->module);
		/* Now, and not while a thread is stopped. */
		if (is_program(mapping->module))
			kerf_binary_get_functions(mapping->module->binary, &count);
	}
	return locks;
}

void kerf_locks_free(KerfLocks *locks)
{
	if (!locks)
		return;
	g_array_unref(locks->ranges);
	g_hash_table_unref(locks->allocators);
	g_free(locks);
}

/* An allocator that is linked into the program can be told from the rest only by its names. */
static bool may_allocate(const KerfMapping *mapping, uint64_t address, bool is_blocked)
{
	static const char *const hints[] = { "alloc", "free", "arena", "tcache", "je_", "mi_" };
	const KerfFunction *function;

	if (!is_program(mapping->module))
		return true;
	function = kerf_binary_find_function(mapping->module->binary, address - mapping->bias);
	if (!function || !function->symbol)
		return !is_blocked;
	for (size_t i = 0; i < G_N_ELEMENTS(hints); i++)
		if (strstr(function->symbol, hints[i]))
			return true;
	return false;
}

static bool may_hold_lock(const KerfLocks *locks, const KerfCodeFrame *frame, bool is_blocked)
{
	const KerfModule *module = frame->mapping ? frame->mapping->module : NULL;
	uint64_t address = frame->pc - !frame->is_interrupted;

	/* A signal may have come anywhere. */
	if (frame->saved_at)
		return true;
	if (!module)
		return false;
	for (guint i = 0; i < locks->ranges->len; i++)
		if (address - g_array_index(locks->ranges, Range, i).start <
		    g_array_index(locks->ranges, Range, i).size)
			return true;
	return module->is_runtime || g_str_has_prefix(module->name, "ld-linux") ||
	       (g_hash_table_contains(locks->allocators, module) &&
		may_allocate(frame->mapping, address, is_blocked));
}

static bool runs_in_libc(const GArray *frames, guint index)
{
	const KerfMapping *mapping =
		index < frames->len ? g_array_index(frames, KerfCodeFrame, index).mapping : NULL;

	return mapping && is_libc(mapping->module);
}

bool kerf_locks_are_free(const KerfLocks *locks, const KerfThreadState *state)
{
	g_autoptr(GArray) frames = kerf_image_walk(locks->image, state);
	bool is_blocked = kerf_arch_state_is_blocked(state);

	for (guint i = 0; i < frames->len; i++)
		if (may_hold_lock(locks, &g_array_index(frames, KerfCodeFrame, i), is_blocked))
			return false;
	if (!runs_in_libc(frames, 0) || is_blocked)
		return frames->len;
	/* Tail calls hide what it came for, unless it is in a leaf such as memcpy or getpid. */
	return g_array_index(frames, KerfCodeFrame, 0).is_frameless && frames->len > 1 &&
	       !runs_in_libc(frames, 1);
}
