#include "target/proc.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "target/run/process.h"

char *kerf_proc_read_in(const char *directory, const char *name, gsize *size)
{
	g_autofree char *path = g_build_filename(directory, name, NULL);
	g_autofree char *text = NULL;

	g_file_get_contents(path, &text, size, NULL);
	return g_steal_pointer(&text);
}

char *kerf_proc_read(uint32_t pid, uint32_t tid, const char *name)
{
	g_autofree char *directory = g_strdup_printf("/proc/%u/task/%u", pid, tid);

	return kerf_proc_read_in(directory, name, NULL);
}

static const char *find_field(const char *status, const char *field)
{
	g_autofree char *label = g_strdup_printf("\n%s:\t", field);
	const char *line = status ? strstr(status, label) : NULL;

	return line ? line + strlen(label) : NULL;
}

uint64_t kerf_proc_get_number(const char *status, const char *field)
{
	const char *value = find_field(status, field);

	return value ? g_ascii_strtoull(value, NULL, 10) : 0;
}

uid_t kerf_proc_get_owner(const char *status)
{
	const char *real = find_field(status, "Uid");

	return real ? g_ascii_strtoull(real + strcspn(real, "\t"), NULL, 10) : 0;
}

char kerf_proc_get_state(const char *status)
{
	const char *value = find_field(status, "State");

	return value ? *value : 'X';
}

static bool lives(uint32_t pid, uint32_t tid)
{
	g_autofree char *status = kerf_proc_read(pid, tid, "status");

	return !kerf_proc_has_ended(status);
}

char *kerf_proc_find_directory(uint32_t pid)
{
	g_autoptr(GArray) tids = lives(pid, pid) ? NULL : kerf_process_list_threads(pid);

	for (guint i = 0; tids && i < tids->len; i++)
		if (lives(pid, g_array_index(tids, uint32_t, i)))
			return g_strdup_printf("/proc/%u", g_array_index(tids, uint32_t, i));
	return g_strdup_printf("/proc/%u", pid);
}

GStrv kerf_proc_read_command(uint32_t pid)
{
	g_autofree char *directory = kerf_proc_find_directory(pid);
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	gsize size = 0;
	g_autofree char *text = kerf_proc_read_in(directory, "cmdline", &size);

	/* A program that sets its title leaves the rest blank. */
	while (text && size && !text[size - 1])
		size--;
	for (gsize at = 0; text && at < size; at += strlen(text + at) + 1)
		g_strv_builder_add(words, text + at);
	if (!text || !size)
		g_strv_builder_add(words, directory);
	return g_strv_builder_end(words);
}

static void map_clear(gpointer map)
{
	g_free(((KerfProcMap *)map)->path);
}

/* In a container, the same path may lead Kerf to another file, which must not lend its names. */
static bool is_another_file(const char *directory, const char *path)
{
	g_autofree char *inside = g_strconcat(directory, "/root", path, NULL);
	struct stat theirs, ours;

	return stat(inside, &theirs) == 0 && stat(path, &ours) == 0 &&
	       (theirs.st_ino != ours.st_ino || theirs.st_size != ours.st_size);
}

GArray *kerf_proc_read_maps(uint32_t pid)
{
	g_autofree char *directory = kerf_proc_find_directory(pid);
	g_autofree char *text = kerf_proc_read_in(directory, "maps", NULL);
	GArray *maps = g_array_new(FALSE, FALSE, sizeof(KerfProcMap));

	g_array_set_clear_func(maps, map_clear);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		KerfProcMap map;
		char access[5];
		int path_at = 0;

		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n", &map.start,
			   &map.end, access, &map.offset, &path_at) != 4 ||
		    !path_at)
			continue;
		line += path_at;
		map.is_readable = access[0] == 'r';
		map.is_shared = access[3] == 's';
		map.is_writable = access[1] == 'w';
		map.is_code = access[2] == 'x';
		map.path = map.is_code && *line == '/' && is_another_file(directory, line)
				   ? g_strconcat(line, " (in its container)", NULL)
				   : g_strdup(line);
		g_array_append_val(maps, map);
	}
	return maps;
}
