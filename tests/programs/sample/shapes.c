/* Spends known shares of CPU time under known stacks. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

KEPT void heavy(int ms)
{
	BURN(ms); /* heavy's line */
}

KEPT void light(int ms)
{
	BURN(ms);
}

KEPT void middle(void)
{
	heavy(300);
}

KEPT void split(char **arguments)
{
	middle();
	light(100);
}

KEPT void *worker(void *name)
{
	pthread_setname_np(pthread_self(), name);
	heavy(150);
	return NULL;
}

KEPT void threads(char **names)
{
	pthread_t ids[8];
	int count;

	for (count = 0; names[count]; count++)
		CHECK(!pthread_create(&ids[count], NULL, worker, names[count]));
	light(100);
	while (count--)
		pthread_join(ids[count], NULL);
}

KEPT void execed(char **arguments)
{
	light(150);
}

KEPT void children(char **arguments)
{
	if (!fork()) {
		heavy(150);
		_exit(0);
	}
	if (!fork())
		_exit(execl("/proc/self/exe", "shapes", "execed", NULL));
	while (wait(NULL) > 0)
		;
}

static inline __attribute__((always_inline)) void inner_inline(void)
{
	BURN(200); /* inner_inline's line */
}

static inline __attribute__((always_inline)) void outer_inline(void)
{
	inner_inline();
}

KEPT void inlined(char **arguments)
{
	outer_inline();
}

KEPT void read_zeros(void)
{
	static char buffer[1 << 20];
	int fd = open("/dev/zero", O_RDONLY);

	for (double end = thread_ms() + 300; thread_ms() < end;)
		CHECK(read(fd, buffer, sizeof(buffer)) > 0);
}

KEPT void kernel(char **arguments)
{
	read_zeros();
	heavy(300);
}

KEPT void vdso(char **arguments)
{
	struct timespec now;

	for (double end = thread_ms() + 300; thread_ms() < end;)
		for (int i = 0; i < 10000; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
}

KEPT void on_signal(int signal)
{
	heavy(200);
}

KEPT void handler(char **arguments)
{
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
}

KEPT void descend(int depth, int frame_bytes, int ms)
{
	volatile char frame[frame_bytes];

	frame[0] = 0;
	if (depth > 1)
		descend(depth - 1, frame_bytes, ms);
	else
		heavy(ms + frame[0]);
}

/* DEPTH FRAME_BYTES MS */
KEPT void deep(char **arguments)
{
	descend(atoi(arguments[0]), atoi(arguments[1]), atoi(arguments[2]));
}

/* LIBRARY... */
KEPT void plugins(char **paths)
{
	void *first_entry = NULL;

	for (; *paths; paths++) {
		void *library = dlopen(*paths, RTLD_NOW);
		void (*entry)(void);

		CHECK(library && (entry = dlsym(library, "plugin_entry")));
		entry();
		if (first_entry)
			fprintf(stderr, "address %s\n", first_entry == entry ? "reused" : "new");
		first_entry = entry;
		dlclose(library);
	}
}

/* PATH: its own. */
KEPT void vanish(char **arguments)
{
	light(200);
	unlink(arguments[0]);
	heavy(200);
}

KEPT void tiny(void)
{
	__asm__ volatile("");
}

KEPT void busy_calls(char **arguments)
{
	for (double end = thread_ms() + 200; thread_ms() < end;)
		for (int i = 0; i < 1000; i++) {
			tiny();
			for (int turn = 0; turn < 1000; turn++)
				__asm__ volatile("");
		}
}

KEPT void vforks(char **arguments)
{
	signal(SIGCHLD, SIG_IGN);
	for (double end = thread_ms() + 100; thread_ms() < end;)
		if (!vfork())
			_exit(0);
}

/* Waits for a line on stdin before each step, so that a test can act in between. */
KEPT void stepped(char **arguments)
{
	light(50);
	printf("%d\n", getpid());
	getchar();
	deep(arguments);
	puts("burnt");
	getchar();
	light(50);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "split", split },
		{ "threads", threads },
		{ "execed", execed },
		{ "children", children },
		{ "inlined", inlined },
		{ "kernel", kernel },
		{ "vdso", vdso },
		{ "handler", handler },
		{ "deep", deep },
		{ "plugins", plugins },
		{ "vanish", vanish },
		{ "vforks", vforks },
		{ "busy_calls", busy_calls },
		{ "stepped", stepped },
		{ NULL },
	};

	return run_mode(modes, argv);
}
