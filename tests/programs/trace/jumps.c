/* Calls that are interrupted or left by signals, longjmp, other stacks and the end of a thread. */
#define _GNU_SOURCE
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

#include "tally.h"

#define ROUNDS 100

static sigjmp_buf landing;
static volatile sig_atomic_t signals;

NOINLINE long t_leaf(long x)
{
	COUNT();
	return x + 1;
}

NOINLINE void t_through(void (*next)(void))
{
	COUNT();
	next();
	BARRIER();
}

NOINLINE void t_jump(void)
{
	COUNT();
	siglongjmp(landing, 1);
}

NOINLINE void t_land(void (*next)(void))
{
	COUNT();
	if (!sigsetjmp(landing, 1))
		t_through(next);
	t_leaf(0);
	BARRIER();
}

static void long_jump(void)
{
	for (int i = 0; i < ROUNDS; i++)
		t_land(t_jump);
}

static void t_jump_from_handler(int signo)
{
	COUNT();
	siglongjmp(landing, signo);
}

static void raise_signal(void)
{
	raise(SIGUSR1);
}

static void handler_jump(void)
{
	signal(SIGUSR1, t_jump_from_handler);
	for (int i = 0; i < ROUNDS; i++)
		t_land(raise_signal);
}

static void t_handler(int signo)
{
	COUNT();
	signals = t_leaf(signals);
}

static void set_timer(long microseconds)
{
	struct timeval period = { 0, microseconds };

	setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
}

static void run_storm(void (*handler)(int), long microseconds)
{
	signal(SIGALRM, handler);
	set_timer(microseconds);
	for (long i = 0; signals < 1000 && i < 1000000; i++)
		CHECK(t_leaf(i) == i + 1);
	set_timer(0);
}

static void storm(void)
{
	run_storm(t_handler, 50);
}

NOINLINE void t_backtracing_handler(int signo)
{
	void *addresses[32];

	COUNT();
	signals += backtrace(addresses, LENGTH(addresses)) > 0;
}

/* As a program's own profiler or crash reporter would. The first backtrace loads the unwinder. */
static void backtracing_storm(void)
{
	t_backtracing_handler(0);
	run_storm(t_backtracing_handler, 100);
}

/* Most of the loop's time is in the hooks, so that is where most jumps start. */
static void jumping_storm(void)
{
	signal(SIGALRM, t_jump_from_handler);
	for (volatile int round = 0; round < 300; round++) {
		if (sigsetjmp(landing, 1))
			continue;
		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = { 0, 50 } }, NULL);
		for (int i = 0; i < 20000; i++)
			t_leaf(i);
		for (;;)
			pause();
	}
}

/* The thread's first traced call is in the handler, just above a guard page. */
static void *signal_on_small_stack(void *unused)
{
	char *guard = mmap(NULL, 4096 + 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	stack_t stack = { .ss_sp = guard + 4096, .ss_size = 8192 };

	mprotect(stack.ss_sp, stack.ss_size, PROT_READ | PROT_WRITE);
	CHECK(!sigaltstack(&stack, NULL));
	raise(SIGUSR1);
	for (int i = 0; i < ROUNDS; i++)
		t_through(raise_signal);
	return unused;
}

static void *run_thread(void *(*start)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;
	void *result;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 64 * 1024);
	CHECK(!pthread_create(&thread, &attributes, start, argument));
	pthread_join(thread, &result);
	return result;
}

static void small_stack(void)
{
	struct sigaction action = { .sa_handler = t_handler, .sa_flags = SA_ONSTACK };

	sigaction(SIGUSR1, &action, NULL);
	run_thread(signal_on_small_stack, NULL);
	signal_on_small_stack(NULL);
}

NOINLINE void t_leave_thread(void)
{
	COUNT();
	pthread_exit((void *)42);
}

NOINLINE void t_be_cancelled(void)
{
	COUNT();
	pthread_cancel(pthread_self());
	for (;;)
		pause();
}

static void t_clean_up(void *unused)
{
	COUNT();
	puts("cleaned up");
}

static void *end_early(void *how)
{
	void (*volatile clean_up)(void *) = t_clean_up;

	pthread_cleanup_push(clean_up, NULL);
	t_through(how);
	pthread_cleanup_pop(0);
	return NULL;
}

static void thread_exit(void)
{
	CHECK(run_thread(end_early, t_leave_thread) == (void *)42);
}

static void thread_cancel(void)
{
	CHECK(run_thread(end_early, t_be_cancelled) == PTHREAD_CANCELED);
}

static ucontext_t scheduler, fibers[2], *current;

NOINLINE void t_yield(void)
{
	COUNT();
	swapcontext(current, &scheduler);
	BARRIER();
}

NOINLINE void t_resume(ucontext_t *fiber)
{
	COUNT();
	swapcontext(&scheduler, current = fiber);
	BARRIER();
}

static void t_fiber(void)
{
	COUNT();
	for (int i = 0; i < ROUNDS; i++)
		t_through(t_yield);
}

static void switch_stacks(void)
{
	static char stacks[LENGTH(fibers)][64 * 1024];

	for (size_t i = 0; i < LENGTH(fibers); i++) {
		getcontext(&fibers[i]);
		fibers[i].uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = sizeof(stacks[i]) };
		fibers[i].uc_link = &scheduler;
		makecontext(&fibers[i], t_fiber, 0);
	}
	for (size_t i = 0; i < (ROUNDS + 1) * LENGTH(fibers); i++)
		t_resume(&fibers[i % LENGTH(fibers)]);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "longjmp", long_jump },
		{ "handler_jump", handler_jump },
		{ "storm", storm },
		{ "backtracing_storm", backtracing_storm },
		{ "jumping_storm", jumping_storm },
		{ "small_stack", small_stack },
		{ "thread_exit", thread_exit },
		{ "thread_cancel", thread_cancel },
		{ "switch_stacks", switch_stacks },
	};

	return run_modes(argv, modes, LENGTH(modes));
}
