// Each unit runs copy_rows, whose work is all in memcpy, touch_pages, whose work is all in the
// kernel, and compute. Cutting any of them by p saves p times its share.
#include "workload.h"

#include <sys/mman.h>

#define PAGE 4096

static long copies, pages, compute_ticks;
static char rows[2][1 << 16];

NOINLINE void copy_rows(void)
{
	for (long i = 0; i < copies; i++) {
		memcpy(rows[i % 2], rows[1 - i % 2], sizeof rows[0]);
		__asm__ volatile("" : : : "memory");
	}
}

NOINLINE void touch_pages(void)
{
	char *memory = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
	for (long i = 0; i < pages; i++)
		memory[i * PAGE] = 1;
	munmap(memory, pages * PAGE);
	__asm__ volatile("");
}

NOINLINE void compute(void)
{
	BURN(compute_ticks);
}

int main(int argc, char **argv)
{
	long units = argument(argc, argv, 1, 1000, 1000000000);
	copies = cost_of("copy_rows", 1000);
	pages = cost_of("touch_pages", 400);
	compute_ticks = cost_of("compute", 500);

	double start = seconds_now();
	for (long i = 0; i < units; i++) {
		copy_rows();
		touch_pages();
		compute();
		unit_done();
	}
	print_throughput(start);
	return 0;
}
