/* Great numbers of threads, processes and call sites, and odd thread lives. Needs -mno-red-zone. */
#include <errno.h>
#include <pthread.h>
#include <sys/wait.h>

#include "tally.h"

/* Each return address needs a thunk of its own. */
#define CALL_FROM_PLACES(count) __asm__ volatile(".rept " #count "; call t_step; .endr" ::: "cc")

static pthread_barrier_t barrier;

/* Changes no register, so assembly can call it freely. */
__attribute__((used, no_caller_saved_registers, target("general-regs-only"))) NOINLINE void
t_step(void)
{
	COUNT();
}

static void run_threads(size_t count, void *(*start)(void *))
{
	pthread_t threads[count];
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 64 * 1024);
	pthread_barrier_init(&barrier, NULL, count);
	for (size_t i = 0; i < count; i++)
		CHECK(!pthread_create(&threads[i], &attributes, start, NULL));
	for (size_t i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void *step_and_meet(void *unused)
{
	t_step();
	pthread_barrier_wait(&barrier);
	t_step();
	return unused;
}

static void threads_at_once(void)
{
	run_threads(300, step_and_meet);
}

static void threads_in_turn(void)
{
	for (int i = 0; i < 5000; i++)
		run_threads(1, step_and_meet);
}

static void processes_in_turn(void)
{
	for (int i = 0; i < 300; i++) {
		if (!fork()) {
			t_step();
			flush_tally();
			_exit(0);
		}
		wait(NULL);
	}
}

static void *meet_and_step(void *unused)
{
	pthread_barrier_wait(&barrier);
	CALL_FROM_PLACES(3000);
	return unused;
}

static void race(void)
{
	run_threads(4, meet_and_step);
}

static void call_sites(void)
{
	CALL_FROM_PLACES(200000);
}

static pthread_mutex_t released, abandoned;

static void *abandon_mutex(void *unused)
{
	pthread_mutex_lock(&released);
	t_step();
	pthread_mutex_lock(&abandoned);
	pthread_mutex_unlock(&released);
	return unused;
}

/* Kerf learns of a thread's death from the list that also holds these. */
static void robust_mutexes(void)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&released, &attributes);
	pthread_mutex_init(&abandoned, &attributes);
	run_threads(1, abandon_mutex);
	CHECK(!pthread_mutex_trylock(&released) && pthread_mutex_trylock(&abandoned) == EOWNERDEAD);
}

static void *outlive_main(void *main_thread)
{
	pthread_join((pthread_t)main_thread, NULL);
	t_step();
	return NULL;
}

static void main_thread_exit(void)
{
	pthread_t thread;

	t_step();
	pthread_create(&thread, NULL, outlive_main, (void *)pthread_self());
	pthread_exit(NULL);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "threads_at_once", threads_at_once },
		{ "threads_in_turn", threads_in_turn },
		{ "processes_in_turn", processes_in_turn },
		{ "race", race },
		{ "call_sites", call_sites },
		{ "robust_mutexes", robust_mutexes },
		{ "main_thread_exit", main_thread_exit },
	};

	return run_modes(argv, modes, LENGTH(modes));
}
