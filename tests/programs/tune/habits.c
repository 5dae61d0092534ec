/* Everyday C that a relinked variant can get wrong. It calls each kernel a few times. */
#include <stdio.h>

#define KERNEL __attribute__((noinline))
#define LENGTH 512

unsigned data[LENGTH];
int gain = 3, unrelated = 1;

static unsigned modulus = 1009, only_written;

/* Its own file has the same name, and so has its variable. */
long neighbour(int n) __attribute__((weak));
static long state = 5;

KERNEL long first_counter(int n)
{
	static long count;

	return count += n + 1;
}

KERNEL long second_counter(int n)
{
	static long count;

	return (count += 7L * n + 2) + (state += n);
}

KERNEL long lazy_table(int n)
{
	static int is_ready, table[LENGTH];

	for (int i = 0; !is_ready && i < LENGTH; i++)
		table[i] = (int)data[i]++;
	if (!is_ready)
		is_ready = 1;
	return table[n];
}

KERNEL long constants(int n)
{
	only_written = n;
	return (long)((data[n] + n) % modulus) * gain;
}

KERNEL long arguments(long a, long b, long c, long d, long e, long f, long g, long h)
{
	for (int i = 0; i < LENGTH; i++)
		g += data[i] ^ (h += a + b + c + d + e + f);
	return g;
}

KERNEL long interpret(int n)
{
	static void *steps[] = { &&add, &&triple, &&leave };
	long value = n;
	int at = 0;

add:
	value++;
	goto *steps[++at % 2];
triple:
	value *= 3;
	goto *steps[at++ < 8 + n ? 0 : 2];
leave:
	return value;
}

KERNEL const char *spell(int n)
{
	return n % 2 ? "odd one" : "even one";
}

/* The optimiser makes that a call of putchar. */
KERNEL long greet(int n)
{
	printf("\n");
	return n;
}

KERNEL long search(int n)
{
	for (int i = 0; i < LENGTH; i++) /* two exits */
		if (data[i] == 3000U + n * 100)
			return i;
	return greet(-1);
}

int main(int argc, char **argv)
{
	long total = argv != NULL;

	for (int i = 0; i < LENGTH; i++)
		data[i] = i * 1000 + argc;
	for (int n = 0; n < 4; n++) {
		total += first_counter(n) + second_counter(n) + lazy_table(n) + constants(n);
		total += arguments(n, argc, n, argc, n, argc, n, argc) + interpret(n) + *spell(n);
		total += greet(n) + (neighbour ? neighbour(n) : 0);
		data[9] = 3100;
		total += search(n);
	}
	printf("%ld\ndone\n", total);
	return 0;
}
