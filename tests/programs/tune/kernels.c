/* Kernels with every kind of state that a variant must bind to. Its argument names the one to run.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL __attribute__((noinline))
#define LENGTH 4096

struct record {
	int (*order)(const void *, const void *);
	const char *label;
	const int *table;
};

double values[LENGTH];
int integers[LENGTH];
struct record record;
__thread long thread_total = 5;

static unsigned char bytes[LENGTH];
static int is_ready;
static __thread int thread_counts[64];
static const int primes[] = { 2, 3, 5, 7, 11, 13, 17, 19 };

KERNEL double globals(int n)
{
	for (int i = 0; i < LENGTH; i++)
		integers[i] += n * i + primes[i % 8];
	return integers[n];
}

KERNEL static double statics(int n)
{
	static int calls;
	static long history[16];

	is_ready = 1;
	for (int i = 0; i < LENGTH; i++)
		bytes[i] = (unsigned char)(bytes[i] * 3 + i + n + calls);
	history[calls++ % 16] = bytes[n];
	return (double)(history[0] + history[1] + is_ready);
}

KERNEL double thread_locals(int n)
{
	for (int i = 0; i < LENGTH; i++)
		thread_counts[i % 64] += i * n;
	return (double)(thread_total += thread_counts[n]);
}

static int ascending(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

KERNEL double pointers(int n)
{
	for (int i = 0; i < 500; i++)
		integers[i] = (i * 7919 + n) % 1009;
	qsort(integers, 500, sizeof(int), record.order ? record.order : ascending);
	record = (struct record){ ascending, n % 2 ? "odd" : "even", primes };
	return integers[250];
}

KERNEL double mathematics(int n)
{
	for (int i = 0; i < 500; i++)
		values[i] = sin(i + n) * cos(i + n) + exp(-i);
	return values[n];
}

KERNEL double printing(int n)
{
	for (int i = 0; i < LENGTH; i++)
		integers[i] = 0;
	fprintf(stdout, "call %d\n", n);
	return fflush(stdout);
}

KERNEL double sum(int n)
{
	double total = n;

	for (int i = 0; i < LENGTH; i++)
		total += values[i];
	return total;
}

KERNEL static double scaled(int n, int factor, int unused)
{
	for (int i = 0; i < LENGTH; i++)
		integers[i] += n * factor;
	return integers[n];
}

KERNEL double cloned(int n)
{
	return scaled(n, 3, 0) + scaled(n + 1, 3, 0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		double (*run)(int);
	} kernels[] = {
		{ "globals", globals },
		{ "statics", statics },
		{ "thread_locals", thread_locals },
		{ "pointers", pointers },
		{ "mathematics", mathematics },
		{ "printing", printing },
		{ "sum", sum },
		{ "cloned", cloned },
	};
	double total = 0;

	for (int i = 0; i < LENGTH; i++)
		values[i] = 1.0 / (i + 3);
	for (size_t k = 0; k < sizeof(kernels) / sizeof(*kernels); k++)
		for (int n = 0;
		     strcmp(argv[1], kernels[k].name) == 0 && n < (argc > 2 ? atoi(argv[2]) : 6);
		     n++)
			total += kernels[k].run(n % 60);
	printf("%.6g\ndone\n", total);
	return 0;
}
