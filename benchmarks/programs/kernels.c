/*
 * kernels NAME CALLS: calls one kernel, and prints the median time of a call in nanoseconds.
 * kernels --list names them. kernels --mix ROUNDS runs six of them on sizes that keep changing.
 */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KERNEL(name) __attribute__((noipa)) static double name(long n)
#define LENGTH (4L << 20)
#define MAX_CALLS 1000

static double *x, *y, *z;
static uint32_t *next, *keys;
static uint8_t *text;
static uint64_t seed = 1;

static uint32_t draw(void)
{
	seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return seed >> 33;
}

static int compare(const void *a, const void *b)
{
	return (*(const uint32_t *)a > *(const uint32_t *)b) -
	       (*(const uint32_t *)a < *(const uint32_t *)b);
}

KERNEL(dot)
{
	double sum = 0;

	for (long i = 0; i < n; i++)
		sum += x[i] * y[i];
	return sum;
}

KERNEL(triad)
{
	for (long i = 0; i < n; i++)
		z[i] = x[i] + 3 * y[i];
	return z[1];
}

KERNEL(multiply)
{
	for (long i = 0; i < n; i++)
		for (long k = 0; k < n; k++)
			for (long j = 0; j < n; j++)
				z[i * n + j] += x[i * n + k] * y[k * n + j];
	return z[0];
}

KERNEL(stencil)
{
	for (long i = n; i < n * n - n; i++)
		z[i] = (x[i - 1] + x[i + 1] + x[i - n] + x[i + n]) / 4;
	return z[n];
}

KERNEL(transpose)
{
	for (long i = 0; i < n; i++)
		for (long j = 0; j < n; j++)
			z[j * n + i] = x[i * n + j];
	return z[1];
}

KERNEL(sparse)
{
	for (long i = 0; i < n; i++)
		z[i / 8] += x[i] * y[next[i] % n];
	return z[0];
}

KERNEL(chase)
{
	static uint32_t at;

	for (long i = 0; i < n; i++)
		at = next[at];
	return at;
}

KERNEL(sort)
{
	for (long i = 0; i < n; i++)
		keys[i] = draw();
	qsort(keys, n, sizeof(*keys), compare);
	n /= 2;
	return keys[n];
}

KERNEL(search)
{
	long found = 0;

	for (long i = 0; i < n; i++) {
		long low = 0, high = 1 << 16, wanted = draw() % high;

		while (low + 1 < high)
			*(x[(low + high) / 2] <= (double)wanted ? &low : &high) = (low + high) / 2;
		found += low;
	}
	return (double)found;
}

KERNEL(histogram)
{
	for (long i = 0; i < n; i++)
		keys[text[i]]++;
	return keys['a'];
}

KERNEL(checksum)
{
	uint32_t sum = ~0u;

	for (long i = 0; i < n; i++) {
		sum ^= text[i];
		for (int bit = 0; bit < 8; bit++)
			sum = sum >> 1 ^ (0xedb88320 & -(sum & 1));
	}
	return sum;
}

KERNEL(words)
{
	static long start;
	long count = 0;

	start = (start + n) % (LENGTH - n);
	for (long i = start; i < start + n; i++)
		if (text[i] == ' ')
			count += (long)strcspn((char *)text + i + 1, " e");
	return (double)count;
}

KERNEL(distance)
{
	for (long i = 1; i < n; i++) {
		for (long j = 1; j < n; j++) {
			uint32_t above = keys[(i - 1) * n + j], left = keys[i * n + j - 1];
			uint32_t least = 1 + (above < left ? above : left);
			uint32_t diagonal = keys[(i - 1) * n + j - 1] + (text[i] != text[n + j]);

			keys[i * n + j] = diagonal < least ? diagonal : least;
		}
	}
	return keys[n * n - 1];
}

KERNEL(bodies)
{
	double energy = 0;

	for (long i = 0; i < n; i++)
		for (long j = 0; j < i; j++)
			energy += 1 / sqrt((x[i] - x[j]) * (x[i] - x[j]) +
					   (y[i] - y[j]) * (y[i] - y[j]));
	return energy;
}

KERNEL(waves)
{
	for (long i = 0; i < n; i++)
		z[i] = sin(x[i] / 1000) * exp(-y[i]);
	return z[1];
}

KERNEL(fractal)
{
	long steps = 0;

	for (long pixel = 0; pixel < n; pixel++) {
		double re = 0, im = 0, a = 3.0 * (double)pixel / (double)n - 2, b = y[pixel];

		for (int i = 0; i < 100 && re * re + im * im < 4; i++, steps++) {
			double squared = re * re - im * im;

			im = 2 * re * im + b;
			re = squared + a;
		}
	}
	return (double)steps;
}

KERNEL(sieve)
{
	long primes = 0;

	memset(keys, 0, n);
	for (long i = 2; i < n; i++) {
		if (((char *)keys)[i])
			continue;
		primes++;
		for (long j = 2 * i; j < n; j += i)
			((char *)keys)[j] = 1;
	}
	return (double)primes;
}

KERNEL(fibonacci)
{
	return n < 2 ? (double)n : fibonacci(n - 1) + fibonacci(n - 2);
}

KERNEL(recursion)
{
	return fibonacci(n) + 1;
}

KERNEL(allocate)
{
	static void *blocks[512];

	for (long i = 0; i < n; i++) {
		void **block = &blocks[draw() % 512];

		free(*block);
		*block = malloc(16 + draw() % 256);
	}
	return 0;
}

KERNEL(format)
{
	char line[64];
	long length = 0;

	for (long i = 0; i < n; i++)
		length += snprintf(line, sizeof(line), "%u %.3f", draw(), y[i]);
	return (double)length;
}

KERNEL(copy)
{
	memcpy(z, x, n);
	return z[1];
}

KERNEL(probe_table)
{
	long hits = 0;

	for (long i = 0; i < n; i++) {
		uint32_t key = draw() % 50000 + 1, slot = key * 2654435761u >> 15;

		while (keys[slot] && keys[slot] != key)
			slot++;
		hits += keys[slot] == key;
		keys[slot] = key;
	}
	return (double)hits;
}

#define ENTRY(name, size)                                                                          \
	{                                                                                          \
#name, name, size                                                                  \
	}

static const struct kernel {
	const char *name;
	double (*run)(long n);
	long size;
} kernels[] = {
	ENTRY(multiply, 100),
	ENTRY(stencil, 400),
	ENTRY(sort, 3000),
	ENTRY(bodies, 300),
	ENTRY(waves, 5000),
	ENTRY(checksum, 20000),
	ENTRY(dot, 16000),
	ENTRY(triad, LENGTH),
	ENTRY(transpose, 500),
	ENTRY(sparse, 200000),
	ENTRY(chase, 20000),
	ENTRY(search, 1000),
	ENTRY(histogram, 50000),
	ENTRY(words, 20000),
	ENTRY(distance, 300),
	ENTRY(fractal, 2000),
	ENTRY(sieve, 500000),
	ENTRY(recursion, 22),
	ENTRY(allocate, 2000),
	ENTRY(format, 200),
	ENTRY(copy, 1 << 20),
	ENTRY(probe_table, 50000),
	{ NULL },
};

static void prepare(void)
{
	x = malloc(LENGTH * sizeof(double));
	y = malloc(LENGTH * sizeof(double));
	z = malloc(LENGTH * sizeof(double));
	next = malloc(LENGTH * sizeof(uint32_t));
	keys = calloc(LENGTH, sizeof(uint32_t));
	text = calloc(LENGTH + 1, 1);
	for (long i = 0; i < LENGTH; i++) {
		x[i] = (double)i;
		y[i] = z[i] = draw() / 4e9;
		text[i] = draw() % 6 ? 'a' + draw() % 26 : ' ';
		next[i] = (i * 1664525 + 1013904223) % LENGTH;
	}
}

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
	static uint32_t times[MAX_CALLS];
	const struct kernel *kernel = kernels;
	long count = argc > 2 ? atol(argv[2]) : 0;

	for (; kernel->name && strcmp(kernel->name, argv[1]) != 0; kernel++)
		if (!count)
			puts(kernel->name);
	if (!count)
		return 0;
	prepare();
	for (long round = 0; !kernel->name && round < count; round++)
		for (int i = 0; i < 6; i++)
			kernels[i].run((long)((double)kernels[i].size *
					      (0.3 + draw() % 1000 / 1000.0) * (i < 2 ? 1 : 2)));
	if (!kernel->name || count > MAX_CALLS)
		return count > MAX_CALLS && kernel->name;
	for (long i = 0; i < count; i++) {
		double start = now_ns();

		kernel->run(kernel->size);
		times[i] = (uint32_t)(now_ns() - start);
	}
	qsort(times, count, sizeof(*times), compare);
	printf("%u\n", times[count / 2]);
	return 0;
}
