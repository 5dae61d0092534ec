/* Every kind of probe, in awkward places. It compiles as C and as C++. */
#include <kerf/probe.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

static volatile long sink;

static __inline__ __attribute__((always_inline)) void inlined(void)
{
	KERF_PROBE(copied);
}

/* The probe lies among the bytes that tracing the function displaces. */
NOINLINE void starts_with_probe(long value)
{
	KERF_PROBE_VALUE(first, value);
}

/* A leaf keeps its locals below the stack pointer. */
NOINLINE long uses_red_zone(long seed)
{
	volatile long local[12];
	long sum = 0;
	int i;

	for (i = 0; i < 12; i++)
		local[i] = seed + i;
	KERF_PROBE(leaf);
	for (i = 0; i < 12; i++)
		sum += local[i];
	return sum;
}

NOINLINE double keeps_registers(double x, long a, long b, long c, long d, long e, long f)
{
	KERF_PROBE(crowded);
	KERF_PROBE_VALUE(crowded_value, c);
	return x * (double)(a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f);
}

NOINLINE int scoped(int leaves_early)
{
	KERF_SCOPE(outer);

	if (leaves_early)
		return 1;
	{
		KERF_SCOPE(inner);

		sink = uses_red_zone(sink);
	}
	return 2;
}

NOINLINE void whole(void)
{
	KERF_TXN_SCOPE(block);

	KERF_PROBE(within);
}

/* Nothing calls it, so a linker may collect it. */
void dead(void)
{
	KERF_PROBE(never);
}

int main(void)
{
	struct {
		int bits : 3;
	} small = { -2 };
	char on_stack[64];
	long i;

	for (i = 0; i < 10; i++) {
		KERF_TXN_BEGIN(request);
		inlined();
		starts_with_probe(i);
		KERF_TXN_SUSPEND(request, i);
		KERF_TXN_RESUME(request, i);
		printf("%d %g\n", scoped((int)i % 2),
		       keeps_registers(0.5, i, 2, sink % 7, 4, 5, 6));
		inlined();
		KERF_TXN_END(request);
		KERF_PROGRESS(done);
		whole();
	}
	KERF_PROBE_VALUE(negative, small.bits);
	KERF_PROBE_VALUE(huge, 0xfedcba9876543210UL);
	KERF_PROBE_VALUE(pointer, on_stack);
	sink = (long)on_stack;
	KERF_PROBE_VALUE(same_pointer, sink);
	return 0;
}
