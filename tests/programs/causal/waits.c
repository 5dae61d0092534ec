/*
 * Two parties take turns, in each of the ways to wait. Or one waits for something outside, while
 * the other works in the background.
 */
#define _GNU_SOURCE
#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "units.h"

/* Each is indexed by the party whose turn it announces. */
static int inlets[2], outlets[2], epolls[2];
static sem_t semaphores[2];
static atomic_int flags[2];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;

static void (*give)(int party), (*take)(int party);

KEPT void target(void)
{
	BURN(2);
}

KEPT void other(void)
{
	BURN(1);
}

static void *be_partner(void *unused)
{
	for (;;) {
		take(1);
		target();
		give(0);
	}
}

static void take_turns(void)
{
	EACH_UNIT
	{
		other();
		give(1);
		take(0);
	}
}

static void with_thread(void (*gives)(int), void (*takes)(int))
{
	give = gives;
	take = takes;
	start(be_partner);
	take_turns();
}

static void give_condition(int party)
{
	pthread_mutex_lock(&lock);
	flags[party] = 1;
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
}

static void take_condition(int party)
{
	pthread_mutex_lock(&lock);
	while (!atomic_exchange(&flags[party], 0))
		pthread_cond_wait(&changed, &lock);
	pthread_mutex_unlock(&lock);
}

static void condition(char **arguments)
{
	with_thread(give_condition, take_condition);
}

static void give_semaphore(int party)
{
	sem_post(&semaphores[party]);
}

static void take_semaphore(int party)
{
	CHECK(!sem_wait(&semaphores[party]));
}

static void semaphore(char **arguments)
{
	sem_init(&semaphores[0], 0, 0);
	sem_init(&semaphores[1], 0, 0);
	with_thread(give_semaphore, take_semaphore);
}

static void meet(int party)
{
	pthread_barrier_wait(&barrier);
}

/* On a busy machine the main thread could be the last at the barrier, and so not wait at all. */
static void let_main_block(void)
{
	char text[256];

	for (;;) {
		FILE *status = fopen("/proc/self/stat", "r");

		CHECK(status && fgets(text, sizeof(text), status) && !fclose(status));
		if (strrchr(text, ')')[2] == 'S')
			return;
		sched_yield();
	}
}

static void meet_first(int party)
{
	meet(party);
	if (party)
		let_main_block();
}

static void at_barrier(char **arguments)
{
	pthread_barrier_init(&barrier, NULL, 2);
	with_thread(meet, meet_first);
}

/* Made in place, as libgomp does. */
static void call_futex(atomic_int *word, long operation, long value)
{
	register long no_timeout __asm__("r10") = 0;
	long result = SYS_futex;

	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(word), "S"(operation), "d"(value), "r"(no_timeout)
			 : "rcx", "r11", "memory");
}

static void give_inline(int party)
{
	flags[party] = 1;
	call_futex(&flags[party], FUTEX_WAKE_PRIVATE, 1);
}

static void take_inline(int party)
{
	while (!atomic_exchange(&flags[party], 0))
		call_futex(&flags[party], FUTEX_WAIT_PRIVATE, 0);
}

static void inline_futex(char **arguments)
{
	with_thread(give_inline, take_inline);
}

static void take_futex(int party)
{
	while (!atomic_exchange(&flags[party], 0))
		syscall(SYS_futex, &flags[party], FUTEX_WAIT_PRIVATE, 0, NULL);
}

static void futex(char **arguments)
{
	with_thread(give_inline, take_futex);
}

static void give_flag(int party)
{
	flags[party] = 1;
}

KEPT void spin(int party)
{
	while (!atomic_exchange(&flags[party], 0))
		;
}

static void spinning(char **arguments)
{
	with_thread(give_flag, spin);
}

static void give_bytes(int party)
{
	CHECK(write(inlets[party], &(uint64_t){ 1 }, 8) == 8);
}

static void take_bytes(int party)
{
	CHECK(read(outlets[party], &(uint64_t){ 0 }, 8) == 8);
}

static void make_pipes(void)
{
	for (int party = 0, ends[2]; party < 2; party++) {
		CHECK(!pipe(ends));
		outlets[party] = ends[0];
		inlets[party] = ends[1];
	}
}

static void pipes(char **arguments)
{
	make_pipes();
	with_thread(give_bytes, take_bytes);
}

static void with_sockets(int first, int second)
{
	outlets[0] = inlets[1] = first;
	outlets[1] = inlets[0] = second;
	with_thread(give_bytes, take_bytes);
}

static void socket_pair(char **arguments)
{
	int ends[2];

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	with_sockets(ends[0], ends[1]);
}

static void tcp(char **arguments)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);

	CHECK(!bind(listener, (void *)&address, sizeof(address)) && !listen(listener, 1));
	getsockname(listener, (void *)&address, &(socklen_t){ sizeof(address) });
	CHECK(!connect(client, (void *)&address, sizeof(address)));
	with_sockets(client, accept(listener, NULL, NULL));
}

static void take_polled(int party)
{
	CHECK(poll(&(struct pollfd){ outlets[party], POLLIN }, 1, -1) == 1);
	take_bytes(party);
}

static void polled(char **arguments)
{
	make_pipes();
	with_thread(give_bytes, take_polled);
}

static void take_epolled(int party)
{
	CHECK(epoll_wait(epolls[party], &(struct epoll_event){ 0 }, 1, 60000) == 1);
	take_bytes(party);
}

static void epolled(char **arguments)
{
	for (int party = 0; party < 2; party++) {
		inlets[party] = outlets[party] = eventfd(0, 0);
		epolls[party] = epoll_create1(0);
		epoll_ctl(epolls[party], EPOLL_CTL_ADD, outlets[party],
			  &(struct epoll_event){ EPOLLIN });
	}
	with_thread(give_bytes, take_epolled);
}

static void thread_in_child(char **arguments)
{
	pid_t child;

	make_pipes();
	give = give_bytes;
	take = take_bytes;
	child = fork();
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pthread_join(start(be_partner), NULL);
	}
	take_turns();
	kill(child, SIGKILL);
	CHECK(wait(NULL) == child);
}

static void *run_target(void *unused)
{
	target();
	return NULL;
}

static void short_threads(char **arguments)
{
	EACH_UNIT
	pthread_join(start(run_target), NULL);
}

static void short_processes(char **arguments)
{
	EACH_UNIT
	{
		if (!fork())
			_exit(run_target(NULL) != NULL);
		wait(NULL);
	}
}

static void *be_background(void *unused)
{
	for (;;)
		target();
}

static void sleeping(char **arguments)
{
	start(be_background);
	EACH_UNIT
	CHECK(!usleep(2000));
}

static void timing_out(char **arguments)
{
	sem_init(&semaphores[0], 0, 0);
	start(be_background);
	EACH_UNIT
	{
		struct timespec soon;

		CHECK(!poll(NULL, 0, 1));
		clock_gettime(CLOCK_REALTIME, &soon);
		soon.tv_nsec += soon.tv_nsec < 999000000 ? 1000000 : 0;
		CHECK(sem_timedwait(&semaphores[0], &soon));
	}
}

/* Its stdin is a socket on which somebody answers. */
static void remote_peer(char **arguments)
{
	start(be_background);
	EACH_UNIT
	{
		give_bytes(0);
		take_bytes(0);
	}
}

KEPT void nap(void)
{
	CHECK(!usleep(3000));
}

static void *nap_before_barrier(void *unused)
{
	for (;;) {
		let_main_block();
		nap();
		meet(0);
	}
}

static void sleep_before_barrier(char **arguments)
{
	pthread_barrier_init(&barrier, NULL, 2);
	start(nap_before_barrier);
	EACH_UNIT
	meet(0);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "condition", condition },
		{ "semaphore", semaphore },
		{ "barrier", at_barrier },
		{ "futex", futex },
		{ "inline_futex", inline_futex },
		{ "spinning", spinning },
		{ "pipes", pipes },
		{ "socket_pair", socket_pair },
		{ "tcp", tcp },
		{ "poll", polled },
		{ "epoll", epolled },
		{ "thread_in_child", thread_in_child },
		{ "short_threads", short_threads },
		{ "short_processes", short_processes },
		{ "sleeping", sleeping },
		{ "timing_out", timing_out },
		{ "remote_peer", remote_peer },
		{ "sleep_before_barrier", sleep_before_barrier },
		{ NULL },
	};

	/* On a busy machine a thread that is woken would take the CPU before its waker can wait. */
	CHECK(!sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }));
	return run_mode(modes, argv);
}
