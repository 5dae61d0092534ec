/* captured MIB CALLS PAGES: prints the mean time of a call and the longest, in nanoseconds. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PAGE 4096

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

__attribute__((noipa)) static void touch(char *memory, long pages)
{
	for (long i = 0; i < pages; i++)
		memory[i * PAGE]++;
}

int main(int argc, char **argv)
{
	long size = (atol(argv[1]) << 20) + PAGE, calls = atol(argv[2]), pages = atol(argv[3]);
	unsigned long *memory = calloc(1, size);
	double longest = 0, all = 0;

	/* Half of each word is noise, so that it compresses as data does. */
	for (unsigned long i = 0; i < size / sizeof(*memory); i++)
		memory[i] = i * 0x9e3779b97f4a7c15 >> 32;
	for (long i = 0; i < calls; i++) {
		double start = now_ns(), took;

		touch((char *)memory, pages);
		took = now_ns() - start;
		all += took;
		longest = took > longest ? took : longest;
	}
	printf("%f %f\n", (all - longest) / (double)calls, longest);
	return 0;
}
