/* A program whose commits differ in their settings.h, which may define these. Its argument is a
 * size. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if __has_include("settings.h")
#include "settings.h"
#endif
#ifndef PARSING
#define PARSING 100
#endif
#ifndef MEBIBYTES
#define MEBIBYTES 1
#endif
#ifndef IS_QUADRATIC
#define IS_QUADRATIC 0
#endif

#define KEPT __attribute__((noinline, aligned(64)))

#define STEP(name, factor)                                                                         \
	KEPT unsigned long name(unsigned long size)                                                \
	{                                                                                          \
		unsigned long state = size;                                                        \
                                                                                                   \
		for (unsigned long i = 0; i < size * (factor); i++) {                              \
			state = state * 6364136223846793005 + 1;                                   \
			__asm__ volatile("" : "+r"(state));                                        \
		}                                                                                  \
		return state;                                                                      \
	}

STEP(parse, PARSING)
STEP(render, 300)
STEP(look_up, IS_QUADRATIC ? size : 1)

KEPT char *fill_cache(void)
{
	char *cache = malloc((size_t)MEBIBYTES << 20);

	memset(cache, 1, (size_t)MEBIBYTES << 20);
	__asm__ volatile("" : "+r"(cache) : : "memory");
	return cache;
}

int main(int argc, char **argv)
{
	unsigned long size = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;

	free(fill_cache());
	printf("%lu\n", parse(size) + render(size) + look_up(size));
	return 0;
}
