#include "extract/runs.h"

#include <inttypes.h>

#include "base/error.h"
#include "codelet/capture/capture.h"
#include "codelet/store.h"
#include "record/record.h"
#include "target/run/limit.h"
#include "target/run/program.h"

#define MAX_TRACE_BYTES (UINT64_C(1) << 30)
/* How much a call's time may differ from run to run, and it still be the same work. */
#define FIT_FACTOR 1.6
/* How much longer it may take to reach the same call while capturing. */
#define CAPTURE_SLOWDOWN 2

typedef struct {
	KerfRegion *region;
	KerfCluster *cluster;
} Owner;

bool kerf_runs_check(const KerfExtractOptions *options, GError **error)
{
	g_autofree char *path = kerf_program_find(options->command[0], error);

	return path && kerf_process_check_rerun(options->command[0], error);
}

void kerf_runs_init(KerfRuns *runs, const KerfExtractOptions *options, KerfPlan *plan)
{
	*runs = (KerfRuns){ options, plan,
			    .reruns = kerf_reruns_new(plan->dir, options->server->shows_output) };
}

void kerf_runs_clear(KerfRuns *runs)
{
	kerf_reruns_free(runs->reruns);
}

bool kerf_runs_may_go_on(const KerfRuns *runs, GError **error)
{
	return !kerf_process_count_interruptions() ||
	       kerf_fail(error,
			 "the extraction was interrupted; %s keeps what it had" KERF_FIX
			 "run the same command again to resume",
			 runs->plan->dir);
}

static void begin(KerfRuns *runs, const char *purpose)
{
	g_autofree char *text =
		g_strdup_printf("run %u of the program: %s", ++runs->count, purpose);

	runs->options->tell(text);
	kerf_reruns_begin(runs->reruns);
}

static bool judge(const KerfRuns *runs, int status, GError **error)
{
	return kerf_runs_may_go_on(runs, error) &&
	       kerf_reruns_check(runs->reruns, runs->options->command[0], status, error);
}

KerfRecording *kerf_runs_record(KerfRuns *runs, const char *name, const char *const *sites,
				GError **error)
{
	g_autofree char *dir = g_build_filename(runs->plan->dir, name, NULL);
	KerfRecordOptions record = {
		.command = runs->options->command,
		.output = dir,
		.sample_hz = sites ? 0 : KERF_SAMPLE_HZ,
		.sites = sites,
		.max_size = sites ? MAX_TRACE_BYTES : 0,
		.debug_dirs = runs->options->debug_dirs,
		.server = runs->options->server,
		.warn = kerf_notes_ignore,
		.tell = kerf_notes_ignore,
	};
	g_autoptr(GError) failure = NULL;
	KerfLimit limit;
	bool is_recorded;
	int status = 0;

	begin(runs, sites ? "tracing the candidates" : "sampling");
	kerf_limit_start(&limit, KERF_LIMIT_PROGRAM, runs->options->run_limit_ns);
	is_recorded = kerf_record(&record, &status, &failure);
	status = kerf_limit_end(&limit) ? 0 : status;
	if (!is_recorded && !status && !kerf_process_count_interruptions()) {
		g_propagate_error(error, g_steal_pointer(&failure));
		return NULL;
	}
	return judge(runs, status, error) ? kerf_recording_open(dir, error) : NULL;
}

static void wish_clear(gpointer data)
{
	g_free(((KerfWish *)data)->miss);
	g_free((char *)((KerfWish *)data)->output);
}

static void make_wishes(const KerfPlan *plan, GArray *wishes, GArray *owners)
{
	unsigned sites = 0;

	for (guint i = 0; i < plan->regions->len && sites < KERF_TRIPWIRES; i++) {
		KerfRegion *region = kerf_plan_get_region(plan, i);
		guint before = wishes->len;

		for (guint k = 0; !region->standing && k < region->clusters->len; k++) {
			KerfCluster *cluster = kerf_region_get_cluster(region, k);
			KerfWish wish = { .site = region->site,
					  .call = cluster->members[cluster->member].call,
					  .known_ns = cluster->members[cluster->member].ns };

			if (cluster->is_captured)
				continue;
			wish.output = kerf_plan_locate(plan, i, k);
			g_array_append_val(wishes, wish);
			g_array_append_val(owners, ((Owner){ region, cluster }));
		}
		sites += wishes->len > before;
	}
}

/* A call that does not verify, or has not the time that it had in the trace, gives way to another.
 */
static void settle(const KerfWish *wish, Owner owner, bool must_fit)
{
	KerfCluster *cluster = owner.cluster;
	bool is_verified = wish->is_saved && wish->least_ns;

	cluster->fits = is_verified &&
			(double)wish->least_ns <= FIT_FACTOR * (double)wish->known_ns &&
			FIT_FACTOR * (double)wish->most_ns >= (double)wish->known_ns;
	if (!(must_fit ? cluster->fits : is_verified) &&
	    cluster->member + 1 < (is_verified ? KERF_CLUSTER_MEMBERS : 2) &&
	    cluster->members[cluster->member + 1].call) {
		cluster->member++;
		return;
	}
	cluster->is_captured = true;
	if (!wish->is_saved) {
		g_autofree char *cause = kerf_error_get_cause(wish->miss);

		kerf_codelet_remove(wish->output);
		kerf_region_set_reason(owner.region, "call %" PRIu64 " was not captured: %s",
				       wish->call, cause);
	}
}

static bool capture_some(KerfRuns *runs, GArray *wishes, const GArray *owners, GError **error)
{
	g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *purpose =
		g_strdup_printf("capturing %u call%s", wishes->len, wishes->len == 1 ? "" : "s");
	KerfCaptureOptions capture = {
		.command = runs->options->command,
		.debug_dirs = runs->options->debug_dirs,
		.server = runs->options->server,
		.timeout_ns = runs->options->timeout_ns,
		.notes = &(KerfNotes){ kept, kerf_notes_ignore },
	};
	bool has_progressed = false, is_captured;
	KerfLimit limit;
	int status = 0;

	begin(runs, purpose);
	kerf_limit_start(&limit, KERF_LIMIT_PROGRAM,
			 CAPTURE_SLOWDOWN * runs->options->run_limit_ns);
	is_captured = kerf_capture(&capture, (KerfWish *)wishes->data, wishes->len, &status, error);
	status = kerf_limit_end(&limit) ? 0 : status;
	if (!is_captured)
		return false;
	for (guint i = 0; i < wishes->len; i++)
		has_progressed |= !g_array_index(wishes, KerfWish, i).was_in_the_shadow;
	for (guint i = 0; i < wishes->len; i++) {
		const KerfWish *wish = &g_array_index(wishes, KerfWish, i);

		if (wish->is_saved || (!status && !kerf_process_count_interruptions() &&
				       !(wish->was_in_the_shadow && has_progressed)))
			settle(wish, g_array_index(owners, Owner, i),
			       !runs->options->only_captures);
	}
	return kerf_plan_save(runs->plan, error) && judge(runs, status, error);
}

bool kerf_runs_capture(KerfRuns *runs, GError **error)
{
	for (;;) {
		g_autoptr(GArray) wishes = g_array_new(FALSE, FALSE, sizeof(KerfWish));
		g_autoptr(GArray) owners = g_array_new(FALSE, FALSE, sizeof(Owner));

		g_array_set_clear_func(wishes, wish_clear);
		make_wishes(runs->plan, wishes, owners);
		if (!wishes->len)
			return true;
		if (!capture_some(runs, wishes, owners, error))
			return false;
	}
}
