#include "recording/symbol_log.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"

struct KerfSymbolLog {
	int fd;
	uint64_t size;
	GChecksum *checksum;
	GString *pending;
	GHashTable *files, *functions; /* ids by the text of their lines */
	GHashTable *stacks;            /* ids by caller and location */
	uint32_t module_count, location_count, hook_count, probe_count;

	uint64_t quota, thread_bytes;
	bool has_refused[KERF_SPARE_KINDS];
	KerfSymbols *mirror;
	size_t mirrored; /* of what is pending */
};

KerfSymbolLog *kerf_symbol_log_new(int fd)
{
	KerfSymbolLog *log = g_new0(KerfSymbolLog, 1);

	log->fd = fd;
	log->checksum = g_checksum_new(G_CHECKSUM_SHA1);
	log->pending = g_string_new(NULL);
	log->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	log->functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	log->stacks = kerf_hash_table_new(NULL);
	return log;
}

void kerf_symbol_log_free(KerfSymbolLog *log)
{
	if (!log)
		return;
	close(log->fd);
	g_checksum_free(log->checksum);
	g_string_free(log->pending, TRUE);
	g_hash_table_unref(log->files);
	g_hash_table_unref(log->functions);
	g_hash_table_unref(log->stacks);
	g_free(log);
}

void kerf_symbol_log_set_quota(KerfSymbolLog *log, uint64_t bytes)
{
	log->quota = bytes;
}

uint64_t kerf_symbol_log_measure(const KerfSymbolLog *log)
{
	return log->size + log->pending->len;
}

bool kerf_symbol_log_admits(KerfSymbolLog *log, KerfSpareLines kind)
{
	/* Threads have a quarter of the quota besides; the others go on until so many quarters. */
	static const unsigned quarters[] = { [KERF_SPARE_THREADS] = 1,
					     [KERF_SPARE_CALLERS] = 2,
					     [KERF_SPARE_LOCATIONS] = 3,
					     [KERF_SPARE_SOURCES] = 4 };
	uint64_t used = kind == KERF_SPARE_THREADS
				? log->thread_bytes
				: kerf_symbol_log_measure(log) - log->thread_bytes;

	log->has_refused[kind] |= log->quota && used >= log->quota / 4 * quarters[kind];
	return !log->has_refused[kind];
}

bool kerf_symbol_log_has_refused(const KerfSymbolLog *log, KerfSpareLines kind)
{
	return log->has_refused[kind];
}

void kerf_symbol_log_set_mirror(KerfSymbolLog *log, KerfSymbols *symbols)
{
	log->mirror = symbols;
}

void kerf_symbol_log_update_mirror(KerfSymbolLog *log)
{
	while (log->mirror && log->mirrored < log->pending->len) {
		const char *start = log->pending->str + log->mirrored;
		g_autofree char *line = g_strndup(start, strchr(start, '\n') - start);

		log->mirrored += strlen(line) + 1;
		if (*line != KERF_LINE_STACK && *line != KERF_LINE_THREAD)
			kerf_symbols_add_line(log->mirror, line);
	}
}

bool kerf_symbol_log_flush(KerfSymbolLog *log)
{
	kerf_symbol_log_update_mirror(log);
	if (!kerf_file_append(log->fd, &log->size, log->pending->str, log->pending->len))
		return false;
	g_checksum_update(log->checksum, (guchar *)log->pending->str, (gssize)log->pending->len);
	g_string_truncate(log->pending, 0);
	log->mirrored = 0;
	return true;
}

void kerf_symbol_log_account(const KerfSymbolLog *log, KerfManifest *manifest)
{
	g_autoptr(GChecksum) so_far = g_checksum_copy(log->checksum);

	g_free(manifest->symbols_sha1);
	manifest->symbols_sha1 = g_strdup(g_checksum_get_string(so_far));
	manifest->symbols_size = log->size;
}

/* Appends a field. Only what would break the line is escaped, so UTF-8 stays readable. */
static void append_text(GString *line, const char *text)
{
	g_string_append_c(line, '\t');
	for (; text && *text; text++) {
		if (*text == '\\' || g_ascii_iscntrl(*text))
			g_string_append_printf(line, "\\%03o", *text);
		else
			g_string_append_c(line, *text);
	}
}

/* Takes over @line. */
static uint32_t intern_line(KerfSymbolLog *log, GHashTable *known, GString *line)
{
	g_autofree char *text = g_string_free(line, FALSE);
	uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(known, text));

	if (id)
		return id;
	id = g_hash_table_size(known) + 1;
	g_string_append_printf(log->pending, "%s\n", text);
	g_hash_table_insert(known, g_steal_pointer(&text), GUINT_TO_POINTER(id));
	return id;
}

static uint32_t intern_file(KerfSymbolLog *log, const char *path)
{
	GString *line;

	if (!path)
		return 0;
	line = g_string_append_c(g_string_new(NULL), KERF_LINE_FILE);
	append_text(line, path);
	return intern_line(log, log->files, line);
}

uint32_t kerf_symbol_log_add_module(KerfSymbolLog *log, const char *name, const char *path,
				    const char *build_id, bool has_symbols)
{
	g_string_append_printf(log->pending, "%c\t%d", KERF_LINE_MODULE, has_symbols);
	append_text(log->pending, name);
	append_text(log->pending, build_id);
	append_text(log->pending, path);
	g_string_append_c(log->pending, '\n');
	return ++log->module_count;
}

uint32_t kerf_symbol_log_intern_function(KerfSymbolLog *log, uint32_t module, const char *name,
					 const char *file, uint32_t line)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%c\t%u\t%u\t%u", KERF_LINE_FUNCTION, module, intern_file(log, file),
			line);
	append_text(text, name);
	return intern_line(log, log->functions, text);
}

uint32_t kerf_symbol_log_add_location(KerfSymbolLog *log, uint32_t function, uint64_t address)
{
	g_string_append_printf(log->pending, "%c\t%u\t%" PRIu64 "\n", KERF_LINE_LOCATION, function,
			       address);
	return ++log->location_count;
}

void kerf_symbol_log_add_frame(KerfSymbolLog *log, uint32_t location, uint32_t function,
			       const char *file, uint32_t line)
{
	uint32_t file_id = intern_file(log, file);

	g_string_append_printf(log->pending, "%c\t%u\t%u\t%u\t%u\n", KERF_LINE_FRAME, location,
			       function, file_id, line);
}

uint32_t kerf_symbol_log_find_stack(const KerfSymbolLog *log, uint32_t caller, uint32_t location)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(log->stacks, kerf_hash_pair(caller, location)));
}

uint32_t kerf_symbol_log_intern_stack(KerfSymbolLog *log, uint32_t caller, uint32_t location)
{
	uint32_t id = kerf_symbol_log_find_stack(log, caller, location);

	if (id)
		return id;
	id = g_hash_table_size(log->stacks) + 1;
	g_hash_table_insert(log->stacks, kerf_hash_pair(caller, location), GUINT_TO_POINTER(id));
	g_string_append_printf(log->pending, "%c\t%u\t%u\n", KERF_LINE_STACK, caller, location);
	return id;
}

uint32_t kerf_symbol_log_add_hook(KerfSymbolLog *log, KerfStoredHook hook)
{
	g_string_append_printf(log->pending, "%c\t%u\t%d\n", KERF_LINE_HOOK, hook.location,
			       hook.argument_is_signed);
	return ++log->hook_count;
}

uint32_t kerf_symbol_log_add_probe(KerfSymbolLog *log, const KerfStoredProbe *probe)
{
	uint32_t file = intern_file(log, probe->file);

	g_string_append_printf(log->pending, "%c\t%u\t%u\t%u\t%u\t%u", KERF_LINE_PROBE, probe->kind,
			       probe->location, probe->hook, file, probe->line);
	append_text(log->pending, probe->name);
	g_string_append_c(log->pending, '\n');
	return ++log->probe_count;
}

void kerf_symbol_log_add_mark(KerfSymbolLog *log, const KerfStoredMark *mark)
{
	g_string_append_printf(log->pending, "%c\t%u\t%d\t%d\t%u\t%u", KERF_LINE_MARK, mark->option,
			       mark->role, mark->use, mark->hook, mark->probe);
	append_text(log->pending, mark->text);
	g_string_append_c(log->pending, '\n');
}

void kerf_symbol_log_set_thread(KerfSymbolLog *log, const KerfStoredThread *thread)
{
	size_t before = log->pending->len;

	if (!kerf_symbol_log_admits(log, KERF_SPARE_THREADS))
		return;
	g_string_append_printf(log->pending, "%c\t%u\t%u\t%" PRIu64, KERF_LINE_THREAD, thread->pid,
			       thread->tid, thread->cpu_ns);
	append_text(log->pending, thread->name);
	g_string_append_c(log->pending, '\n');
	log->thread_bytes += log->pending->len - before;
}

void kerf_symbol_log_add_point(KerfSymbolLog *log, const char *name, bool is_latency)
{
	g_string_append_printf(log->pending, "%c\t%d", KERF_LINE_POINT, is_latency);
	append_text(log->pending, name);
	g_string_append_c(log->pending, '\n');
}

void kerf_symbol_log_add_target(KerfSymbolLog *log, const char *name)
{
	g_string_append_c(log->pending, KERF_LINE_TARGET);
	append_text(log->pending, name);
	g_string_append_c(log->pending, '\n');
}

void kerf_symbol_log_set_share(KerfSymbolLog *log, uint32_t id, const KerfStoredTarget *target)
{
	const uint64_t numbers[] = { id,
				     target->samples,
				     target->cpu_ns,
				     target->wait_ns,
				     target->slices,
				     target->is_dropped };

	g_string_append_c(log->pending, KERF_LINE_SHARE);
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		g_string_append_printf(log->pending, "\t%" PRIu64, numbers[i]);
	g_string_append_c(log->pending, '\n');
}
