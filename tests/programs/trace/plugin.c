/* A library with a constructor and a destructor. -DWORK=NAME names its one other function. */
#include <dlfcn.h>

#include "tally.h"

NOINLINE long WORK(long x)
{
	COUNT();
	return x * sizeof(__func__);
}

__attribute__((constructor)) static void t_construct(void)
{
	COUNT();
	printf("constructed %ld\n", WORK(1));
}

__attribute__((destructor)) static void t_destruct(void)
{
	COUNT();
	printf("destructed %ld\n", WORK(2));
	flush_tally();
}

long run_plugin(void)
{
	long sum = 0;

	for (long i = 0; i < 100; i++)
		sum += WORK(i);
	return sum;
}

/* The loader searches the RUNPATH of whichever module dlopen returns to. */
void *open_sibling(const char *name)
{
	void *sibling = dlopen(name, RTLD_NOW);

	BARRIER();
	return sibling;
}

NOINLINE void *open_by_tail_call(const char *name)
{
	return dlopen(name, RTLD_NOW);
}

void *open_sibling_by_tail_call(const char *name)
{
	void *sibling = open_by_tail_call(name);

	BARRIER();
	return sibling;
}
