/* Calls the function that it is told to, 100 times. Link it with -rdynamic and prologues.S. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

/* A function that returns at once leaves the result as it found it: variadic calls zero it. */
typedef long function(long, ...);

int main(int argc, char **argv)
{
	function *named = dlsym(RTLD_DEFAULT, argv[1]);
	function *helper = dlsym(RTLD_DEFAULT, "helper");

	for (long i = 0; i < 100; i++)
		printf("%ld\n", named(i, helper));
	return 0;
}
