/*
 * Changes of single bytes seldom turn one valid value into another, and most of Kerf lies behind
 * its parsers. So half of all mutations replace a whole value: with an extreme, or with another.
 */
#include "harness.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

#define NUMBER_CHARACTERS "0123456789.-"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyz_"

static const char *const extremes[] = {
	"0",
	"1",
	"2",
	"-1",
	"0.5",
	"100",
	"65536",
	"2147483647",
	"4294967295",
	"4294967296",
	"1e19",
	"1e308",
	"-1e308",
	"1e-320",
	"1e999",
	"null",
	"true",
	"\"\"",
	"[]",
	"{}",
	("\"\\u001b</script>" FUZZ_MARKUP "\""),
	"9223372036854775807",
	"-9223372036854775808",
	"18446744073709551615",
};

typedef struct {
	size_t start, length;
} Token;

static bool is_among(uint8_t byte, const char *characters)
{
	return byte && strchr(characters, byte);
}

/* The run of @characters at or after a random place. */
static Token pick(const uint8_t *data, size_t size, const char *characters, unsigned *seed)
{
	size_t start = rand_r(seed) % size, end;

	while (start < size && !is_among(data[start], characters))
		start++;
	while (start && is_among(data[start - 1], characters))
		start--;
	for (end = start; end < size && is_among(data[end], characters);)
		end++;
	return (Token){ start, end - start };
}

static size_t replace_token(uint8_t *data, size_t size, size_t max_size, unsigned *seed)
{
	bool is_word = rand_r(seed) % 3 == 0;
	const char *characters = is_word ? WORD_CHARACTERS : NUMBER_CHARACTERS;
	Token old = pick(data, size, characters, seed), other = pick(data, size, characters, seed);
	g_autofree char *text = is_word || rand_r(seed) % 4 == 0
					? g_strndup((char *)data + other.start, other.length)
					: g_strdup(extremes[rand_r(seed) % G_N_ELEMENTS(extremes)]);
	size_t length = strlen(text), rest = size - old.start - old.length;

	if (old.start + length + rest > max_size)
		return size;
	memmove(data + old.start + length, data + old.start + old.length, rest);
	mempcpy(data + old.start, text, length);
	return old.start + length + rest;
}

/* With a power of two, or one less, or the negative of either. */
static void replace_integer(uint8_t *data, size_t size, unsigned *seed)
{
	size_t width = rand_r(seed) % 2 ? sizeof(uint32_t) : sizeof(uint64_t);
	unsigned bits = rand_r(seed) % 2 ? width * CHAR_BIT - 1 : rand_r(seed) % (width * CHAR_BIT);
	uint64_t value = (UINT64_C(1) << bits) - rand_r(seed) % 2;

	value = rand_r(seed) % 4 ? value : -value;
	/* From the end, which in a recording is that of a packet. */
	memcpy(data + size - width * (1 + rand_r(seed) % (size / width)), &value, width);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	if (size < sizeof(uint64_t) || rand_r(&seed) % 2)
		return LLVMFuzzerMutate(data, size, max_size);
	if (!memchr(data, '\0', size) || rand_r(&seed) % 2)
		return replace_token(data, size, max_size, &seed);
	replace_integer(data, size, &seed);
	return size;
}
