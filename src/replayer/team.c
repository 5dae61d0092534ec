/*
 * A team of threads for OpenMP regions. libgomp's own pool was left behind with the program, and
 * making another would change the heap and libc's state, which a replay has to verify.
 */
#include <linux/sched.h>
#include <stdatomic.h>

#include "arch/team.h"
#include "replayer/replayer.h"

#define STACKS KERF_PLACE(128)
#define STACK_SIZE (UINT64_C(64) << 20)
#define SPINS_BEFORE_YIELDING 2000

struct loop {
	uint64_t start, end, step, count, chunk;
	uint64_t before; /* the iterations of all the region's earlier loops */
	bool is_guided;
};

static _Alignas(KERF_ARCH_CACHE_LINE) struct member {
	struct loop loop;
	unsigned nesting, locks;
	uint8_t apart[KERF_ARCH_CACHE_LINE];
} members[KERF_MAX_TEAM];

static struct {
	void (*body)(void *);
	void *data;
	struct loop loop;
	unsigned size, allowed;
	_Alignas(KERF_ARCH_CACHE_LINE) _Atomic uint64_t regions;
	_Alignas(KERF_ARCH_CACHE_LINE) _Atomic uint64_t claimed;
	_Alignas(KERF_ARCH_CACHE_LINE) _Atomic uint64_t arrived, passed, finished;
	_Alignas(KERF_ARCH_CACHE_LINE) _Atomic bool is_locked;
} team;

/* The threads share one thread pointer, and are told apart by their stacks. */
static struct member *get_self(void)
{
	uint64_t index = ((uintptr_t)__builtin_frame_address(0) - STACKS) / STACK_SIZE;

	return &members[index < KERF_MAX_TEAM ? index : 0];
}

static int get_size(void)
{
	return get_self()->nesting == 1 ? (int)team.size : 1;
}

static int get_number(void)
{
	return get_self()->nesting == 1 ? (int)(get_self() - members) : 0;
}

static void relax(unsigned *spins)
{
	if (++*spins > SPINS_BEFORE_YIELDING)
		kerf_syscall(SYS_sched_yield);
}

static void await(_Atomic uint64_t *counter, uint64_t value)
{
	for (unsigned spins = 0; *counter < value;)
		relax(&spins);
}

static void barrier(void)
{
	uint64_t passed = team.passed;

	if (get_size() == 1)
		return;
	if (++team.arrived < team.size) {
		await(&team.passed, passed + 1);
		return;
	}
	team.arrived = 0;
	team.passed++;
}

static void lock(void)
{
	for (unsigned spins = 0; !get_self()->locks && atomic_exchange(&team.is_locked, true);)
		relax(&spins);
	get_self()->locks++;
}

static void unlock(void)
{
	if (!--get_self()->locks)
		team.is_locked = false;
}

static void do_nothing(void)
{
}

/* All loops draw on one counter. A thread leaves a loop only when all of it has been claimed. */
static bool claim(uint64_t *from, uint64_t *to)
{
	struct loop *loop = &get_self()->loop;
	bool is_alone = get_size() == 1;
	uint64_t claimed = is_alone ? loop->before : team.claimed, first, take;

	do {
		first = is_alone ? 0 : claimed - loop->before;
		if (first >= loop->count)
			return false;
		take = loop->is_guided ? (loop->count - first + team.size - 1) / team.size : 0;
		take = take > loop->chunk ? take : loop->chunk;
		take = take < loop->count - first && !is_alone ? take : loop->count - first;
	} while (!is_alone &&
		 !atomic_compare_exchange_weak(&team.claimed, &claimed, claimed + take));
	*from = loop->start + first * loop->step;
	*to = first + take == loop->count ? loop->end : *from + take * loop->step;
	if (is_alone)
		loop->count = 0;
	return true;
}

static struct loop describe(bool is_up, bool is_empty, uint64_t start, uint64_t end, uint64_t step,
			    uint64_t chunk, bool is_guided)
{
	uint64_t stride = is_up ? step : -step, span = is_up ? end - start : start - end;

	return (struct loop){
		start, end,      step, is_empty ? 0 : (span - 1) / stride + 1, chunk ? chunk : 1,
		0,     is_guided
	};
}

static struct loop describe_signed(long start, long end, long step, long chunk, bool is_guided)
{
	return describe(step > 0, step > 0 ? start >= end : start <= end, start, end, step, chunk,
			is_guided);
}

static bool begin_loop(struct loop loop, uint64_t *from, uint64_t *to)
{
	struct member *self = get_self();

	loop.before = self->loop.before + self->loop.count;
	self->loop = loop;
	return claim(from, to);
}

static bool start_dynamic(long start, long end, long step, long chunk, uint64_t *from, uint64_t *to)
{
	return begin_loop(describe_signed(start, end, step, chunk, false), from, to);
}

static bool start_guided(long start, long end, long step, long chunk, uint64_t *from, uint64_t *to)
{
	return begin_loop(describe_signed(start, end, step, chunk, true), from, to);
}

static bool start_unsigned_dynamic(bool is_up, uint64_t start, uint64_t end, uint64_t step,
				   uint64_t chunk, uint64_t *from, uint64_t *to)
{
	return begin_loop(describe(is_up, is_up ? start >= end : start <= end, start, end, step,
				   chunk, false),
			  from, to);
}

static bool start_unsigned_guided(bool is_up, uint64_t start, uint64_t end, uint64_t step,
				  uint64_t chunk, uint64_t *from, uint64_t *to)
{
	return begin_loop(
		describe(is_up, is_up ? start >= end : start <= end, start, end, step, chunk, true),
		from, to);
}

static bool single(void)
{
	uint64_t from, to;

	return start_dynamic(0, 1, 1, 1, &from, &to);
}

static void take_part(void (*body)(void *), void *data, struct loop loop)
{
	struct member *self = get_self();
	struct loop outer = self->loop;

	self->nesting++;
	self->loop = loop;
	body(data);
	self->loop = outer;
	self->nesting--;
}

static void run_region(void (*body)(void *), void *data, unsigned asked, struct loop loop)
{
	bool is_outermost = !get_self()->nesting;

	if (is_outermost)
		team.size = asked == 1 ? 1 : team.allowed;
	if (!is_outermost || team.size == 1) {
		take_part(body, data, loop);
		return;
	}
	team.body = body;
	team.data = data;
	team.loop = loop;
	team.claimed = team.finished = 0;
	team.regions++;
	take_part(body, data, loop);
	await(&team.finished, team.size - 1);
}

static void parallel(void (*body)(void *), void *data, unsigned asked)
{
	run_region(body, data, asked, (struct loop){ 0 });
}

static void parallel_dynamic(void (*body)(void *), void *data, unsigned asked, long start, long end,
			     long step, long chunk)
{
	run_region(body, data, asked, describe_signed(start, end, step, chunk, false));
}

static void parallel_guided(void (*body)(void *), void *data, unsigned asked, long start, long end,
			    long step, long chunk)
{
	run_region(body, data, asked, describe_signed(start, end, step, chunk, true));
}

static void pin(uint64_t index)
{
	uint64_t set[KERF_MAX_CPU / 64] = { 0 }, cpu;

	if (!kerf_job->team.cpu_count)
		return;
	cpu = kerf_job->team.cpus[index % kerf_job->team.cpu_count] % KERF_MAX_CPU;
	set[cpu / 64] = UINT64_C(1) << cpu % 64;
	kerf_syscall(SYS_sched_setaffinity, 0, sizeof(set), set);
}

static _Noreturn void work(void)
{
	pin(get_self() - members);
	kerf_calls_confine_thread();
	for (uint64_t region = 1;; region++) {
		await(&team.regions, region);
		take_part(team.body, team.data, team.loop);
		team.finished++;
	}
}

static void fill_table(void)
{
	static const void *const services[KERF_TEAM_SERVICE_COUNT] = {
		[KERF_TEAM_PARALLEL] = parallel,
		[KERF_TEAM_PARALLEL_DYNAMIC] = parallel_dynamic,
		[KERF_TEAM_PARALLEL_GUIDED] = parallel_guided,
		[KERF_TEAM_START_DYNAMIC] = start_dynamic,
		[KERF_TEAM_START_GUIDED] = start_guided,
		[KERF_TEAM_START_UNSIGNED_DYNAMIC] = start_unsigned_dynamic,
		[KERF_TEAM_START_UNSIGNED_GUIDED] = start_unsigned_guided,
		[KERF_TEAM_NEXT] = claim,
		[KERF_TEAM_BARRIER] = barrier,
		[KERF_TEAM_NOTHING] = do_nothing,
		[KERF_TEAM_SINGLE] = single,
		[KERF_TEAM_LOCK] = lock,
		[KERF_TEAM_UNLOCK] = unlock,
		[KERF_TEAM_NUMBER] = get_number,
		[KERF_TEAM_SIZE] = get_size,
	};

	kerf_memory_map(KERF_TEAM_TABLE, PAGE, PROT_READ | PROT_WRITE);
	for (uint64_t i = 0, slot = KERF_TEAM_TABLE; i < KERF_TEAM_SERVICE_COUNT;
	     i++, slot += KERF_TEAM_SLOT_SIZE)
		kerf_arch_encode_jump((uint8_t *)slot, slot, (uintptr_t)services[i]);
	kerf_require(kerf_syscall(SYS_mprotect, KERF_TEAM_TABLE, PAGE, PROT_READ | PROT_EXEC),
		     KERF_TEAM_TABLE);
}

void kerf_team_start(void)
{
	if (!kerf_job->team.threads)
		return;
	fill_table();
	for (uint64_t i = 1; i < kerf_job->team.threads && i < KERF_MAX_TEAM; i++) {
		long result;

		kerf_memory_map(STACKS + i * STACK_SIZE + PAGE, STACK_SIZE - PAGE,
				PROT_READ | PROT_WRITE);
		result = kerf_arch_start_thread(CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND |
							CLONE_THREAD,
						STACKS + (i + 1) * STACK_SIZE - PAGE, work);
		if (result < 0)
			kerf_give_up(KERF_TROUBLE_THREADS, -result, 0);
	}
	pin(0);
}

void kerf_team_choose(bool is_whole)
{
	team.allowed = is_whole && kerf_job->team.threads ? kerf_job->team.threads : 1;
}
