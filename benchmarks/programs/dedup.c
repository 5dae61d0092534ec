/* Deduplicates blocks with Debian's xxHash, whose header holds its source, and its zlib. */
#define XXH_INLINE_ALL
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>
#include <zlib.h>

#define BLOCK_BYTES 65536
#define BLOCKS 4
#ifndef HASHED_BYTES
#define HASHED_BYTES BLOCK_BYTES
#endif
#ifndef NAME_BYTES
#define NAME_BYTES 8192
#endif

static unsigned char blocks[BLOCKS][BLOCK_BYTES];

__attribute__((noinline)) XXH64_hash_t fingerprint(XXH64_hash_t seed)
{
	for (int i = 0; i < BLOCKS; i++)
		seed += XXH3_64bits_withSeed(blocks[i], HASHED_BYTES, seed);
	return seed;
}

int main(int argc, char **argv)
{
	XXH64_hash_t sum = 1;

	for (int round = 0; round < (argc > 1 ? atoi(argv[1]) : 50000); round++) {
		blocks[round % BLOCKS][round % BLOCK_BYTES] = (unsigned char)sum;
		sum = fingerprint(sum);
		sum += adler32(1, blocks[0], NAME_BYTES);
	}
	printf("%llu\n", (unsigned long long)sum);
	return 0;
}
