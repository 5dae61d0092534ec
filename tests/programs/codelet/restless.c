/* Programs that a capture could harm. Each mode calls work, and checks that nothing has changed. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../sample/burn.h"

#define CALLS 50
#define CROWD 200

static volatile long total, ticks;
static int ends[2], poller;
static const char *argument;
static pthread_barrier_t barrier;

KEPT void work(void (*body)(void))
{
	for (int i = 0; i < 1000; i++)
		total += i;
	if (body)
		body();
}

static void *repeat(void *unused)
{
	for (int i = 0; i < CALLS; i++)
		work(NULL);
	return NULL;
}

static pthread_t start(void *(*body)(void *))
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, body, NULL));
	return thread;
}

static void *repeat_together(void *unused)
{
	pthread_barrier_wait(&barrier);
	return repeat(NULL);
}

static void crowd(void)
{
	pthread_t threads[CROWD];

	pthread_barrier_init(&barrier, NULL, CROWD);
	for (int i = 0; i < CROWD; i++)
		threads[i] = start(repeat_together);
	for (int i = 0; i < CROWD; i++)
		pthread_join(threads[i], NULL);
}

static void *rest(void *unused)
{
	return NULL;
}

static void *start_many(void *unused)
{
	for (int i = 0; i < 2000; i++)
		pthread_join(start(rest), NULL);
	return NULL;
}

static void churn(void)
{
	pthread_t first = start(start_many), second = start(start_many);

	usleep(20000);
	repeat(NULL);
	pthread_join(first, NULL);
	pthread_join(second, NULL);
}

static void *outlive(void *unused)
{
	usleep(100000);
	repeat(NULL);
	puts("done");
	return NULL;
}

static void leaderless(void)
{
	start(outlive);
	pthread_exit(NULL);
}

static void tick(int number)
{
	ticks++;
}

static void check_unblocked(int number)
{
	sigset_t blocked;

	CHECK(!sigprocmask(SIG_BLOCK, NULL, &blocked) && !sigismember(&blocked, number));
}

static void start_timer(void)
{
	signal(SIGALRM, tick);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL);
}

static void await_tick(void)
{
	for (long before = ticks; ticks == before;)
		;
}

static void timer(void)
{
	start_timer();
	repeat(NULL);
	check_unblocked(SIGALRM);
	await_tick();
}

static void timer_awaited(void)
{
	start_timer();
	work(await_tick);
	check_unblocked(SIGALRM);
}

static void trap_blocked(void)
{
	sigset_t all;

	signal(SIGTRAP, tick);
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	repeat(NULL);
	sigprocmask(SIG_BLOCK, NULL, &all);
	CHECK(sigismember(&all, SIGTRAP));
	CHECK(signal(SIGTRAP, SIG_DFL) == tick);
}

static void *answer(void *unused)
{
	usleep(200000);
	CHECK(write(ends[1], "", 1) == 1);
	return NULL;
}

static void await_answer(void)
{
	CHECK(epoll_wait(poller, &(struct epoll_event){ 0 }, 1, -1) == 1);
}

static void open_poller(void)
{
	CHECK(!pipe(ends) && (poller = epoll_create1(0)) >= 0);
	CHECK(!epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){ EPOLLIN }));
}

static void poll_thread(void)
{
	open_poller();
	start(answer);
	work(await_answer);
	repeat(NULL);
}

static void poll_child(void)
{
	open_poller();
	if (!fork()) {
		usleep(100000);
		kill(getppid(), SIGWINCH);
		answer(NULL);
		_exit(0);
	}
	work(await_answer);
}

static void in_vfork(void)
{
	int status;

	if (!vfork()) {
		repeat(NULL);
		execlp("true", "true", NULL);
		_exit(1);
	}
	CHECK(wait(&status) > 0 && !status && wait(NULL) < 0);
}

static void die(void)
{
	raise(SIGKILL);
}

static void *work_and_die(void *unused)
{
	work(die);
	return NULL;
}

static void killed(void)
{
	pthread_join(start(work_and_die), NULL);
}

static void shot(void)
{
	pid_t self = getpid();

	if (!fork()) {
		usleep(atoi(argument));
		if (getppid() == self)
			kill(self, SIGKILL);
		_exit(0);
	}
	repeat(NULL);
	wait(NULL);
}

static void crash(void)
{
	*(volatile int *)ticks = 0;
}

static void crashed(void)
{
	work(crash);
}

static void *run_again(void *unused)
{
	execl("/proc/self/exe", "restless", "churn", NULL);
	return NULL;
}

static void thread_exec(void)
{
	pthread_join(start(run_again), NULL);
}

static void stop(void)
{
	raise(SIGSTOP);
}

static void stopped(void)
{
	int status;
	pid_t child = fork();

	if (!child) {
		work(stop);
		_exit(0);
	}
	CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
	kill(child, SIGCONT);
	CHECK(waitpid(child, &status, WUNTRACED) == child && !status);
}

static void watch_for_end(void)
{
	while (!waitpid(-1, NULL, WNOHANG))
		usleep(1000);
}

static void watch_child(void)
{
	if (!fork()) {
		usleep(100000);
		execlp("true", "true", NULL);
	}
	work(watch_for_end);
}

int main(int argc, char **argv)
{
#define MODE(name)                                                                                 \
	{                                                                                          \
#name, name                                                                        \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		MODE(crowd),         MODE(churn),        MODE(leaderless),  MODE(timer),
		MODE(timer_awaited), MODE(trap_blocked), MODE(poll_thread), MODE(poll_child),
		MODE(in_vfork),      MODE(killed),       MODE(shot),        MODE(crashed),
		MODE(thread_exec),   MODE(stopped),      MODE(watch_child),
	};
	unsigned mode = 0;

	while (strcmp(modes[mode].name, argv[1]) != 0)
		mode++;
	argument = argv[2];
	modes[mode].run();
	puts("done");
	return 0;
}
