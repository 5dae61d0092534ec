#include "runtime/hooks/patch.h"

#include <errno.h>
#include <sys/mman.h>

#include "arch/hooks.h"
#include "runtime/exec.h"
#include "runtime/heap/allocators.h"
#include "runtime/locking.h"
#include "runtime/system.h"

#define SEARCH_STEP (UINT64_C(1) << 20)

static uint64_t page_down(uint64_t address)
{
	return address & ~(KERF_ARCH_PAGE_SIZE - 1);
}

static uint64_t page_up(uint64_t address)
{
	return page_down(address + KERF_ARCH_PAGE_SIZE - 1);
}

/* Memory that a relative jump reaches from all of the module. */
static uint8_t *map_near(uint64_t start, uint64_t end, uint64_t size)
{
	const uint64_t reach = KERF_ARCH_JUMP_REACH - SEARCH_STEP;
	uint64_t lowest = end > reach + SEARCH_STEP ? end - reach : SEARCH_STEP;
	uint64_t highest = page_down(start + reach - size);
	uint8_t *stubs = kerf_rt_map(0, size);

	if ((uintptr_t)stubs >= lowest && (uintptr_t)stubs <= highest)
		return stubs;
	if (stubs)
		kerf_rt_syscall(SYS_munmap, stubs, size);
	stubs = NULL;
	for (uint64_t top = page_down(start); !stubs && top >= lowest + size; top -= SEARCH_STEP)
		stubs = kerf_rt_map(top - size, size);
	/* Above a program lies its heap, so stay as far from it as possible. */
	for (uint64_t at = highest; !stubs && at >= end + SEARCH_STEP; at -= SEARCH_STEP)
		stubs = kerf_rt_map(at, size);
	return stubs;
}

static void fill_stubs(const struct kerf_wire_plan *plan, uint64_t bias, uint8_t *stubs)
{
	typedef uint32_t __attribute__((aligned(1), may_alias)) displacement;
	const uint32_t *fixups = kerf_wire_fixups(plan);
	void **services = (void **)stubs;

	kerf_rt_copy(stubs, kerf_wire_stubs(plan), plan->stubs_size);
	for (uint32_t i = 0; i < plan->fixup_count; i++)
		*(displacement *)(stubs + fixups[i]) += (uint32_t)(bias - (uintptr_t)stubs);
	services[KERF_SERVICE_ENTER] = kerf_arch_enter;
	services[KERF_SERVICE_ENTER_GENERAL] = kerf_arch_enter_general;
	services[KERF_SERVICE_PROBE] = kerf_arch_probe;
	services[KERF_SERVICE_PROBE_VALUE] = kerf_arch_probe_value;
	services[KERF_SERVICE_NOTIFY] = kerf_arch_notify;
	services[KERF_SERVICE_SYSTEM_CALL] = kerf_arch_system_call;
	services[KERF_SERVICE_EXECVE] = kerf_rt_execve;
	services[KERF_SERVICE_EXECVEAT] = kerf_rt_execveat;
	services[KERF_SERVICE_FEXECVE] = kerf_rt_fexecve;
	services[KERF_SERVICE_MLOCKALL] = kerf_rt_mlockall;
	services[KERF_SERVICE_ALLOCATE] = kerf_rt_allocate;
	services[KERF_SERVICE_ALLOCATE_INTO] = kerf_rt_allocate_into;
	services[KERF_SERVICE_REALLOCATE] = kerf_rt_reallocate;
	services[KERF_SERVICE_FREE] = kerf_rt_free;
}

static bool rewrite(const struct kerf_wire_patch *patch, uint64_t bias, const uint8_t *stubs,
		    bool applies)
{
	uint8_t *code = (uint8_t *)(bias + patch->address), jump[KERF_PATCH_SIZE];
	const uint8_t *expected = applies ? patch->original : jump;

	kerf_arch_encode_jump(jump, (uintptr_t)code, (uintptr_t)stubs + patch->stub);
	for (unsigned i = 0; i < KERF_PATCH_SIZE; i++)
		if (code[i] != expected[i])
			return false;
	kerf_rt_copy(code, applies ? jump : patch->original, KERF_PATCH_SIZE);
	return true;
}

static int protect(uint64_t start, uint64_t end, int protection)
{
	return (int)-kerf_rt_syscall(SYS_mprotect, start, end - start, protection);
}

int kerf_rt_rewrite_code(const struct kerf_wire_plan *plan, uint64_t bias, bool applies,
			 struct kerf_rt_patching *result)
{
	const struct kerf_wire_patch *patches = kerf_wire_patches(plan);

	/* A run of adjacent pages at a time: what lies between runs may not be code. */
	for (uint32_t first = 0, next; first < plan->patch_count; first = next) {
		uint64_t start = page_down(bias + patches[first].address), end = start;
		int error;

		for (next = first;
		     next < plan->patch_count && page_down(bias + patches[next].address) <= end;
		     next++)
			end = page_up(bias + patches[next].address + KERF_PATCH_SIZE);
		error = protect(start, end, PROT_READ | PROT_WRITE | PROT_EXEC);
		if (error)
			return error;
		for (uint32_t i = first; i < next; i++)
			result->skipped += !rewrite(&patches[i], bias, result->stubs, applies);
		protect(start, end, PROT_READ | PROT_EXEC);
	}
	return 0;
}

void kerf_rt_place_stubs(const struct kerf_wire_plan *plan, uint64_t bias, uint64_t start,
			 uint64_t end, struct kerf_rt_patching *result)
{
	uint64_t size = page_up(plan->stubs_size);
	uint8_t *stubs = map_near(start, end, size);

	result->stubs = stubs;
	result->skipped = 0;
	result->error = ENOMEM;
	if (!stubs)
		return;
	fill_stubs(plan, bias, stubs);
	result->error = protect((uintptr_t)stubs, (uintptr_t)stubs + size, PROT_READ | PROT_EXEC);
}
