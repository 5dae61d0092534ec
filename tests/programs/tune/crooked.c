/* Each array takes 16 bytes over a multiple of 64, so side by side they cannot all be aligned. */
#include <stdio.h>

int integers[1028];
float floats[1028];
double doubles[1026];
long longs[1026];

__attribute__((noinline)) void advance(int step)
{
	for (int i = 0; i < 1024; i++) {
		integers[i] += step;
		floats[i] += (float)step;
		doubles[i] += step;
		longs[i] += step;
	}
}

int main(int argc, char **argv)
{
	for (int step = argc; step < 9; step++)
		advance(step);
	printf("%d %g %g %ld\ndone\n", integers[7], floats[7], doubles[7], longs[7]);
	return 0;
}
