#include "codelet/capture/openmp.h"

#include <unistd.h>

#include "arch/relink.h"
#include "arch/team.h"
#include "wire/floats.h"

#define DOOR_PREFIX "GOMP_parallel"
/* A team adds up a reduction in another order. */
#define REDUCTION_TOLERANCE 1e-4

#define SCHEDULES(prefix, suffix, dynamic, guided)                                                 \
	{ prefix "dynamic" suffix, dynamic }, { prefix "nonmonotonic_dynamic" suffix, dynamic },   \
		{ prefix "guided" suffix, guided },                                                \
	{                                                                                          \
		prefix "nonmonotonic_guided" suffix, guided                                        \
	}

static const struct {
	const char *symbol;
	enum kerf_wire_team_service service;
} services[] = {
	{ "GOMP_parallel", KERF_TEAM_PARALLEL },
	SCHEDULES("GOMP_parallel_loop_", "", KERF_TEAM_PARALLEL_DYNAMIC, KERF_TEAM_PARALLEL_GUIDED),
	SCHEDULES("GOMP_loop_", "_start", KERF_TEAM_START_DYNAMIC, KERF_TEAM_START_GUIDED),
	SCHEDULES("GOMP_loop_ull_", "_start", KERF_TEAM_START_UNSIGNED_DYNAMIC,
		  KERF_TEAM_START_UNSIGNED_GUIDED),
	SCHEDULES("GOMP_loop_", "_next", KERF_TEAM_NEXT, KERF_TEAM_NEXT),
	SCHEDULES("GOMP_loop_ull_", "_next", KERF_TEAM_NEXT, KERF_TEAM_NEXT),
	{ "GOMP_loop_end", KERF_TEAM_BARRIER },
	{ "GOMP_loop_end_nowait", KERF_TEAM_NOTHING },
	{ "GOMP_barrier", KERF_TEAM_BARRIER },
	{ "GOMP_single_start", KERF_TEAM_SINGLE },
	{ "GOMP_critical_start", KERF_TEAM_LOCK },
	{ "GOMP_critical_name_start", KERF_TEAM_LOCK },
	{ "GOMP_atomic_start", KERF_TEAM_LOCK },
	{ "GOMP_critical_end", KERF_TEAM_UNLOCK },
	{ "GOMP_critical_name_end", KERF_TEAM_UNLOCK },
	{ "GOMP_atomic_end", KERF_TEAM_UNLOCK },
	{ "omp_get_thread_num", KERF_TEAM_NUMBER },
	{ "omp_get_thread_num_", KERF_TEAM_NUMBER },
	{ "omp_get_num_threads", KERF_TEAM_SIZE },
	{ "omp_get_num_threads_", KERF_TEAM_SIZE },
};

bool kerf_openmp_is_body(const KerfFunction *function)
{
	return function->symbol && strstr(function->symbol, "._omp_fn.");
}

static uint64_t find_in_libgomp(const GArray *modules, const char *symbol)
{
	for (guint i = 0; i < modules->len; i++) {
		const KerfLoaded *loaded = &g_array_index(modules, KerfLoaded, i);
		KerfFunction function;

		if (g_str_has_prefix(loaded->module->name, "libgomp") &&
		    kerf_binary_find_export(loaded->module->binary, symbol, &function))
			return loaded->bias + function.address;
	}
	return 0;
}

unsigned kerf_openmp_find_doors(const KerfLoaded *own, const GArray *modules, uint64_t *doors,
				unsigned most)
{
	bool is_libgomp = g_str_has_prefix(own->module->name, "libgomp");
	unsigned count = 0;

	for (size_t i = 0; count < most && g_str_has_prefix(services[i].symbol, DOOR_PREFIX); i++)
		if ((is_libgomp || kerf_binary_imports(own->module->binary, services[i].symbol)) &&
		    (doors[count] = find_in_libgomp(modules, services[i].symbol)))
			count++;
	return count;
}

void kerf_openmp_redirect(const KerfTake *take, const GArray *modules)
{
	for (size_t i = 0; i < G_N_ELEMENTS(services); i++) {
		uint64_t address = find_in_libgomp(modules, services[i].symbol);
		uint8_t jump[KERF_ARCH_FAR_JUMP_SIZE];

		kerf_arch_encode_far_jump(jump, KERF_TEAM_TABLE + (uint64_t)services[i].service *
									  KERF_TEAM_SLOT_SIZE);
		if (address && pwrite(take->before->memory, jump, sizeof(jump), (off_t)address) < 0)
			return;
	}
}

bool kerf_openmp_agrees(const void *before, const void *replayed, const void *team, size_t size)
{
	const uint8_t *old = before, *ours = replayed, *theirs = team;

	/* What only the team changed may be libgomp's own. */
	for (size_t at = 0; at < size; at++) {
		size_t word = at / sizeof(uint64_t) * sizeof(uint64_t);

		if (ours[at] != theirs[at] && ours[at] != old[at] &&
		    !(kerf_wire_get_difference(ours + word, theirs + word, REDUCTION_TOLERANCE) <=
		      REDUCTION_TOLERANCE))
			return false;
	}
	return true;
}

struct kerf_arch_outcome kerf_openmp_mask_result(uint64_t pc, const GArray *modules)
{
	KerfResultBytes result = { 0 };

	for (guint i = 0; i < modules->len; i++) {
		const KerfLoaded *loaded = &g_array_index(modules, KerfLoaded, i);

		if (kerf_binary_find_function(loaded->module->binary, pc - loaded->bias))
			kerf_source_find_result(loaded->module->binary, pc - loaded->bias, &result);
	}
	return kerf_arch_mask_outcome(result.integers, result.vectors, result.long_doubles);
}
