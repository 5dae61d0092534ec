/* Lets functions count their own calls. Each module appends its counts to the file "tally". */
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* After a call, keeps it from becoming a jump. */
#define BARRIER() __asm__ volatile("" ::: "memory")

#define COUNT()                                                                                    \
	do {                                                                                       \
		static struct tally tally __attribute__((section("tallies"))) = { __func__, 0 };   \
		__atomic_fetch_add(&tally.calls, 1, __ATOMIC_RELAXED);                             \
	} while (0)

#define CHECK(condition)                                                                           \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fprintf(stderr, "line %d: not true: %s\n", __LINE__, #condition);          \
			_exit(99);                                                                 \
		}                                                                                  \
	} while (0)

struct tally {
	const char *name;
	long calls;
};

extern struct tally __start_tallies[] __attribute__((visibility("hidden")));
extern struct tally __stop_tallies[] __attribute__((visibility("hidden")));

/* Also to be called before fork, exec and _exit. */
__attribute__((destructor)) static void flush_tally(void)
{
	int fd = open("tally", O_WRONLY | O_CREAT | O_APPEND, 0666);

	fflush(stdout);
	for (struct tally *tally = __start_tallies; tally < __stop_tallies; tally++) {
		if (tally->calls)
			dprintf(fd, "%s %ld\n", tally->name, tally->calls);
		tally->calls = 0;
	}
	close(fd);
}

struct mode {
	const char *name;
	void (*run)(void);
};

/* Runs the modes that the arguments name. */
static inline int run_modes(char **argv, const struct mode *modes, size_t count)
{
	while (*++argv) {
		const struct mode *mode = modes;

		while (strcmp(mode->name, *argv))
			CHECK(++mode < modes + count);
		mode->run();
	}
	return 0;
}
