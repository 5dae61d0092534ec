/* One thread. blur is a loop that -O2 leaves scalar; add_noise is one that no flag can help. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef BLURRED_ROWS
#define BLURRED_ROWS 512
#endif
#ifndef NOISE_STRIDE
#define NOISE_STRIDE 2
#endif

int width = 1024, height = 512;

__attribute__((noinline)) uint64_t add_noise(uint8_t *image, uint64_t state)
{
	for (int i = 0; i < width * height; i += NOISE_STRIDE) {
		state = (state ^ state >> 29) * 0x9e3779b97f4a7c15u + 1;
		image[i] += (uint8_t)(state >> 60);
	}
	return state;
}

__attribute__((noinline)) void blur(uint8_t *restrict out, const uint8_t *restrict in)
{
	int row = width, end = width * (BLURRED_ROWS - 1) - 1;

	for (int i = row + 1; i < end; i++)
		out[i] = (uint8_t)((in[i - row - 1] + 2 * in[i - row] + in[i - row + 1] +
				    2 * in[i - 1] + 4 * in[i] + 2 * in[i + 1] + in[i + row - 1] +
				    2 * in[i + row] + in[i + row + 1]) >>
				   4);
}

int main(int argc, char **argv)
{
	uint8_t *images[] = { calloc(width, height), calloc(width, height) };
	uint64_t state = 1, sum = 0;

	for (int frame = 0; frame < (argc > 1 ? atoi(argv[1]) : 500); frame++) {
		state = add_noise(images[frame % 2], state);
		blur(images[1 - frame % 2], images[frame % 2]);
		sum += images[1 - frame % 2][width * 9 + frame % width];
	}
	printf("%llu\n", (unsigned long long)sum);
	return 0;
}
