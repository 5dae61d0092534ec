#include "codelet/replay/job.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/debug.h"
#include "base/error.h"
#include "base/system/install.h"
#include "base/time.h"
#include "base/units.h"
#include "codelet/replay/verdict.h"
#include "target/run/process.h"

#define PAGE KERF_ARCH_PAGE_SIZE
#define POLL_MS 50
#define LEAST_TIMEOUT_NS (5 * KERF_NS_PER_SECOND)
#define TIMEOUT_FACTOR 20
#define USUAL_L2_BYTES (1 << 20)
/* A sealed vdso may be in the way, and is elsewhere in the next process. */
#define MAPPING_TRIES 3

typedef struct {
	struct kerf_wire_array *array;
	const void *items; /* or NULL, to leave room for them */
	uint64_t count, item_size;
} Part;

static Part describe(struct kerf_wire_array *array, GArray *items)
{
	return (Part){ array, items->data, items->len, g_array_get_element_size(items) };
}

/* The pages that warming may touch without a fault, in the order of their use. */
static GArray *list_trace(const KerfCodelet *codelet)
{
	const GArray *pages = codelet->pages.list;
	const struct kerf_wire_mapping *mapping = (const void *)codelet->mappings->data;
	GArray *trace = g_array_new(FALSE, TRUE, sizeof(uint64_t));
	uint64_t *by_order = (uint64_t *)g_array_set_size(trace, pages->len + 1)->data;
	guint count = 0;

	for (guint i = 0; i < pages->len; i++) {
		const struct kerf_wire_page *page = &g_array_index(pages, struct kerf_wire_page, i);

		if (!(page->flags & KERF_PAGE_HELD))
			continue;
		while (mapping->end <= page->address)
			mapping++;
		if (mapping->protection & PROT_READ)
			by_order[page->order] = page->address;
	}
	for (guint i = 1; i < trace->len; i++)
		if (by_order[i])
			by_order[count++] = by_order[i];
	return g_array_set_size(trace, count);
}

static bool lay_out(KerfJob *job, struct kerf_wire_job *wire, const GByteArray *variant,
		    unsigned repetitions, GError **error)
{
	const KerfCodelet *codelet = job->codelet;
	g_autoptr(GArray) trace = list_trace(codelet);
	const Part parts[] = {
		describe(&wire->mappings, codelet->mappings),
		describe(&wire->final_mappings, codelet->final_mappings),
		describe(&wire->remapped, codelet->remapped),
		describe(&wire->pages, codelet->pages.list),
		{ &wire->log, codelet->log->data, codelet->log->len, 1 },
		wire->is_learning
			? (Part){ &wire->trace, NULL, KERF_CODELET_MAX_PAGES, sizeof(uint64_t) }
			: describe(&wire->trace, trace),
		{ &wire->repetitions, NULL, repetitions, sizeof(struct kerf_wire_repetition) },
		describe(&wire->hashes, codelet->hashes),
		{ &wire->team.copies, NULL,
		  wire->is_learning && codelet->threads ? KERF_CODELET_MAX_PAGES : 0, PAGE },
		{ &wire->variant.bytes, variant ? variant->data : NULL, variant ? variant->len : 0,
		  1 },
	};
	uint64_t size = sizeof(*wire);

	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		*parts[i].array =
			(struct kerf_wire_array){ (size + PAGE - 1) / PAGE * PAGE, parts[i].count };
		size = parts[i].array->offset + parts[i].count * parts[i].item_size;
	}
	if (!kerf_shared_init(&job->shared, size, false, error))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		if (parts[i].items)
			memcpy(job->shared.bytes + parts[i].array->offset, parts[i].items,
			       parts[i].count * parts[i].item_size);
	job->wire = memcpy(job->shared.bytes, wire, sizeof(*wire));
	job->repetitions = (void *)(job->shared.bytes + wire->repetitions.offset);
	job->copies = job->shared.bytes + wire->team.copies.offset;
	for (unsigned i = 0; i < repetitions; i++)
		job->repetitions[i].is_distant = codelet->is_distant;
	job->learned = (const void *)(job->shared.bytes + wire->trace.offset);
	return true;
}

static KerfJob *make(const KerfCodelet *codelet, const KerfVariantCode *code, unsigned repetitions,
		     int snapshot, GError **error)
{
	g_autoptr(KerfJob) job = g_new0(KerfJob, 1);
	long l2_bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
	struct kerf_wire_job wire = {
		.version = KERF_REPLAY_VERSION,
		.is_learning = snapshot >= 0,
		.context = kerf_arch_context_localize(&codelet->context),
		.outcome = codelet->outcome,
		.result_mask = codelet->result_mask,
		.team.threads = snapshot >= 0 ? MIN(codelet->threads, 1) : codelet->threads,
		.private_cache_bytes = l2_bytes > 0 ? l2_bytes : USUAL_L2_BYTES,
	};

	memcpy(wire.masks, codelet->masks, sizeof(wire.masks));
	if (code)
		wire.variant = (struct kerf_wire_variant){ .address = code->address,
							   .code_size = code->code_size,
							   .entry = code->entry,
							   .result = code->result,
							   .is_body = codelet->is_body };
	job->codelet = codelet;
	job->interruptions = kerf_process_count_interruptions();
	job->contents = snapshot >= 0 ? snapshot : codelet->pages.contents.fd;
	job->replayer = kerf_install_find_replayer(error);
	return job->replayer && lay_out(job, &wire, code ? code->bytes : NULL, repetitions, error)
		       ? g_steal_pointer(&job)
		       : NULL;
}

KerfJob *kerf_job_new(const KerfCodelet *codelet, unsigned repetitions, GError **error)
{
	return make(codelet, NULL, repetitions, -1, error);
}

KerfJob *kerf_job_new_with_variant(const KerfCodelet *codelet, const KerfVariantCode *code,
				   unsigned repetitions, GError **error)
{
	return make(codelet, code, repetitions, -1, error);
}

KerfJob *kerf_job_new_learning(const KerfCodelet *codelet, int snapshot, GError **error)
{
	return make(codelet, NULL, 1, snapshot, error);
}

void kerf_job_free(KerfJob *job)
{
	if (!job)
		return;
	kerf_shared_clear(&job->shared);
	g_free(job->replayer);
	g_free(job);
}

/* @lifeline closes when the replayer ends. Returns why it should be ended, or NULL if it has. */
static char *watch(const KerfJob *job, int lifeline, uint64_t timeout_ns)
{
	uint64_t beats = 0, beat_at = kerf_monotonic_ns();

	while (poll(&(struct pollfd){ lifeline, 0, 0 }, 1, POLL_MS) <= 0) {
		if (kerf_process_count_interruptions() != job->interruptions)
			return g_strdup(KERF_INTERRUPTED_REASON);
		if (job->wire->result.beats != beats) {
			beats = job->wire->result.beats;
			beat_at = kerf_monotonic_ns();
		} else if (kerf_monotonic_ns() - beat_at > timeout_ns) {
			return g_strdup_printf("it timed out after %s: it hangs, or spins until "
					       "another thread acts",
					       kerf_format_duration((double)timeout_ns).text);
		}
	}
	return NULL;
}

/* Returns 0 or an errno. The replayer gets @given as its descriptors from KERF_JOB_FD on. */
static int spawn(const char *path, const int *given, unsigned count, pid_t *pid)
{
	char *argv[] = { (char *)path, NULL };
	posix_spawn_file_actions_t actions;
	int above = 0, cause;

	/* By way of higher numbers, since one may have the number that another is to get. */
	for (unsigned i = 0; i < count; i++)
		above = MAX(above, MAX(given[i] + 1, KERF_JOB_FD + (int)count));
	posix_spawn_file_actions_init(&actions);
	for (unsigned i = 0; i < count; i++)
		posix_spawn_file_actions_adddup2(&actions, given[i], above + (int)i);
	for (unsigned i = 0; i < count; i++)
		posix_spawn_file_actions_adddup2(&actions, above + (int)i, KERF_JOB_FD + (int)i);
	cause = posix_spawn(pid, path, &actions, NULL, argv, argv + 1);
	posix_spawn_file_actions_destroy(&actions);
	return cause;
}

static bool launch(KerfJob *job, uint64_t timeout_ns, char **reason, GError **error)
{
	int ends[2] = { -1, -1 }, lifeline, cause, status = 0;
	pid_t pid = 0;

	memset(&job->wire->result, 0, sizeof(job->wire->result));
	job->pristine = *job->wire;
	cause = pipe2(ends, O_CLOEXEC) < 0
			? errno
			: spawn(job->replayer, (int[]){ job->shared.fd, job->contents, ends[1] }, 3,
				&pid);
	lifeline = ends[0];
	close(ends[1]);
	if (cause) {
		close(lifeline);
		return kerf_fail(error,
				 "cannot start the replayer: %s" KERF_FIX
				 "check ulimit -u and ulimit -n, or reinstall Kerf",
				 g_strerror(cause));
	}
	*reason = watch(job, lifeline, timeout_ns);
	close(lifeline);
	if (*reason)
		kill(pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	/* What the job said must stay as it was, whatever the code has written there. */
	job->pristine.result = job->wire->result;
	*job->wire = job->pristine;
	return *reason || kerf_verdict_judge_replay(job, status, reason, error);
}

bool kerf_job_run(KerfJob *job, uint64_t timeout_ns, char **reason, GError **error)
{
	const struct kerf_wire_failure *failure = &job->wire->result.failure;

	for (unsigned tries = 1; launch(job, timeout_ns, reason, error); tries++) {
		if (failure->trouble != KERF_TROUBLE_MAPPING || failure->number != EPERM ||
		    tries == MAPPING_TRIES)
			return true;
		g_clear_pointer(reason, g_free);
	}
	return false;
}

uint64_t kerf_job_choose_timeout(uint64_t call_ns)
{
	return LEAST_TIMEOUT_NS + TIMEOUT_FACTOR * MIN(call_ns, UINT64_MAX / 2 / TIMEOUT_FACTOR);
}

double kerf_job_get_ns(const KerfJob *job, unsigned repetition)
{
	const struct kerf_wire_clock_pair *began = &job->wire->result.began,
					  *ended = &job->wire->result.ended;

	return (double)job->repetitions[repetition].cycles * (double)(ended->ns - began->ns) /
	       (double)(ended->cycles - began->cycles);
}
