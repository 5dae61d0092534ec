#include "binary/probes.h"

#include "binary/private.h"

#define SDT_NOTE_TYPE 3
#define KERF_NOTE_TYPE 1
#define OPERAND_PREFIX "8@"

typedef void (*NoteVisitor)(KerfBinary *binary, uint64_t address, KerfCursor *rest);

static void visit_notes(KerfBinary *binary, const char *section, const char *owner, uint32_t type,
			NoteVisitor visit)
{
	GElf_Shdr header;
	Elf_Scn *found = kerf_elf_find_section(binary->elf, section, &header);
	Elf_Data *data = found && header.sh_type == SHT_NOTE ? elf_getdata(found, NULL) : NULL;
	size_t offset = 0, name_at, contents_at;
	GElf_Nhdr note;

	while (data && (offset = gelf_getnote(data, offset, &note, &name_at, &contents_at))) {
		const char *bytes = data->d_buf;
		KerfCursor contents = kerf_cursor(bytes + contents_at, note.n_descsz);
		uint64_t address = kerf_cursor_u64(&contents);

		/* lld keeps the note of a probe that it has collected, at address 0. */
		if (note.n_type == type && note.n_namesz == strlen(owner) + 1 &&
		    memcmp(bytes + name_at, owner, note.n_namesz) == 0 && address &&
		    kerf_binary_is_code(binary, address))
			visit(binary, address, &contents);
	}
}

static void add_probe(KerfBinary *binary, uint64_t address, KerfCursor *note)
{
	KerfProbe probe = { .address = address };
	const char *arguments;

	/* The base and the semaphore. */
	kerf_cursor_take(note, 2 * sizeof(uint64_t));
	if (!g_str_equal(kerf_cursor_string(note), KERF_PROBE_PROVIDER))
		return;
	probe.name = kerf_binary_intern(binary, kerf_cursor_string(note));
	arguments = kerf_cursor_string(note);
	probe.operand = kerf_binary_intern(binary, g_str_has_prefix(arguments, OPERAND_PREFIX)
							   ? arguments + strlen(OPERAND_PREFIX)
							   : "");
	if (!note->failed)
		g_array_append_val(binary->probes, probe);
}

static void add_details(KerfBinary *binary, uint64_t address, KerfCursor *note)
{
	size_t index = kerf_count_below(binary->probes, sizeof(KerfProbe), address);
	KerfProbe *probe;
	const char *file;

	if (index == binary->probes->len)
		return;
	probe = &g_array_index(binary->probes, KerfProbe, index);
	if (probe->address != address || probe->kind)
		return;
	probe->kind = kerf_cursor_u32(note);
	probe->line = kerf_cursor_u32(note);
	file = kerf_cursor_string(note);
	probe->file = *file ? kerf_binary_intern(binary, file) : NULL;
}

static int compare_probes(const void *a, const void *b)
{
	return kerf_compare_addresses(((const KerfProbe *)a)->address,
				      ((const KerfProbe *)b)->address);
}

/* A linker that folds identical code leaves several probes at one address. */
static void keep_first_at_each_address(GArray *probes)
{
	KerfProbe *all = (KerfProbe *)probes->data;
	guint kept = 0;

	for (guint i = 0; i < probes->len; i++)
		if (!kept || all[i].address != all[kept - 1].address)
			all[kept++] = all[i];
	g_array_set_size(probes, kept);
}

const KerfProbe *kerf_binary_get_probes(KerfBinary *binary, size_t *count)
{
	if (!binary->probes) {
		binary->probes = g_array_new(FALSE, FALSE, sizeof(KerfProbe));
		visit_notes(binary, ".note.stapsdt", "stapsdt", SDT_NOTE_TYPE, add_probe);
		g_array_sort(binary->probes, compare_probes);
		keep_first_at_each_address(binary->probes);
		visit_notes(binary, ".note.kerf", KERF_PROBE_PROVIDER, KERF_NOTE_TYPE, add_details);
	}
	*count = binary->probes->len;
	return (const KerfProbe *)binary->probes->data;
}

static guint hash_probe(gconstpointer probe)
{
	return g_direct_hash(((const KerfProbe *)probe)->name) + ((const KerfProbe *)probe)->line;
}

/* Strings are interned by their binary, so probes of two modules always differ. */
static gboolean are_copies(gconstpointer a, gconstpointer b)
{
	const KerfProbe *first = a, *second = b;

	return first->name == second->name && first->kind == second->kind &&
	       first->file == second->file && first->line == second->line;
}

GHashTable *kerf_probe_table_new(void)
{
	return g_hash_table_new(hash_probe, are_copies);
}
