// System calls that a sampler's signal, or Kerf's standing in for them, could change.
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "units.h"

static char bytes[1 << 18];
static int ends[2];
static volatile int destroyed;
static sigjmp_buf way_out;

KEPT void work(void)
{
	BURN(1);
}

static void *drain_slowly(void *)
{
	static char chunk[1 << 16];

	while (read(ends[0], chunk, sizeof(chunk)) > 0)
		work();
	return nullptr;
}

static void whole_writes(char **)
{
	iovec all = { bytes, sizeof(bytes) };

	CHECK(!pipe(ends));
	start(drain_slowly);
	EACH_UNIT
	{
		CHECK(write(ends[1], bytes, sizeof(bytes)) == sizeof(bytes));
		CHECK(writev(ends[1], &all, 1) == sizeof(bytes));
	}
}

static void *feed_slowly(void *)
{
	while (write(ends[1], bytes, 1000) > 0)
		work();
	return nullptr;
}

static void whole_reads(char **)
{
	int random = open("/dev/urandom", O_RDONLY);

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	start(feed_slowly);
	EACH_UNIT
	{
		CHECK(read(random, bytes, sizeof(bytes)) == sizeof(bytes));
		CHECK(recv(ends[0], bytes, 10000, MSG_WAITALL) == 10000);
	}
}

static void timeouts(char **)
{
	timeval patience = { 0, 3000 };
	timespec briefly = { 0, 2000000 };
	sigset_t some;

	sigemptyset(&some);
	sigaddset(&some, SIGUSR2);
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	EACH_UNIT
	{
		timeval left = { 0, 2000 };

		work();
		CHECK(read(ends[0], bytes, 1) < 0 && errno == EAGAIN);
		CHECK(sigtimedwait(&some, nullptr, &briefly) < 0 && errno == EAGAIN);
		CHECK(!select(0, nullptr, nullptr, nullptr, &left));
	}
	CHECK(!poll(nullptr, 0, 60));
}

/* The alarm comes again and again, in case one comes before the call. */
static void set_alarm(void (*handler)(int))
{
	struct sigaction action = {};
	itimerval often = { { 0, 3000 }, { 0, 3000 } };

	action.sa_handler = handler;
	sigaction(SIGALRM, &action, nullptr);
	setitimer(ITIMER_REAL, &often, nullptr);
}

static void own_interruptions(char **)
{
	CHECK(!pipe(ends));
	set_alarm([](int) {});
	EACH_UNIT
	{
		work();
		CHECK(read(ends[0], bytes, 1) < 0 && errno == EINTR);
		CHECK(poll(nullptr, 0, -1) < 0 && errno == EINTR);
	}
}

static void jumping_out(char **)
{
	static volatile bool may_jump;

	set_alarm([](int) {
		if (may_jump)
			siglongjmp(way_out, 1);
	});
	EACH_UNIT
	{
		work();
		if (!sigsetjmp(way_out, 1))
			for (may_jump = true;;)
				sleep(10);
		may_jump = false;
	}
}

struct Guard {
	~Guard()
	{
		destroyed = destroyed + 1;
	}
};

static void *await_cancel(void *)
{
	Guard guard;

	CHECK(write(ends[1], bytes, 1) == 1);
	for (;;)
		poll(nullptr, 0, -1);
}

static void cancelling(char **)
{
	int cancelled = 0;

	CHECK(!pipe(ends));
	EACH_UNIT
	{
		pthread_t thread = start(await_cancel);

		CHECK(read(ends[0], bytes, 1) == 1);
		work();
		pthread_cancel(thread);
		pthread_join(thread, nullptr);
		CHECK(destroyed == ++cancelled);
	}
}

static void spawning(char **)
{
	EACH_UNIT
	{
		int status;

		work();
		CHECK(system("exit 7") == 7 << 8);
		if (!vfork())
			_exit(write(-1, bytes, 1) < 0 ? 5 : 6);
		CHECK(wait(&status) > 0 && status == 5 << 8);
	}
}

static void changing_ids(char **)
{
	CHECK(!pipe(ends));
	start(drain_slowly);
	EACH_UNIT
	{
		work();
		CHECK(!setuid(getuid()));
	}
}

static void same_descriptors(char **)
{
	int first = dup(0);

	close(first);
	EACH_UNIT
	{
		work();
		CHECK(dup(0) == first && !close(first));
	}
}

int main(int, char **argv)
{
	static const mode modes[] = {
		{ "whole_writes", whole_writes },
		{ "whole_reads", whole_reads },
		{ "timeouts", timeouts },
		{ "own_interruptions", own_interruptions },
		{ "jumping_out", jumping_out },
		{ "cancelling", cancelling },
		{ "spawning", spawning },
		{ "changing_ids", changing_ids },
		{ "same_descriptors", same_descriptors },
		{},
	};

	return run_mode(modes, argv);
}
