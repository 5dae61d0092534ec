#include "target/plan/system_calls.h"

#include "arch/cpu.h"

typedef struct {
	GArray *windows;
	unsigned missed;
	KerfCode *at_start; /* what moves for a hook on the function at hand, or NULL */
} Search;

static void add_window(KerfCode window, void *data)
{
	Search *search = data;

	if (window.size)
		g_array_append_val(search->windows, window);
	else if (search->at_start &&
		 search->at_start->address + search->at_start->size == window.address)
		search->at_start->size += KERF_ARCH_SYSCALL_SIZE;
	else
		search->missed++;
}

/* As a .cold fragment may. Branches within a function have been seen to already. */
static void drop_if_entered(const KerfBranch *branch, void *data)
{
	Search *search = data;

	for (guint i = 0; i < search->windows->len; i++) {
		uint64_t offset = branch->to - g_array_index(search->windows, KerfCode, i).address;

		if (offset && offset < KERF_PATCH_SIZE) {
			g_array_remove_index(search->windows, i);
			search->missed++;
			return;
		}
	}
}

GArray *kerf_system_calls_find(KerfBinary *binary, KerfHookPlace *places, size_t count,
			       unsigned *missed)
{
	Search search = { g_array_new(FALSE, FALSE, sizeof(KerfCode)), 0, NULL };
	size_t function_count;
	const KerfFunction *functions = kerf_binary_get_functions(binary, &function_count);
	KerfHookPlace *place = places;

	for (const KerfFunction *function = functions;
	     function < functions + function_count && !kerf_hookable_refuse_module(binary);
	     function++) {
		KerfCode code = kerf_hookable_read(binary, function);
		uint64_t from = function->address;

		while (place < places + count && place->function < function)
			place++;
		search.at_start =
			place < places + count && place->function == function && !place->refusal
				? &place->displacement.moved
				: NULL;
		if (search.at_start)
			from = search.at_start->address + search.at_start->size;
		if (kerf_arch_may_make_system_call(code))
			kerf_arch_visit_system_calls(code, from, add_window, &search);
	}
	kerf_hookable_visit_branches_into(binary, search.windows, drop_if_entered, &search);
	*missed = search.missed;
	return search.windows;
}
