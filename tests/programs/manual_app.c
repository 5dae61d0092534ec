/* The ./app of the README: it parses a request of some size, and replies, many times over. */
#include <stdio.h>
#include <stdlib.h>

__attribute__((noipa)) unsigned long parse(unsigned long state, long size)
{
	for (long i = 0; i < size; i++)
		state = (state ^ state >> 29) * 0x9e3779b97f4a7c15u + 1;
	return state;
}

__attribute__((noipa)) void reply(unsigned long *answer)
{
	free(answer);
}

__attribute__((noipa)) unsigned long handle(unsigned long state, long size)
{
	unsigned long *answer = malloc(sizeof(*answer));

	state = *answer = parse(state, size);
	reply(answer);
	return state;
}

int main(void)
{
	unsigned long state = 1;

	for (long request = 0; request < 2000; request++)
		state = handle(state, 8000L << request % 6);
	printf("%lu\n", state);
	return 0;
}
