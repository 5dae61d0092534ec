#include "codelet/report.h"

#include <inttypes.h>

#include "base/units.h"
#include "codelet/replay/job.h"
#include "codelet/store.h"
#include "profile/cells.h"
#include "target/machine.h"
#include "target/run/process.h"

static const KerfColumn replay_columns[] = {
	{ "name", KERF_STRING, .key = true, .heading = "function" },
	{ "call", KERF_INTEGER, .key = true },
	{ "thread", KERF_INTEGER, .key = true, .show = KERF_SHOW_NEVER },
	{ "cluster", KERF_INTEGER, .show = KERF_SHOW_IF_ANY },
	{ "weight", KERF_NUMBER, .show = KERF_SHOW_IF_ANY },
	{ "verified", KERF_BOOLEAN, .show = KERF_SHOW_NORMAL },
	{ "reason", KERF_STRING, .show = KERF_SHOW_NEVER },
	{ "median_ns", KERF_INTEGER, "ns", KERF_LOWER, .show = KERF_SHOW_IF_ANY },
	{ "low_ns", KERF_INTEGER, "ns", .show = KERF_SHOW_IF_ANY },
	{ "high_ns", KERF_INTEGER, "ns", .show = KERF_SHOW_IF_ANY },
	{ "in_program_ns", KERF_INTEGER, "ns", .heading = "in program", .show = KERF_SHOW_IF_ANY },
	{ "error_pct", KERF_NUMBER, "%", .show = KERF_SHOW_IF_ANY },
	{ "warmup", KERF_STRING, .heading = "warm-up", .show = KERF_SHOW_IF_ANY },
	{ "pages", KERF_INTEGER, .show = KERF_SHOW_IF_ANY },
	{ "threads", KERF_INTEGER, .show = KERF_SHOW_IF_ANY },
	{ "repetitions", KERF_INTEGER, .show = KERF_SHOW_NEVER },
	{ "processes", KERF_INTEGER, .show = KERF_SHOW_NEVER },
	{ "served_calls", KERF_INTEGER, .show = KERF_SHOW_NEVER },
};
static const KerfSchema replay_schema = { "replays", KERF_COLUMNS(replay_columns) };

static const KerfColumn count_columns[] = {
	{ "name", KERF_STRING, .key = true, .heading = "function" },
	{ "call", KERF_INTEGER, .key = true },
	{ "counter", KERF_STRING, .key = true },
	{ "count", KERF_NUMBER, .better = KERF_LOWER },
};
static const KerfSchema count_schema = { "counts", KERF_COLUMNS(count_columns),
					 .title = "In one call" };

KerfTable *kerf_replays_add_table(KerfProfile *profile)
{
	return kerf_profile_add_table(profile, &replay_schema);
}

KerfProfile *kerf_replays_new_profile(const char *kind, const char *const *counters)
{
	KerfProfile *profile = kerf_profile_new(kind);

	kerf_replays_add_table(profile);
	if (counters)
		kerf_profile_add_table(profile, &count_schema);
	return profile;
}

static const char *get_cpu(json_object *machine)
{
	return json_object_get_string(json_object_object_get(machine, "cpu")) ?: "";
}

static void add_notes(KerfProfile *profile, const KerfCodelet *codelet, const KerfReplay *replay)
{
	const char *there = get_cpu(json_object_object_get(codelet->meta, "machine"));

	if (replay->reason) {
		kerf_profile_add_note(profile, "call %" PRIu64 " of %s is not verified: %s",
				      codelet->call, codelet->name, replay->reason);
		if (codelet->threads && g_str_has_prefix(replay->reason, KERF_DIFFERS))
			kerf_profile_add_note(profile,
					      "threads add up a floating-point reduction in "
					      "another order, which --float-tolerance allows");
		return;
	}
	if (replay->difference > 0)
		kerf_profile_add_note(profile,
				      "%s needs the tolerance: its results differ by up to %.2g",
				      codelet->name, replay->difference);
	if (codelet->served_calls)
		kerf_profile_add_note(
			profile,
			"the time of %s leaves out I/O: its system calls were served from the log",
			codelet->name);
	if (codelet->is_rough)
		kerf_profile_add_note(profile,
				      "the time of %s in the program is %s: capturing disturbed "
				      "the call, and those around it "
				      "were not alike",
				      codelet->name,
				      codelet->in_program_ns ? "rough" : "not known");
	if (!g_str_equal(there, get_cpu(json_object_object_get(profile->meta, "machine"))))
		kerf_profile_add_note(profile, "times in the program are from another CPU: %s",
				      there);
}

/* Spare pages may have been merged in. */
static uint64_t count_used(const KerfPages *pages)
{
	uint64_t count = 0;

	for (guint i = 0; i < pages->list->len; i++)
		count += g_array_index(pages->list, struct kerf_wire_page, i).order != 0;
	return count;
}

void kerf_replays_add_row(KerfTable *table, const KerfCodelet *codelet, const KerfReplay *replay,
			  KerfStanding standing)
{
	bool is_timed = !replay->reason, is_known = codelet->in_program_ns;

	kerf_table_add(
		table, kerf_string(codelet->name), kerf_uint(codelet->call),
		kerf_uint(codelet->thread), kerf_if(standing.cluster, kerf_uint(standing.cluster)),
		kerf_if(standing.cluster, kerf_real(standing.weight)), kerf_bool(is_timed),
		kerf_string(replay->reason), kerf_rounded(replay->median_ns),
		kerf_rounded(replay->low_ns), kerf_rounded(replay->high_ns),
		kerf_if(is_known, kerf_uint(codelet->in_program_ns)),
		kerf_if(is_known && is_timed,
			kerf_real(kerf_replay_get_error_pct(replay->median_ns,
							    (double)codelet->in_program_ns))),
		kerf_if(is_timed, kerf_string(kerf_warmup_names[replay->warmup])),
		kerf_if(!codelet->reason, kerf_uint(count_used(&codelet->pages))),
		kerf_if(replay->threads, kerf_uint(replay->threads)),
		kerf_if(replay->repetitions && is_timed, kerf_uint(replay->repetitions)),
		kerf_if(is_timed, kerf_uint(replay->processes)), kerf_uint(codelet->served_calls));
}

void kerf_replays_add(KerfProfile *profile, const KerfCodelet *codelet, const KerfReplay *replay,
		      KerfStanding standing, const char *const *counters)
{
	bool is_timed = !replay->reason;

	if (!json_object_object_get(profile->meta, "command")) {
		kerf_profile_set_meta(
			profile, "command",
			json_object_get(json_object_object_get(codelet->meta, "command")));
		kerf_profile_set_meta(profile, "machine", kerf_machine_describe());
		kerf_profile_set_meta(profile, "started", kerf_machine_describe_now());
	}
	kerf_replays_add_row(kerf_profile_get_table(profile, replay_schema.name), codelet, replay,
			     standing);
	for (unsigned i = 0; is_timed && counters && counters[i]; i++)
		kerf_table_add(kerf_profile_get_table(profile, count_schema.name),
			       kerf_string(codelet->name), kerf_uint(codelet->call),
			       kerf_string(counters[i]), kerf_real(replay->counts[i]));
	add_notes(profile, codelet, replay);
}

static void conclude_one(KerfProfile *profile, const KerfTable *table)
{
	const char *name = kerf_cells_get_text(table, 0, "name");
	uint64_t call = kerf_cells_get(table, 0, "call").uint,
		 processes = kerf_cells_get(table, 0, "processes").uint;
	uint64_t repetitions = kerf_cells_get(table, 0, "repetitions").uint;

	if (!processes) {
		kerf_profile_set_headline(profile, "call %" PRIu64 " of %s is not verified", call,
					  name);
		return;
	}
	kerf_profile_set_headline(
		profile, "call %" PRIu64 " of %s replays in %s, verified", call, name,
		kerf_format_duration(kerf_cells_get_number(table, 0, "median_ns")).text);
	kerf_profile_set_subtitle(profile, "%s repetition%s in %" PRIu64 " fresh process%s",
				  kerf_format_count(repetitions).text, repetitions == 1 ? "" : "s",
				  processes, processes == 1 ? "" : "es");
}

void kerf_replays_conclude(KerfProfile *profile)
{
	const KerfTable *table = kerf_profile_get_table(profile, replay_schema.name);
	size_t count = kerf_table_count_rows(table), verified = 0;

	for (size_t row = 0; row < count; row++)
		verified += kerf_cells_get(table, row, "verified").uint;
	kerf_profile_set_summary(profile, "codelets", kerf_uint(count));
	kerf_profile_set_summary(profile, "unverified", kerf_uint(count - verified));
	if (count == 1)
		conclude_one(profile, table);
	else
		kerf_profile_set_headline(profile, "%zu of %zu codelets are verified", verified,
					  count);
}

bool kerf_replays_run(KerfProfile *profile, const GPtrArray *paths,
		      const KerfReplayOptions *options, const char *const *counters, GError **error)
{
	unsigned interruptions = kerf_process_count_interruptions();

	for (guint i = 0; i < paths->len; i++) {
		g_autoptr(KerfCodelet) codelet = kerf_codelet_load(paths->pdata[i], error);
		g_auto(KerfReplay) replay = { 0 };

		if (!codelet || !kerf_replay(codelet, options, &replay, error))
			return false;
		kerf_replays_add(profile, codelet, &replay, (KerfStanding){ 0 }, counters);
		if (kerf_process_count_interruptions() != interruptions) {
			kerf_profile_add_note(profile, "Kerf was interrupted");
			break;
		}
	}
	kerf_replays_conclude(profile);
	return true;
}
