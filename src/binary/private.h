/* The state that the files of this module share. Each part is filled on first use. */
#pragma once

#include "binary/eh_frame.h"
#include "binary/elf/file.h"

typedef struct KerfDwarf KerfDwarf;

/* One name of a function. */
typedef struct {
	uint64_t address, size;
	const char *name; /* mangled, without a version */
	unsigned rank;    /* among its aliases; lower is better */
	bool is_ifunc;
	bool is_label; /* it has no type, so it may be a mere place inside a function */
} KerfSymbol;

/* What the symbols say about the languages that were linked in. */
typedef struct {
	bool has_fortran;
	bool has_others;
} KerfLanguages;

struct KerfBinary {
	KerfBinaryInfo info;
	Elf *elf;
	void *image; /* the bytes behind @elf, if libelf does not own them */
	const char *run_as;
	const char *real_path;
	GStrv debug_dirs;
	GStringChunk *strings;
	GArray *segments; /* GElf_Phdr: the loaded ones, cut to the file's size */

	bool debug_searched;
	Elf *debug_elf;
	const char *debug_path;
	const char *mismatched_debug_path;

	GArray *fdes;    /* KerfFde */
	GArray *symbols; /* KerfSymbol, by address, the best alias first */
	bool has_symtab;
	KerfLanguages languages;
	GArray *functions;  /* KerfFunction */
	const char **names; /* one per function, or NULL until asked for */

	GArray *probes; /* KerfProbe */

	bool dwarf_searched;
	KerfDwarf *dwarf;
};

/* The binary's one copy of @text, made valid UTF-8. */
const char *kerf_binary_intern(KerfBinary *binary, const char *text);

/* The value of the first entry of the dynamic section with @tag. */
bool kerf_binary_find_dynamic(const KerfBinary *binary, int64_t tag, uint64_t *value);

static inline bool kerf_binary_is_code(const KerfBinary *binary, uint64_t address)
{
	return address >= binary->info.code_start && address < binary->info.code_end;
}

static inline int kerf_compare_addresses(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* How many elements lie below @address. They are sorted, and each starts with its address. */
static inline size_t kerf_count_below(const GArray *array, size_t element_size, uint64_t address)
{
	size_t low = 0, high = array->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (*(const uint64_t *)(array->data + middle * element_size) < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The last element that starts at or below @address, or NULL. */
static inline void *kerf_find_last_at(const GArray *array, size_t element_size, uint64_t address)
{
	size_t count = kerf_count_below(array, element_size, address + 1);

	return count ? array->data + (count - 1) * element_size : NULL;
}

/* For g_array_sort(), on elements that start with their address. */
static inline int kerf_compare_by_address(const void *a, const void *b)
{
	return kerf_compare_addresses(*(const uint64_t *)a, *(const uint64_t *)b);
}
