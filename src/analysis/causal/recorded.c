#include "analysis/causal/recorded.h"

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

#define TOO_NOISY 0.1
#define HOPELESSLY_NOISY 0.5
/* A thread that has just woken another is runnable beside it for a moment. */
#define SPARE_THREADS 0.5
#define FEW_SLICES 12

static bool take_packet(const KerfPacket *packet, void *all)
{
	KerfEventCursor cursor = kerf_events_begin(packet);
	KerfEvent event;

	while (kerf_events_next(&cursor, &event))
		if (event.class == KERF_EVENT_SLICE)
			g_array_append_vals(all, event.payload, 1);
	return cursor.next == cursor.end;
}

bool kerf_recorded_add(KerfRecorded *recorded, const KerfRecording *recording, bool salvages,
		       GError **error)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(KerfSlice));
	g_autoptr(GPtrArray) damage = g_ptr_array_new_with_free_func(g_free);
	const KerfSymbols *symbols = recording->symbols;

	if (!recording->manifest->is_causal)
		return true;
	if (!recorded->slices)
		recorded->slices = kerf_slices_new();
	recorded->runs += recording->manifest->runs;
	recorded->usable_cpus = MAX(recorded->usable_cpus, recording->manifest->usable_cpus);
	if (!kerf_recording_read(recording, take_packet, all, salvages ? damage : NULL, error))
		return false;
	return kerf_slices_add(recorded->slices, all, symbols->targets, symbols->points) ||
	       kerf_fail(error,
			 "%s is damaged" KERF_CAUSE "one of its slices makes no sense" KERF_FIX
			 "copy the whole recording again from its source, or record it again",
			 recording->dir);
}

static void note_trust(const KerfRecorded *recorded, const GArray *cells, KerfProfile *profile)
{
	const KerfSlices *slices = recorded->slices;
	double runnable = kerf_ratio_get(&slices->runnable);

	if (recorded->usable_cpus && runnable > (double)recorded->usable_cpus + SPARE_THREADS)
		kerf_profile_add_note(
			profile,
			"%.1f threads were runnable on average, on %" G_GUINT64_FORMAT
			" CPUs. A thread that pauses then only makes way for another, "
			"so gains come out too low; run it with fewer threads",
			runnable, recorded->usable_cpus);
	if (slices->worst_noise > TOO_NOISY)
		kerf_profile_add_note(
			profile,
			"with nothing changed, the rate of progress varied by %.0f%% "
			"between slices: the machine is noisy, or the work uneven; %s",
			100 * slices->worst_noise,
			slices->worst_noise > HOPELESSLY_NOISY
				? "try a point that is reached more evenly, or --end-to-end"
				: "a larger --budget narrows the intervals");
	if (slices->leaking_point)
		kerf_profile_add_note(profile,
				      "%s does not end as often as it begins, so its latency means "
				      "little; choose two sites that each request passes once",
				      slices->leaking_point);
	if (slices->slices < FEW_SLICES)
		kerf_profile_add_note(
			profile,
			"there was time for only %" G_GUINT64_FORMAT
			" slices, so a better target may not have been tried; a --budget reruns "
			"the program, and a point that is reached more often makes slices shorter",
			slices->slices);
	for (guint i = 0; i < cells->len; i++) {
		const KerfCell *cell = &g_array_index(cells, KerfCell, i);

		if (cell->is_unsettled)
			kerf_profile_add_note(
				profile,
				"with %s sped up, the work for each visit changed: a deep queue "
				"may still have been emptying, so its gain may be too high",
				kerf_experiments_get_target(slices->experiments,
							    cell->estimate.target)
					->name);
	}
}

void kerf_recorded_report(KerfRecorded *recorded, KerfProfile *profile)
{
	g_autoptr(GArray) cells = kerf_slices_estimate(recorded->slices);

	kerf_experiments_report(recorded->slices->experiments, profile);
	note_trust(recorded, cells, profile);
}

void kerf_recorded_conclude(const KerfRecorded *recorded, const char *command, const char *report,
			    KerfProfile *profile)
{
	const KerfSlices *slices = recorded->slices;
	const KerfTable *targets = kerf_profile_get_table(profile, "targets");
	g_autofree char *leader = kerf_table_count_rows(targets)
					  ? kerf_text_quote(kerf_table_get(targets, 0, 0).string)
					  : NULL;

	g_free(profile->kind);
	profile->kind = g_strdup(KERF_CAUSAL_KIND);
	for (guint i = 0; i < profile->tables->len; i++)
		kerf_table_set_on_request(profile->tables->pdata[i],
					  profile->tables->pdata[i] != targets);
	kerf_profile_set_summary(profile, "experiments", kerf_uint(slices->slices));
	kerf_profile_set_summary(profile, "runs", kerf_uint(recorded->runs));
	kerf_profile_set_summary(
		profile, "noise_pct",
		kerf_if(slices->worst_noise > 0, kerf_real(100 * slices->worst_noise)));
	kerf_profile_set_summary(profile, "runnable_threads",
				 kerf_real(kerf_ratio_get(&slices->runnable)));
	kerf_profile_set_subtitle(
		profile, "%s   %s slices in %s, over %s %s", command,
		kerf_format_count(slices->slices).text,
		kerf_format_duration((double)kerf_profile_get_summary(profile, "wall_ns").uint)
			.text,
		kerf_format_count(recorded->runs).text, recorded->runs == 1 ? "run" : "runs");
	kerf_experiments_conclude(profile);
	if (leader)
		kerf_profile_set_next(profile,
				      "%s --target %s --table curves   (and by more, or less?)",
				      report, leader);
	else
		kerf_profile_set_next(profile, "%s --table functions   (where did its time go?)",
				      report);
}
