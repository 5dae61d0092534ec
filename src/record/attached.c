/* What differs in a run on a process that Kerf did not start. */
#include "base/hash.h"
#include "base/units.h"
#include "record/run.h"

/* The runtime announces a thunk only when it makes it, which may have been in an earlier session.
 */
static void learn_thunks(KerfRun *run)
{
	g_autofree uint64_t *returns = kerf_attachment_read_thunks(run->attachment);

	for (uint32_t i = 0; i < KERF_THUNK_COUNT; i++)
		if (returns[i])
			g_hash_table_replace(run->collector.thunks_by_pid,
					     kerf_hash_pair(run->process->pid, i),
					     GSIZE_TO_POINTER(returns[i]));
}

bool kerf_run_attach(KerfRun *run, KerfRemote *remote, GError **error)
{
	run->attachment = kerf_attachment_new(remote, run->collector.link);
	if (!kerf_attach(run->attachment, error))
		return false;
	if (run->collector.link->session->shared->settings.announce_thunks)
		learn_thunks(run);
	return true;
}

void kerf_run_say_attached(const KerfRun *run)
{
	const KerfRecordOptions *options = run->options;
	const KerfAttachment *attachment = run->attachment;
	g_autoptr(GString) line = g_string_new(NULL);

	g_string_printf(line, "attached to process %u", options->pid);
	if (attachment)
		g_string_append_printf(line, ", after stopping its %u %s for %s",
				       attachment->thread_count,
				       attachment->thread_count == 1 ? "thread" : "threads",
				       kerf_format_duration((double)attachment->stopped_ns).text);
	if (!options->duration_ns && !options->server->load)
		g_string_append(line, "; Ctrl-C ends the recording");
	options->tell(line->str);
}

bool kerf_run_is_attachment_over(KerfRun *run)
{
	if (kerf_process_count_interruptions())
		return true;
	if (run->attachment)
		return kerf_remote_is_gone(run->attachment->image.remote) &&
		       !run->options->server->load;
	return kerf_process_reap(run->process, false) && !run->options->server->load;
}

void kerf_run_detach(KerfRun *run)
{
	bool is_gone = run->attachment && kerf_remote_is_gone(run->attachment->image.remote);
	g_autoptr(KerfRemote) successor = is_gone ? kerf_remote_open(run->options->pid) : NULL;

	if (successor && !kerf_remote_is_gone(successor))
		kerf_notes_warn(&run->collector.notes,
				"the process ran another program, which ends the recording");
	else if (is_gone || kerf_process_reap(run->process, false))
		kerf_notes_add(&run->collector.notes, "the process ended during the recording");
	if (run->attachment)
		kerf_detach(run->attachment);
}
