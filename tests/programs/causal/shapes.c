/* Programs of one thread, in which a gain follows from a function's share of the time. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "units.h"

#ifdef WITH_COZ
#include <coz.h>
#define PROGRESS COZ_PROGRESS_NAMED("round")
#define BEGIN COZ_BEGIN("request")
#define END COZ_END("request")
#elif defined WITH_PROBES
#include <kerf/probe.h>
#define PROGRESS KERF_PROGRESS(round)
#define BEGIN KERF_TXN_BEGIN(request)
#define END KERF_TXN_END(request)
#define SCOPE KERF_TXN_SCOPE(scoped)
#else
#define PROGRESS
#define BEGIN
#define END
#endif
#ifndef SCOPE
#define SCOPE
#endif

KEPT void heavy(void)
{
	BURN(3); /* the heavy line */
}

KEPT void light(void)
{
	BURN(1); /* the light line */
}

KEPT void unused(void)
{
	BURN(1);
}

KEPT void container(void)
{
	SCOPE;
	heavy();
}

static void plain(char **arguments)
{
	EACH_UNIT
	{
		BEGIN;
		container();
		END;
		light();
		PROGRESS;
	}
}

static inline __attribute__((always_inline)) void inlined(void)
{
	BURN(3);
}

KEPT void *run_inlined(void *unused)
{
	EACH_UNIT
	{
		inlined();
		light();
	}
	return NULL;
}

static void inlining(char **arguments)
{
	pthread_join(start(run_inlined), NULL);
}

KEPT void helper(int ms)
{
	BURN(ms);
}

KEPT void first_user(void)
{
	helper(2);
}

KEPT void second_user(void)
{
	helper(1);
}

static void sharing(char **arguments)
{
	EACH_UNIT
	{
		first_user();
		second_user();
	}
}

KEPT void in_libc(void)
{
	static char bytes[1 << 20];

	for (double end = thread_ms() + 2; thread_ms() < end;)
		memset(bytes, (int)end, sizeof(bytes));
	__asm__ volatile("" : : "r"(bytes) : "memory");
}

KEPT void in_system_calls(void)
{
	static char bytes[1 << 16];
	int zero = open("/dev/zero", O_RDONLY);

	for (double end = thread_ms() + 2; thread_ms() < end;)
		for (int i = 0; i < 10; i++)
			CHECK(read(zero, bytes, sizeof(bytes)) == sizeof(bytes));
	close(zero);
}

KEPT void in_page_faults(void)
{
	char *pages = mmap(NULL, 64 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t at = 0;

	madvise(pages, 64 << 20, MADV_NOHUGEPAGE);
	for (double end = thread_ms() + 2; thread_ms() < end && at < 60 << 20;)
		for (int i = 0; i < 64; i++, at += 4096)
			pages[at] = 1;
	munmap(pages, 64 << 20);
}

static void elsewhere(char **arguments)
{
	EACH_UNIT
	{
		in_libc();
		light();
		in_system_calls();
		light();
		in_page_faults();
	}
}

static void plugin(char **arguments)
{
	void (*entry)(void) = dlsym(dlopen(arguments[0], RTLD_NOW), "plugin_entry");

	CHECK(entry);
	EACH_UNIT
	{
		entry();
		light();
	}
}

static void phases(char **arguments)
{
	EACH_UNIT
	heavy();
	EACH_UNIT
	light();
}

static void *be_busy(void *unused)
{
	for (;;)
		light();
}

static void crowded(char **arguments)
{
	for (int i = 0; i < 3; i++)
		start(be_busy);
	plain(arguments);
}

static void failing(char **arguments)
{
	plain(arguments);
	exit(3);
}

static void echoing(char **arguments)
{
	for (int byte; (byte = getchar()) != EOF;)
		putchar(byte);
	plain(arguments);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "plain", plain },     { "inlining", inlining },
		{ "sharing", sharing }, { "elsewhere", elsewhere },
		{ "plugin", plugin },   { "phases", phases },
		{ "crowded", crowded }, { "failing", failing },
		{ "echoing", echoing }, { NULL },
	};

	return run_mode(modes, argv);
}
