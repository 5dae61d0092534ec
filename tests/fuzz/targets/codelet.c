/* A codelet, with a part for each of its files. It is loaded, and NEVER replayed: it is code. */
#include <zstd.h>

#include "codelet/files.h"
#include "codelet/relink/scope.h"
#include "codelet/report.h"
#include "harness.h"

#define DIRECTORY "call.codelet"
#define MAX_PADDED_PAGES 64

static const char *const files[] = {
	KERF_CODELET_MANIFEST, KERF_CODELET_EXPECTED, KERF_CODELET_STATE, KERF_CODELET_LOG,
	KERF_CODELET_SCOPE,    KERF_CODELET_PAGES,    KERF_CODELET_SPARE,
};

/* Kerf does not parse pages, so one byte of the input stands for each. */
static void expand_pages(GByteArray *part)
{
	g_byte_array_set_size(part, MIN(part->len, MAX_PADDED_PAGES) * KERF_ARCH_PAGE_SIZE);
	memset(part->data, 1, part->len);
}

static void write_file(const char *name, GByteArray *part)
{
	g_autofree char *path = g_build_filename(DIRECTORY, name, NULL);
	g_autofree char *packed = NULL;
	const uint32_t magic = ZSTD_MAGICNUMBER;
	size_t room;

	if (!g_str_has_suffix(name, ".zst") ||
	    (part->len >= sizeof(magic) && memcmp(part->data, &magic, sizeof(magic)) == 0)) {
		fuzz_write(path, part->data, part->len);
		return;
	}
	if (g_str_equal(name, KERF_CODELET_PAGES) || g_str_equal(name, KERF_CODELET_SPARE))
		expand_pages(part);
	room = ZSTD_compressBound(part->len);
	packed = g_malloc(room);
	fuzz_write(path, packed, ZSTD_compress(packed, room, part->data, part->len, 1));
}

static void look_up(const KerfCodelet *codelet)
{
	g_autoptr(KerfScope) scope = codelet->scope ? kerf_scope_parse(codelet->scope) : NULL;
	uint64_t address = kerf_codelet_locate_function(codelet);

	g_free(kerf_codelet_describe_address(codelet, address));
	kerf_codelet_get_origin(codelet, "file");
	if (!scope)
		return;
	kerf_pages_find(&codelet->spare, address - address % KERF_ARCH_PAGE_SIZE);
	kerf_scope_find_global(scope, "main");
	kerf_scope_find_stub(scope, "malloc");
	kerf_scope_find_static(scope, "subject.c", "total", sizeof(long));
}

static void run(GBytes *input, unsigned is_whole)
{
	g_autoptr(GPtrArray) parts = fuzz_split(input, G_N_ELEMENTS(files));
	g_autoptr(GError) error = NULL;
	g_autoptr(KerfCodelet) codelet = NULL;
	KerfProfile *profile;

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
		write_file(files[i], parts->pdata[i]);
	codelet = (is_whole ? kerf_codelet_load_whole : kerf_codelet_load)(DIRECTORY, &error);
	if (!fuzz_check(codelet, &error))
		return;
	look_up(codelet);
	profile = kerf_replays_new_profile("replay", NULL);
	kerf_replays_add(profile, codelet, &(KerfReplay){ .reason = codelet->reason ?: "not run" },
			 (KerfStanding){ 0 }, NULL);
	kerf_replays_conclude(profile);
	fuzz_render(profile, &error);
}

const FuzzTarget fuzz_codelet = { "codelet", run, 2 };
