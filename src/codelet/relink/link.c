#include "codelet/relink/link.h"

#include <gelf.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "arch/relink.h"
#include "base/error.h"
#include "base/file.h"
#include "base/system/tool.h"
#include "binary/linkage.h"
#include "codelet/relink/bind.h"
#include "codelet/relink/owners.h"

#define PAGE KERF_ARCH_PAGE_SIZE
#define PLACES 24
#define SAFE_IN_SCRIPT G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.$"
#define SCRIPT                                                                                     \
	"SECTIONS {\n"                                                                             \
	"  . = %#" PRIx64 ";\n"                                                                    \
	"  .text : { KEEP(*(%s)) *(.text .text.*) }\n"                                             \
	"  .rodata : { *(.rodata .rodata.* .data.rel.ro .data.rel.ro.* .gcc_except_table*) }\n"    \
	"  .got : { *(.got .got.plt) }\n"                                                          \
	"  .data ALIGN(4096) : { *(.data .data.* .bss .bss.* COMMON) }\n"                          \
	"  /DISCARD/ : { *(.eh_frame .init_array* .fini_array* .note.*) }\n"                       \
	"}\n"

typedef struct {
	const char *symbol;
	GHashTable *conflicts;
	uint64_t address;
	const char *conflict;
} Search;

static bool is_free(const GArray *taken, uint64_t start)
{
	for (guint i = 0; i < taken->len; i++)
		if (g_array_index(taken, struct kerf_wire_range, i).start <
			    start + KERF_VARIANT_MAX_BYTES &&
		    g_array_index(taken, struct kerf_wire_range, i).end > start)
			return false;
	return start && start < KERF_ARCH_USER_END - KERF_VARIANT_MAX_BYTES;
}

/* Below the module if it can be, since a heap grows upwards from a program's end. */
static uint64_t find_room(const KerfLinkage *linkage)
{
	uint64_t near = linkage->near / KERF_VARIANT_MAX_BYTES * KERF_VARIANT_MAX_BYTES;

	for (uint64_t i = 1; i <= PLACES; i++)
		if (is_free(linkage->taken, near - i * KERF_VARIANT_MAX_BYTES))
			return near - i * KERF_VARIANT_MAX_BYTES;
	for (uint64_t i = PLACES; i; i--)
		if (is_free(linkage->taken, near + i * KERF_VARIANT_MAX_BYTES))
			return near + i * KERF_VARIANT_MAX_BYTES;
	return 0;
}

static bool explain_link_failure(const char *output, GError **error)
{
	g_autoptr(GRegex) undefined =
		g_regex_new("undefined reference to [`']([^']+)'", 0, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *name =
		g_regex_match(undefined, output, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
	g_autofree char *line = kerf_tool_find_complaint(output);

	return name ? kerf_fail(error,
				"it needs %s, which is not in the program or the libraries that it "
				"had loaded",
				name)
		    : kerf_fail(error, "it cannot be linked: %s", line);
}

static bool run_linker(const char *object, const char *section, uint64_t address,
		       const char *linked, GError **error)
{
	g_autofree char *script = g_strdup_printf(SCRIPT, address, section),
			*script_path = g_strconcat(linked, ".ld", NULL);
	const char *argv[] = { "ld", "-static",   "--no-relax", "--gc-sections", "-e",   "0",
			       "-T", script_path, "-o",         linked,          object, NULL };
	g_autofree char *output = NULL;

	if (strspn(section, SAFE_IN_SCRIPT) != strlen(section))
		return kerf_fail(error,
				 "the name of its section is not one that Kerf can give to ld");
	return kerf_file_write(script_path, script, strlen(script), error) &&
	       (kerf_tool_run(argv, NULL, &output) || explain_link_failure(output, error));
}

static bool load_sections(Elf *elf, KerfVariantCode *code, GError **error)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const Elf64_Shdr *header = elf64_getshdr(section);
		const Elf_Data *data = elf_getdata(section, NULL);
		uint64_t start = header->sh_addr - code->address, old_size = code->bytes->len;
		size_t names = 0;

		if (!(header->sh_flags & SHF_ALLOC) || !header->sh_size)
			continue;
		if (header->sh_flags & SHF_TLS)
			return kerf_fail(error, "it has a thread-local variable that Kerf cannot "
						"find in the program");
		if (start > KERF_VARIANT_MAX_BYTES ||
		    header->sh_size > KERF_VARIANT_MAX_BYTES - start)
			return kerf_fail(error,
					 "its code and its new variables take more than 64 MiB");
		g_byte_array_set_size(
			code->bytes,
			MAX(old_size, (start + header->sh_size + PAGE - 1) / PAGE * PAGE));
		memset(code->bytes->data + old_size, 0, code->bytes->len - old_size);
		if (data && data->d_buf)
			memcpy(code->bytes->data + start, data->d_buf,
			       MIN(data->d_size, header->sh_size));
		elf_getshdrstrndx(elf, &names);
		if (g_strcmp0(elf_strptr(elf, names, header->sh_name), ".data") != 0)
			code->code_size = code->bytes->len;
	}
	return true;
}

static void find_entry(const char *name, const char *file G_GNUC_UNUSED, const Elf64_Sym *entry,
		       void *data)
{
	Search *search = data;

	if (g_str_equal(name, search->symbol))
		search->address = entry->st_value;
	search->conflict = search->conflict ?: g_hash_table_lookup(search->conflicts, name);
}

char *kerf_result_bytes_format(const KerfResultBytes *bytes)
{
	return g_strdup_printf("%x %x %x %x %u", bytes->integers[0], bytes->integers[1],
			       bytes->vectors[0], bytes->vectors[1], bytes->long_doubles);
}

static bool load(const KerfLinkage *linkage, const char *linked, GHashTable *conflicts,
		 KerfVariantCode *code, GError **error)
{
	g_autoptr(KerfBinary) binary = kerf_binary_open(linked, NULL, NULL, error);
	Search search = { .symbol = linkage->symbol, .conflicts = conflicts };
	g_autofree char *returned = NULL;
	KerfResultBytes result;

	if (!binary || !load_sections(kerf_binary_get_elf(binary), code, error))
		return false;
	kerf_binary_visit_definitions(binary, false, find_entry, &search);
	if (search.conflict)
		return kerf_fail(error, "%s", search.conflict);
	code->entry = search.address;
	if (!kerf_source_find_result(binary, code->entry, &result))
		return kerf_fail(
			error,
			"the compiler gave no debug information, which tells what it returns");
	returned = kerf_result_bytes_format(&result);
	if (linkage->result && !g_str_equal(returned, linkage->result))
		return kerf_fail(error, "it returns another type than in the program");
	code->result = kerf_arch_mask_outcome(result.integers, result.vectors, result.long_doubles);
	return true;
}

KerfVariantCode *kerf_link_variant(const KerfLinkage *linkage, const char *object, GError **error)
{
	g_autoptr(KerfVariantCode) code = g_new0(KerfVariantCode, 1);
	g_autofree char *bound = g_strconcat(object, ".bound", NULL),
			*linked = g_strconcat(object, ".linked", NULL);
	g_autofree char *section = NULL;
	g_autoptr(GHashTable) owners = kerf_object_find_owners(object, linkage->symbol);
	g_autoptr(GHashTable) conflicts =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

	code->bytes = g_byte_array_new_take(g_malloc0(KERF_STUBS_SIZE), KERF_STUBS_SIZE);
	code->address = find_room(linkage);
	if (!code->address) {
		(void)kerf_fail(error, "the program has no free memory near the function");
		return NULL;
	}
	section = kerf_bind_object(
		linkage, &(KerfBindJob){ code->address, code->bytes->data, owners, conflicts },
		object, bound, error);
	return section &&
			       run_linker(bound, section, code->address + KERF_STUBS_SIZE, linked,
					  error) &&
			       load(linkage, linked, conflicts, code, error)
		       ? g_steal_pointer(&code)
		       : NULL;
}

/* Among the constants near the function, which are its module's. */
static uint64_t find_bytes(const void *bytes, size_t size, const void *data)
{
	const KerfCodelet *codelet = data;
	uint64_t pc = kerf_codelet_locate_function(codelet);

	for (guint i = 0; i < codelet->mappings->len; i++) {
		const struct kerf_wire_mapping *mapping =
			&g_array_index(codelet->mappings, struct kerf_wire_mapping, i);
		const uint8_t *first, *found;

		if (mapping->end <= pc || mapping->protection & PROT_WRITE) {
			if (mapping->start > pc)
				break;
			continue;
		}
		first = kerf_pages_find(&codelet->pages, mapping->start);
		if (!first || kerf_pages_find(&codelet->pages, mapping->end - PAGE) !=
				      first + (mapping->end - mapping->start - PAGE))
			continue;
		found = mapping->protection & PROT_EXEC
				? NULL
				: memmem(first, mapping->end - mapping->start, bytes, size);
		if (found)
			return mapping->start + (found - first);
	}
	return 0;
}

KerfVariantCode *kerf_link_to_codelet(const KerfCodelet *codelet, const KerfScope *scope,
				      const char *object, bool keeps_addresses, GError **error)
{
	g_autoptr(GArray) taken = g_array_copy(codelet->remapped);

	for (guint i = 0; i < codelet->mappings->len; i++)
		g_array_append_vals(
			taken, &g_array_index(codelet->mappings, struct kerf_wire_mapping, i), 1);
	return kerf_link_variant(
		&(KerfLinkage){
			.scope = scope,
			.symbol = kerf_codelet_get_origin(codelet, "symbol"),
			.result = kerf_codelet_get_origin(codelet, "result"),
			.near = kerf_codelet_locate_function(codelet),
			.taken = taken,
			.keeps_addresses = keeps_addresses,
			.find_bytes = find_bytes,
			.data = codelet,
		},
		object, error);
}

void kerf_variant_code_free(KerfVariantCode *code)
{
	if (code)
		g_byte_array_unref(code->bytes);
	g_free(code);
}
