#include "target/machine.h"

#include <glib.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "arch/cpu.h"
#include "base/time.h"

#define TIMED_PAGES 2048

/* Only the first CPU's lines are read: on a large machine the rest takes long. */
static char *read_cpu_model(void)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	char line[256], *model = NULL;

	while (file && !model && fgets(line, sizeof(line), file))
		if (g_str_has_prefix(line, "model name") && strchr(line, ':'))
			model = g_strdup(g_strstrip(strchr(line, ':') + 1));
	if (file)
		fclose(file);
	return model;
}

static void add_text(json_object *machine, const char *name, const char *text)
{
	g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

	json_object_object_add(machine, name, valid ? json_object_new_string(valid) : NULL);
}

json_object *kerf_machine_describe(void)
{
	json_object *machine = json_object_new_object();
	g_autofree char *model = read_cpu_model();
	struct utsname system;
	struct sysinfo memory;

	uname(&system);
	sysinfo(&memory);
	add_text(machine, "hostname", system.nodename);
	add_text(machine, "kernel", system.release);
	add_text(machine, "architecture", system.machine);
	add_text(machine, "cpu", model);
	json_object_object_add(machine, "cpus", json_object_new_int(get_nprocs()));
	json_object_object_add(machine, "memory_bytes",
			       json_object_new_uint64((uint64_t)memory.totalram * memory.mem_unit));
	return machine;
}

json_object *kerf_machine_describe_now(void)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *text = g_date_time_format(now, "%FT%TZ");

	return json_object_new_string(text);
}

json_object *kerf_machine_describe_run(char *const *command)
{
	json_object *meta = json_object_new_object(), *words = json_object_new_array();

	for (; *command; command++)
		json_object_array_add(words, json_object_new_string(*command));
	json_object_object_add(meta, "command", words);
	json_object_object_add(meta, "machine", kerf_machine_describe());
	json_object_object_add(meta, "started", kerf_machine_describe_now());
	return meta;
}

uint64_t kerf_machine_time_fault(void)
{
	const size_t size = TIMED_PAGES * KERF_ARCH_PAGE_SIZE;
	volatile char *pages =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t start, elapsed;

	if (pages == MAP_FAILED)
		return 1;
	madvise((void *)pages, size, MADV_NOHUGEPAGE);
	start = kerf_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	for (size_t at = 0; at < size; at += KERF_ARCH_PAGE_SIZE)
		pages[at] = 1;
	elapsed = kerf_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
	munmap((void *)pages, size);
	return MAX(elapsed / TIMED_PAGES, 1);
}
