/* OpenMP regions of each kind. Its argument names the function to call. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL __attribute__((noinline))
#define LENGTH 100000

static double *x, *y;
static long counts[16];

KERNEL double scale(int n)
{
#pragma omp parallel for
	for (int i = 0; i < LENGTH; i++)
		y[i] = y[i] / 2 + n * x[i];
	return y[n];
}

KERNEL double uneven(int n)
{
#pragma omp parallel for schedule(dynamic, 100)
	for (int i = 0; i < LENGTH; i++)
		y[i] += i % 7 ? n : x[i];
	return y[n];
}

KERNEL double phases(int n)
{
	long total = 0;

#pragma omp parallel
	{
#pragma omp for schedule(guided) nowait
		for (size_t i = 0; i < (size_t)n * 1000 + 77; i++)
			x[i] += 1;
#pragma omp for schedule(dynamic, 3) reduction(+ : total)
		for (int i = 5000 + n; i > 0; i -= 3)
			total += i;
#pragma omp single
		counts[0] += total;
#pragma omp for
		for (int i = 0; i < 1000; i++) {
#pragma omp critical
			counts[1 + i % 15] += counts[0];
		}
	}
	return (double)total;
}

KERNEL double reduce(int n)
{
	double total = n;

#pragma omp parallel for reduction(+ : total)
	for (int i = 0; i < LENGTH; i++)
		total += x[i];
	return total;
}

KERNEL double by_thread(int n)
{
#pragma omp parallel
	counts[omp_get_thread_num() % 16] += omp_get_num_threads();
	return n;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		double (*run)(int);
	} kernels[] = { { "scale", scale },
			{ "uneven", uneven },
			{ "phases", phases },
			{ "reduce", reduce },
			{ "by_thread", by_thread } };
	double total = 0;

	x = malloc(LENGTH * sizeof(*x));
	y = malloc(LENGTH * sizeof(*y));
	for (int i = 0; i < LENGTH; i++)
		x[i] = y[i] = 1.0 / (i + 3);
	for (size_t k = 0; k < sizeof(kernels) / sizeof(*kernels); k++)
		for (int n = 0; strcmp(argv[1], kernels[k].name) == 0 && n < 6; n++)
			total += kernels[k].run(n);
	printf("%.6g\ndone\n", total);
	return 0;
}
