/* Calls that no codelet can hold. Each mode calls the function cut, which does what the mode says.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/shm.h>
#include <unistd.h>
#include <x86intrin.h>

#include "../sample/burn.h"

static sem_t asked, answered;
static atomic_int is_answered;
static int ends[2];
static jmp_buf back;
static volatile unsigned long long kept;

KEPT void cut(void (*body)(void))
{
	body();
}

static void *answer(void *unused)
{
	sem_wait(&asked);
	is_answered = 1;
	sem_post(&answered);
	CHECK(write(ends[1], "", 1) == 1);
	return NULL;
}

static void wait_for_answer(void)
{
	sem_post(&asked);
	sem_wait(&answered);
}

static void spin_for_answer(void)
{
	sem_post(&asked);
	while (!is_answered)
		;
}

static void read_answer(void)
{
	sem_post(&asked);
	CHECK(read(ends[0], &(char){ 0 }, 1) == 1);
}

static void start_thread(void)
{
	pthread_t thread;

	CHECK(!sem_init(&asked, 0, 0) && !sem_init(&answered, 0, 0) && !pipe(ends));
	CHECK(!pthread_create(&thread, NULL, answer, NULL));
}

static void jump_out(void)
{
	longjmp(back, 1);
}

static void leave(void)
{
	puts("done");
	exit(0);
}

static void count_signal(int number)
{
	kept++;
}

static void take_signal(void)
{
	CHECK(signal(SIGUSR1, count_signal) != SIG_ERR && !raise(SIGUSR1) && kept == 1);
}

static void read_cycles(void)
{
	kept = __rdtsc();
}

static void make_odd_call(void)
{
	kept = shmctl(-1, IPC_STAT, NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*body)(void);
		int has_partner;
	} modes[] = {
		{ "waiting", wait_for_answer, 1 }, { "spinning", spin_for_answer, 1 },
		{ "reading", read_answer, 1 },     { "starting", start_thread, 0 },
		{ "jumping", jump_out, 0 },        { "leaving", leave, 0 },
		{ "signalled", take_signal, 0 },   { "cycles", read_cycles, 0 },
		{ "odd_call", make_odd_call, 0 },
	};
	static unsigned mode;

	while (strcmp(modes[mode].name, argv[1]) != 0)
		mode++;
	if (modes[mode].has_partner)
		start_thread();
	if (!setjmp(back))
		cut(modes[mode].body);
	puts("done");
	return 0;
}
