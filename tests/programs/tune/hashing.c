/* Debian's header-only xxHash, as code that Kerf's authors did not write. */
#define XXH_STATIC_LINKING_ONLY
#define XXH_IMPLEMENTATION
#include <stdio.h>
#include <xxhash.h>

int main(void)
{
	static char text[1 << 16];
	XXH64_hash_t (*volatile hash)(const void *, size_t) = XXH3_64bits;

	for (int round = 0; round < 6; round++)
		printf("%x\n", (unsigned)(text[round * 1000] = (char)hash(text, sizeof(text))));
	puts("done");
	return 0;
}
