/* Calls whose arguments are known. Its own argument is the number of sizes that fill gets. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define OPAQUE __attribute__((noipa))

struct large {
	long words[4];
};

OPAQUE void widths(int8_t a, uint16_t b, int32_t c, uint32_t d, int64_t e, uint64_t f, int g,
		   long h)
{
}

OPAQUE struct large mixed(double ignored, int first, struct large skipped, long second)
{
	return skipped;
}

OPAQUE void pointed(const short *value)
{
}

OPAQUE void fill(long size)
{
	static volatile long last;

	last = size;
}

int main(int argc, char **argv)
{
	/* The ABI lets a caller leave anything in the bits that the callee's type lacks. */
	void (*volatile carelessly)(long, long, long, long, long, long, long, long) =
		(void *)widths;
	const long junk = 0x1234567800000000;
	const short values[] = { -9, 1, 0, 0 };

	carelessly(junk | 0xff, junk | 0xfffe, junk | 0xfffffffd, junk | 0xfffffffc, -5000000000,
		   6000000000, junk | 0xfffffff9, 8);
	mixed(1.5, 11, (struct large){ 0 }, 22);
	pointed(values);
	for (long size = 1; size <= atol(argv[1]); size++)
		for (long i = 0; i <= size % 3; i++)
			fill(size);
	if (argc > 2 && !strcmp(argv[2], "unmapped")) {
		short *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		pointed(page);
		munmap(page, 1);
		pointed(page);
	} else if (argc > 2) {
		pointed(NULL);
		pointed((short *)16);
		widths(0, 0, 0, 0, INT64_MIN, UINT64_MAX, 0, 0);
	}
	return 0;
}
