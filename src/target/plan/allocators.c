#include "target/plan/allocators.h"

#include "wire/heap.h"

#define GIVES(how, allocator)                                                                      \
	.service = KERF_SERVICE_##how, .notice = KERF_ALLOCATOR_##allocator,                       \
	.loss = "some allocations may be missed"
#define FREES                                                                                      \
	.service = KERF_SERVICE_FREE, .notice = KERF_ALLOCATOR_COUNT,                              \
	.loss = "some frees may be missed, and shown as leaks"

#define NOTHROW "RKSt9nothrow_t"
#define ALIGNED "St11align_val_t"
#define FORMS(name, ...)                                                                           \
	{ name, __VA_ARGS__ }, { name NOTHROW, __VA_ARGS__ }, { name ALIGNED, __VA_ARGS__ },       \
	{                                                                                          \
		name ALIGNED NOTHROW, __VA_ARGS__                                                  \
	}

/* Of two names for one function, the first counts. */
static const KerfService allocators[] = {
	{ "malloc", GIVES(ALLOCATE, MALLOC) },
	{ "calloc", GIVES(ALLOCATE, CALLOC) },
	{ "realloc", GIVES(REALLOCATE, REALLOC) },
	{ "reallocarray", GIVES(REALLOCATE, REALLOCARRAY) },
	{ "posix_memalign", GIVES(ALLOCATE_INTO, POSIX_MEMALIGN) },
	{ "memalign", GIVES(ALLOCATE, MEMALIGN) },
	{ "aligned_alloc", GIVES(ALLOCATE, ALIGNED_ALLOC) },
	{ "valloc", GIVES(ALLOCATE, VALLOC) },
	{ "pvalloc", GIVES(ALLOCATE, PVALLOC) },
	{ "mallocx", GIVES(ALLOCATE, MALLOCX) },
	{ "rallocx", GIVES(REALLOCATE, RALLOCX) },
	FORMS("_Znwm", GIVES(ALLOCATE, NEW)),
	FORMS("_Znam", GIVES(ALLOCATE, NEW)),
	{ "free", FREES },
	{ "cfree", FREES },
	{ "free_sized", FREES },
	{ "free_aligned_sized", FREES },
	{ "dallocx", FREES },
	{ "sdallocx", FREES },
	FORMS("_ZdlPv", FREES),
	FORMS("_ZdaPv", FREES),
	FORMS("_ZdlPvm", FREES),
	FORMS("_ZdaPvm", FREES),
};

/* jemalloc and tcmalloc, where they are called by their own names: in Redis and Rust, for two. */
static const char *const prefixes[] = { "", "je_", "_rjem_", "tc_" };

static void add_use(KerfBinary *binary, const KerfService *service, uint64_t address, GArray *uses)
{
	KerfServiceUse use = { service, kerf_binary_find_function(binary, address) };

	for (guint i = 0; i < uses->len; i++)
		if (g_array_index(uses, KerfServiceUse, i).function == use.function)
			return;
	if (use.function && use.function->address == address)
		g_array_append_val(uses, use);
}

/* A module with no malloc is no allocator: libstdc++'s operator new only calls one. */
static void find_exported(KerfBinary *binary, const char *prefix, GArray *uses)
{
	for (size_t i = 0; i < G_N_ELEMENTS(allocators); i++) {
		g_autofree char *symbol = g_strconcat(prefix, allocators[i].symbol, NULL);
		KerfFunction export;

		if (kerf_binary_find_export(binary, symbol, &export))
			add_use(binary, &allocators[i], export.address, uses);
		else if (!i)
			return;
	}
}

static bool has_own_malloc(const KerfFunction *functions, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (g_strcmp0(functions[i].symbol, "malloc") == 0)
			return true;
	return false;
}

/* A program exports only what some library asks for, which may not include operator new. */
static void find_hidden(KerfBinary *binary, const KerfFunction *function, bool takes_bare_names,
			GArray *uses)
{
	/* No header declares that one any more, so it may be a function of the program's own. */
	if (!function->symbol || g_str_equal(function->symbol, "cfree"))
		return;
	for (size_t p = takes_bare_names ? 0 : 1; p < G_N_ELEMENTS(prefixes); p++)
		for (size_t i = 0; g_str_has_prefix(function->symbol, prefixes[p]) &&
				   i < G_N_ELEMENTS(allocators);
		     i++)
			if (g_str_equal(function->symbol + strlen(prefixes[p]),
					allocators[i].symbol))
				add_use(binary, &allocators[i], function->address, uses);
}

void kerf_allocators_find(KerfBinary *binary, bool is_program, GArray *uses)
{
	size_t count = 0;
	const KerfFunction *functions =
		is_program ? kerf_binary_get_functions(binary, &count) : NULL;
	bool is_allocator = has_own_malloc(functions, count);

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		find_exported(binary, prefixes[i], uses);
	for (size_t i = 0; i < count; i++)
		find_hidden(binary, &functions[i], is_allocator, uses);
}
