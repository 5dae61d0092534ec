/*
 * advised MODE ROUNDS. Built with -O0, add_up is a long loop, which any optimiser turns into a
 * formula; so a rebuild wins by far, however busy the machine is.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef MARKED
#include <kerf/probe.h>
#elif !defined(KERF_PROGRESS)
#define KERF_PROGRESS(name)
#endif

#define LOOP_STEPS 1000000L

long add_up(long count)
{
	long sum = 0;

	for (long i = 0; i < count; i++)
		sum += 3;
	return sum;
}

static inline __attribute__((always_inline)) long add_up_inline(long count)
{
	long sum = 0;

	for (long i = 0; i < count; i++)
		sum += 3;
	return sum;
}

long wrap(long count)
{
	return add_up_inline(count);
}

int main(int argc, char **argv)
{
	const char *mode = argv[1];
	long rounds = atol(argv[2]), sum = 0;
	static char buffer[1 << 22];

	if (!strcmp(mode, "stubborn"))
		signal(SIGTERM, SIG_IGN);
	if (!strcmp(mode, "reads") && getchar() != 'x')
		return 3;
	for (long round = 0; round < rounds; round++) {
		KERF_PROGRESS(round);
		if (!strcmp(mode, "inlined"))
			sum += wrap(25 * LOOP_STEPS);
		else if (!strcmp(mode, "searches"))
			sum += memchr(buffer, 1, sizeof(buffer)) != NULL;
		else if (!strcmp(mode, "rare") || !strcmp(mode, "reads"))
			sum += add_up(25 * LOOP_STEPS);
		else
			sum += add_up(LOOP_STEPS);
	}
	printf("the sum is %ld\n", sum);
	return !strcmp(mode, "fails");
}
