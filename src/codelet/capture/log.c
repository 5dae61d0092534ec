#include "codelet/capture/log.h"

#include <limits.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "codelet/capture/effects.h"

#define PAGE KERF_ARCH_PAGE_SIZE
#define MAX_ERRNO 4095
#define PROTECTIONS (PROT_READ | PROT_WRITE | PROT_EXEC)

char *kerf_log_refuse(const KerfSystemCall *call)
{
	g_autofree char *name = NULL;
	KerfEffects effects;

	switch (call->number) {
	case SYS_clone:
	case SYS_clone3:
	case SYS_fork:
	case SYS_vfork:
		return g_strdup("it starts a thread or a process");
	case SYS_exit:
	case SYS_exit_group:
	case SYS_execve:
	case SYS_execveat:
		return g_strdup("it never returns: its thread or the program ends inside it");
	case SYS_rt_sigreturn:
		return g_strdup("a signal handler ran during it");
	}
	if (kerf_effects_find(call, &effects))
		return NULL;
	name = kerf_arch_name_call(call->number);
	return g_strdup_printf("it makes the system call %s, which Kerf cannot serve from a log",
			       name);
}

/* As much of it as can be read. */
static void add_span(KerfLog *log, uint64_t address, uint64_t size, unsigned argument,
		     bool is_input)
{
	GByteArray *bytes = log->codelet->log;
	struct kerf_wire_span span = { address, size, argument, is_input, 0 };
	guint start = bytes->len;
	ssize_t got;

	log->is_full |= size > KERF_CODELET_MAX_LOG_BYTES ||
			start + kerf_wire_span_length(&span) > KERF_CODELET_MAX_LOG_BYTES;
	if (!address || !size || log->is_full)
		return;
	g_byte_array_set_size(bytes, start + kerf_wire_span_length(&span));
	memset(bytes->data + start, 0, bytes->len - start);
	for (span.size = 0; span.size < size; span.size += got) {
		got = pread(log->memory, bytes->data + start + sizeof(span) + span.size,
			    size - span.size, (off_t)(address + span.size));
		if (got <= 0)
			break;
	}
	memcpy(bytes->data + start, &span, sizeof(span));
	g_byte_array_set_size(bytes, start + kerf_wire_span_length(&span));
	log->span_count++;
}

static void add_vector(KerfLog *log, uint64_t address, uint64_t count, uint64_t total,
		       bool is_input)
{
	struct iovec part;

	for (uint64_t i = 0;
	     i < count && total &&
	     kerf_file_read_at(log->memory, &part, sizeof(part), address + i * sizeof(part)) > 0;
	     i++) {
		add_span(log, (uintptr_t)part.iov_base, MIN(part.iov_len, total),
			 KERF_SPAN_ABSOLUTE, is_input);
		total -= MIN(part.iov_len, total);
	}
}

static void add_message(KerfLog *log, uint64_t address, uint64_t total, bool is_input)
{
	struct msghdr message = { 0 };

	kerf_file_read_at(log->memory, &message, sizeof(message), address);
	add_vector(log, (uintptr_t)message.msg_iov, message.msg_iovlen, total, is_input);
	if (is_input)
		return;
	add_span(log, address, sizeof(message), KERF_SPAN_ABSOLUTE, false);
	add_span(log, (uintptr_t)message.msg_name, message.msg_namelen, KERF_SPAN_ABSOLUTE, false);
	add_span(log, (uintptr_t)message.msg_control, message.msg_controllen, KERF_SPAN_ABSOLUTE,
		 false);
}

static uint64_t measure(const KerfLog *log, const KerfSystemCall *call, const KerfBuffer *buffer)
{
	uint64_t source = call->arguments[buffer->source];
	char path[PATH_MAX] = "";
	socklen_t length = 0;

	switch (buffer->rule) {
	case KERF_SIZE_RESULT:
		return call->result * buffer->bytes;
	case KERF_SIZE_ARGUMENT:
		return (uint64_t)(uint32_t)source * buffer->bytes;
	case KERF_SIZE_BITS:
		return ((uint64_t)(uint32_t)source + 63) / 64 * sizeof(uint64_t);
	case KERF_SIZE_POINTED:
		kerf_file_read_at(log->memory, &length, sizeof(length), source);
		return length;
	case KERF_SIZE_STRING:
		return pread(log->memory, path, sizeof(path) - 1,
			     (off_t)call->arguments[buffer->argument]) > 0
			       ? strlen(path) + 1
			       : 0;
	default:
		return buffer->bytes;
	}
}

static void add_buffer(KerfLog *log, const KerfSystemCall *call, const KerfBuffer *buffer)
{
	uint64_t address = call->arguments[buffer->argument],
		 source = call->arguments[buffer->source];

	if (!address || (call->result < 0 && !buffer->is_written_on_failure &&
			 buffer->rule != KERF_SIZE_STRING))
		return;
	if (buffer->rule == KERF_SIZE_VECTOR)
		add_vector(log, address, source, call->result, buffer->is_input);
	else if (buffer->rule == KERF_SIZE_MESSAGE)
		add_message(log, address, call->result, buffer->is_input);
	else
		add_span(log, address, measure(log, call, buffer), buffer->argument,
			 buffer->is_input);
	if (buffer->rule == KERF_SIZE_POINTED)
		add_span(log, source, sizeof(socklen_t), buffer->source, false);
}

static uint64_t round_up(uint64_t size)
{
	return (size + PAGE - 1) / PAGE * PAGE;
}

static void set_action(struct kerf_wire_logged_call *entry, enum kerf_wire_action action,
		       uint64_t address, uint64_t size, uint64_t detail)
{
	entry->action = size ? action : KERF_ACTION_NONE;
	entry->address = address;
	entry->size = round_up(size);
	entry->detail = detail;
}

/* The heap is a mapping like any other to the replayer, which so needs no say over the real brk. */
static void move_brk(KerfLog *log, struct kerf_wire_logged_call *entry)
{
	uint64_t old_end = round_up(log->brk), new_end = round_up(entry->result);

	if (new_end > old_end)
		set_action(entry, KERF_ACTION_MAP, old_end, new_end - old_end,
			   PROT_READ | PROT_WRITE);
	else
		set_action(entry, KERF_ACTION_UNMAP, new_end, old_end - new_end, 0);
	log->brk = entry->result;
}

static void choose_action(KerfLog *log, struct kerf_wire_logged_call *entry)
{
	uint64_t address = entry->arguments[0], size = entry->arguments[1],
		 third = entry->arguments[2];

	if (entry->result < 0 && entry->result >= -MAX_ERRNO)
		return;
	if (entry->number == SYS_brk)
		move_brk(log, entry);
	else if (entry->number == SYS_mmap)
		set_action(entry, KERF_ACTION_MAP, entry->result, size, third & PROTECTIONS);
	else if (entry->number == SYS_munmap)
		set_action(entry, KERF_ACTION_UNMAP, address, size, 0);
	else if (entry->number == SYS_mprotect)
		set_action(entry, KERF_ACTION_PROTECT, address, size, third & PROTECTIONS);
	else if (entry->number == SYS_mremap)
		set_action(entry, KERF_ACTION_RESIZE, address, size, round_up(third));
	else if (entry->number == SYS_madvise && (int)third == MADV_DONTNEED)
		set_action(entry, KERF_ACTION_DISCARD, address, size, 0);
	else if (entry->number == SYS_madvise &&
		 ((int)third == MADV_HUGEPAGE || (int)third == MADV_NOHUGEPAGE))
		set_action(entry, KERF_ACTION_ADVISE, address, size, (int)third);
	if (entry->number == SYS_mmap && !(entry->arguments[3] & MAP_ANONYMOUS) && entry->detail)
		add_span(log, entry->address, entry->size, KERF_SPAN_ABSOLUTE, false);
}

static void add_remapped(KerfLog *log, uint64_t start, uint64_t size)
{
	g_array_append_val(log->codelet->remapped,
			   ((struct kerf_wire_range){ start, start + size }));
}

bool kerf_log_add(KerfLog *log, const KerfSystemCall *call)
{
	struct kerf_wire_logged_call entry = { .number = call->number, .result = call->result };
	GByteArray *bytes = log->codelet->log;
	guint start = bytes->len;
	KerfEffects effects;

	kerf_effects_find(call, &effects);
	memcpy(entry.arguments, call->arguments, sizeof(entry.arguments));
	entry.compared = effects.compared;
	g_byte_array_set_size(bytes, start + sizeof(entry));
	log->is_full |= bytes->len > KERF_CODELET_MAX_LOG_BYTES;
	log->span_count = 0;
	choose_action(log, &entry);
	for (unsigned i = 0; i < KERF_MAX_BUFFERS && effects.buffers[i].rule; i++)
		add_buffer(log, call, &effects.buffers[i]);
	entry.span_count = log->span_count;
	memcpy(bytes->data + start, &entry, sizeof(entry));
	if (entry.action && entry.action != KERF_ACTION_ADVISE)
		add_remapped(log, entry.address, entry.size);
	if (entry.action == KERF_ACTION_RESIZE)
		add_remapped(log, entry.result, entry.detail);
	log->codelet->served_calls += !entry.action && call->number != SYS_brk;
	return entry.action;
}

static int compare_ranges(const void *a, const void *b)
{
	const struct kerf_wire_range *first = a, *second = b;

	return (first->start > second->start) - (first->start < second->start);
}

void kerf_ranges_merge(GArray *ranges)
{
	struct kerf_wire_range *all = (void *)ranges->data;
	guint count = 0;

	g_array_sort(ranges, compare_ranges);
	for (guint i = 0; i < ranges->len; i++) {
		if (count && all[i].start <= all[count - 1].end)
			all[count - 1].end = MAX(all[count - 1].end, all[i].end);
		else
			all[count++] = all[i];
	}
	g_array_set_size(ranges, count);
}
