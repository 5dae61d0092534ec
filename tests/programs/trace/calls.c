/* Ordinary calls of every shape: nested, recursive, cloned, threaded, with all kinds of value. */
#include <complex.h>
#include <errno.h>
#include <immintrin.h>
#include <pthread.h>
#include <stdarg.h>

#include "tally.h"

static volatile long one = 1;

NOINLINE long t_leaf(long x)
{
	COUNT();
	return x * 3 + 1;
}

NOINLINE long t_middle(long x)
{
	COUNT();
	return t_leaf(x) ^ t_leaf(x + 1);
}

NOINLINE long t_outer(long count)
{
	long sum = 0;

	COUNT();
	for (long i = 0; i < count; i++)
		sum += t_middle(i);
	return sum;
}

static void nested(void)
{
	printf("%ld\n", t_outer(1000 * one));
}

NOINLINE long t_fibonacci(long n)
{
	long result;

	COUNT();
	result = n < 2 ? t_leaf(n) : t_fibonacci(n - 1) + t_fibonacci(n - 2);
	BARRIER();
	return result;
}

NOINLINE long t_descend(long depth)
{
	long result;

	COUNT();
	result = depth ? t_descend(depth - 1) + 1 : t_fibonacci(15 * one);
	BARRIER();
	return result;
}

static void recursion(void)
{
	printf("%ld\n", t_descend(20000 * one));
}

long t_pong(long left);

NOINLINE long t_ping(long left)
{
	COUNT();
	return left ? t_pong(left - 1) : 7;
}

NOINLINE long t_pong(long left)
{
	COUNT();
	return left ? t_ping(left - 1) : 8;
}

/* Overflows the stack unless the calls are jumps. */
static void tail_calls(void)
{
	printf("%ld\n", t_ping(1000000 * one));
}

struct triple {
	long a, b, c;
};

static NOINLINE long t_constprop(long x, long factor)
{
	COUNT();
	for (long i = 0; i < factor; i++)
		x = x * factor + i;
	return x;
}

static NOINLINE long t_isra(struct triple triple)
{
	COUNT();
	return triple.b * 5;
}

static void clones(void)
{
	struct triple triples[] = { { one, one + 1, one + 2 }, { one, one + 3, one + 4 } };
	long sum = 0;

	for (long i = 0; i < 100 * one; i++)
		sum ^= t_constprop(i, 3) ^ t_isra(triples[i % 2]);
	printf("%ld\n", sum);
}

/* GCC splits off all that follows the test, and inlines the test into direct callers. */
long t_split(long x)
{
	if (__builtin_expect(x >= 0, 1))
		return x;
	COUNT();
	for (long i = 0; i < one; i++) {
		printf("%ld %ld %ld\n", x, x * x, x / 3);
		printf("%ld %ld %ld\n", x + i, x * i, x / 5);
		printf("%ld %ld %ld\n", x - i, x ^ i, x / 7);
		printf("%ld %ld %ld\n", x | i, x & i, x / 9);
	}
	return -x;
}

static void split(void)
{
	long (*volatile whole)(long) = t_split;

	for (long i = 1; i <= 10; i++)
		printf("%ld\n", whole(-i) + t_split(-i * one));
}

NOINLINE long t_on_stack(long a, long b, long c, long d, long e, long f, long g, long h,
			 struct triple i)
{
	COUNT();
	return a + 2 * b + 3 * c + 5 * d + 7 * e + 11 * f + 13 * g + 17 * h + i.a * i.b - i.c;
}

NOINLINE double t_doubles(double a, float b, double c, double d, double e, double f, double g,
			  double h, double i)
{
	COUNT();
	return a / b + c * d - e / f + g * h - i;
}

NOINLINE long double t_long_double(long double x)
{
	COUNT();
	return x / 3;
}

NOINLINE double complex t_complex(double x)
{
	COUNT();
	return x + x / 7 * I;
}

NOINLINE __int128 t_wide(long x)
{
	COUNT();
	return (__int128)x << 70 | 5;
}

NOINLINE struct triple t_triple(long x)
{
	COUNT();
	return (struct triple){ x, x + 1, x + 2 };
}

NOINLINE double t_variadic(int count, ...)
{
	double sum = 0;
	va_list arguments;

	COUNT();
	va_start(arguments, count);
	while (count--)
		sum = sum * 2 + va_arg(arguments, double);
	va_end(arguments);
	return sum;
}

NOINLINE long t_misalignment(void)
{
	COUNT();
	return (long)__builtin_frame_address(0) % 16;
}

/* Enough rounds to pass through the hooks' slow paths too. */
static void values(void)
{
	long double sum = 0;

	for (long x = one; x < 2000; x++) {
		double complex pair = t_complex(x);
		__int128 wide = t_wide(x);

		sum += t_on_stack(x, x + 1, x + 2, x + 3, x + 4, x + 5, x + 6, x + 7, t_triple(x));
		sum += t_doubles(x, x + 1, x + 2, x + 3, x + 4, x + 5, x + 6, x + 7, x + 8);
		sum += t_long_double(x) + __real__ pair * __imag__ pair + (long)(wide >> 64) +
		       (long)wide;
		sum += t_variadic(3, x * .5, x * .25, x * .125) + t_misalignment();
	}
	printf("%La\n", sum);
}

__attribute__((target("avx"))) NOINLINE __m256d t_vectors(__m256d a, __m256d b)
{
	COUNT();
	return a * b + a;
}

__attribute__((target("avx"))) static void vectors(void)
{
	__m256d sum = { one, 2, 3, 4 };

	for (long i = 0; i < 2000; i++)
		sum = t_vectors(sum, (__m256d){ .001 * one, .002, .003, .004 });
	printf("%a %a %a %a\n", sum[0], sum[1], sum[2], sum[3]);
}

static NOINLINE long t_frugal(long x)
{
	COUNT();
	return x + 1;
}

/* With -fipa-ra these stay in registers that the ABI would let t_frugal change. */
static void registers(void)
{
	unsigned long a = one, b = one, c = one, d = one, e = one, f = one, g = one, h = one,
		      i = one, j = one, k = one, l = one;
	double x = one, y = one;

	for (long round = 0; round < 2000; round++) {
		a += t_frugal(round), b += a, c ^= b, d += c, e ^= d, f += e, g ^= f, h += g;
		i ^= h, j += i, k ^= j, l += k, x += .5, y += x;
	}
	printf("%lu %a\n", a + b + c + d + e + f + g + h + i + j + k + l, x + y);
}

NOINLINE int t_swap_errno(int value)
{
	int old = errno;

	COUNT();
	errno = value;
	return old;
}

static void keep_errno(void)
{
	errno = 1000;
	for (int i = 1000; i < 3000; i++)
		CHECK(t_swap_errno(i + 1) == i && errno == i + 1);
}

static void t_thread_destructor(void *value)
{
	COUNT();
	t_leaf((long)value);
	BARRIER();
}

static void *t_thread(void *key)
{
	COUNT();
	pthread_setspecific(*(pthread_key_t *)key, key);
	keep_errno();
	free(strdup("something for the allocator"));
	return (void *)t_outer(200 * one);
}

/* Several waves, so that new threads follow dead ones. */
static void threads(void)
{
	pthread_t ids[8];
	pthread_key_t key;
	void *result;

	pthread_key_create(&key, t_thread_destructor);
	for (int wave = 0; wave < 5; wave++) {
		for (size_t i = 0; i < LENGTH(ids); i++)
			CHECK(!pthread_create(&ids[i], NULL, t_thread, &key));
		for (size_t i = 0; i < LENGTH(ids); i++) {
			pthread_join(ids[i], &result);
			printf("%ld\n", (long)result);
		}
	}
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "nested", nested },   { "recursion", recursion }, { "tail_calls", tail_calls },
		{ "clones", clones },   { "split", split },         { "values", values },
		{ "vectors", vectors }, { "registers", registers }, { "errno", keep_errno },
		{ "threads", threads },
	};

	return run_modes(argv, modes, LENGTH(modes));
}
