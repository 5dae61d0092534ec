/* Does the things that samplers disturb, and fails if it was disturbed. */
#define _GNU_SOURCE
#include <execinfo.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static volatile sig_atomic_t signals, is_ready;

KEPT void work(int ms)
{
	BURN(ms);
}

static void in_thread(void *(*run)(void *))
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, run, NULL));
	pthread_join(thread, NULL);
}

static void count_signal(int signal)
{
	signals++;
}

static void work_in_handler(int signal)
{
	work(100);
}

/* With a guard page below it, so that an overflow is a crash. */
static void use_small_signal_stack(void)
{
	char *pages = mmap(NULL, 4096 + 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(!mprotect(pages + 4096, 8192, PROT_READ | PROT_WRITE));
	CHECK(!sigaltstack(&(stack_t){ .ss_sp = pages + 4096, .ss_size = 8192 }, NULL));
}

static void small_signal_stack(char **arguments)
{
	use_small_signal_stack();
	work(200);
}

static void on_small_signal_stack(char **arguments)
{
	struct sigaction action = { .sa_handler = work_in_handler, .sa_flags = SA_ONSTACK };

	use_small_signal_stack();
	sigaction(SIGUSR1, &action, NULL);
	work(100);
	raise(SIGUSR1);
}

static void *work_unsignalled(void *unused)
{
	sigset_t set;

	work(200);
	sigpending(&set);
	CHECK(sigisemptyset(&set));
	return NULL;
}

static void block_signals(char **arguments)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	in_thread(work_unsignalled);
}

static void reset_signals(char **arguments)
{
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	work(200);
}

static void own_sigprof(char **arguments)
{
	struct itimerval every = { .it_interval.tv_usec = 20000, .it_value.tv_usec = 20000 };

	signal(SIGPROF, count_signal);
	setitimer(ITIMER_PROF, &every, NULL);
	work(300);
	CHECK(signals >= 2 && signals <= 40);
}

static void clean_up(void *unused)
{
	signals++;
}

static void *await_cancel(void *is_asynchronous)
{
	pthread_cleanup_push(clean_up, NULL);
	work(50);
	if (is_asynchronous)
		pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	is_ready = 1;
	for (;;)
		if (!is_asynchronous)
			pause();
	pthread_cleanup_pop(0);
}

static void cancel(char **arguments)
{
	for (long i = 0; i < 2; i++) {
		pthread_t thread;
		void *result;

		is_ready = 0;
		pthread_create(&thread, NULL, await_cancel, (void *)i);
		while (!is_ready)
			usleep(1000);
		pthread_cancel(thread);
		pthread_join(thread, &result);
		CHECK(result == PTHREAD_CANCELED && signals == i + 1);
	}
	work(100);
}

static void sleeps(char **arguments)
{
	int epoll = epoll_create1(0);
	struct epoll_event event;

	for (int i = 0; i < 100; i++) {
		work(2);
		for (int j = 0; j < 10; j++) {
			CHECK(!nanosleep(&(struct timespec){ .tv_nsec = 1000 }, NULL));
			CHECK(!select(0, NULL, NULL, NULL, &(struct timeval){ .tv_usec = 1 }));
		}
		CHECK(!poll(NULL, 0, 1));
		CHECK(!epoll_wait(epoll, &event, 1, 1));
	}
}

static void *churn(void *unused)
{
	void *frames[16];

	for (double end = thread_ms() + 100; thread_ms() < end;)
		for (int size = 1; size < 100000; size += 997) {
			void *volatile block = malloc(size);

			free(block);
			CHECK(backtrace(frames, 16) > 1);
		}
	return NULL;
}

static void allocate(char **arguments)
{
	in_thread(churn);
	churn(NULL);
	work(200);
}

/* A timer or a pending signal that outlived exec would kill the next program. */
static void exec_chain(char **arguments)
{
	char left[16];

	work(5);
	snprintf(left, sizeof(left), "%d", arguments[0] ? atoi(arguments[0]) - 1 : 40);
	if (strcmp(left, "0"))
		CHECK(!execl("/proc/self/exe", "habits", "exec_chain", left, NULL));
}

static void close_descriptors(char **arguments)
{
	closefrom(3);
	if (!fork()) {
		setsid();
		work(200);
		_exit(0);
	}
	wait(NULL);
}

static void *work_briefly(void *unused)
{
	work(10);
	return NULL;
}

static void short_threads(char **arguments)
{
	for (int i = 0; i < 30; i++)
		in_thread(work_briefly);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "small_signal_stack", small_signal_stack },
		{ "on_small_signal_stack", on_small_signal_stack },
		{ "block_signals", block_signals },
		{ "reset_signals", reset_signals },
		{ "own_sigprof", own_sigprof },
		{ "cancel", cancel },
		{ "sleeps", sleeps },
		{ "allocate", allocate },
		{ "exec_chain", exec_chain },
		{ "close_descriptors", close_descriptors },
		{ "short_threads", short_threads },
		{ NULL },
	};

	return run_mode(modes, argv);
}
