#include "analysis/overview.h"

#include "analysis/latency/latency.h"
#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "profile/cells.h"
#include "recording/symbols.h"

#define NOTABLE_PCT 5
#define FEW_SAMPLES 50
#define MAX_SAFE_HZ 10000
#define SHOWN_COMMAND_WIDTH 48

#define COUNT(number) kerf_format_count(number).text
#define DURATION(ns) kerf_format_duration((double)(ns)).text

static bool is_filtered(const KerfReportOptions *options)
{
	return options->thread || options->since_ns || options->until_ns;
}

static void append_word(GString *line, const char *before, const char *word)
{
	g_autofree char *quoted = kerf_text_quote(word);

	g_string_append_printf(line, "%s%s", before, quoted);
}

static char *quote_command(const GPtrArray *words)
{
	GString *line = g_string_new(NULL);

	for (guint i = 0; i < words->len; i++)
		append_word(line, i ? " " : "", words->pdata[i]);
	return g_string_free(line, FALSE);
}

static void set_meta(KerfProfile *profile, const KerfManifest *manifest)
{
	g_autoptr(GDateTime) started = g_date_time_new_from_unix_utc(manifest->start_unix_ns /
								     (int64_t)KERF_NS_PER_SECOND);
	g_autofree char *when = g_date_time_format_iso8601(started);
	json_object *command = json_object_new_array();

	for (guint i = 0; i < manifest->command->len; i++)
		json_object_array_add(command, json_object_new_string(manifest->command->pdata[i]));
	kerf_profile_set_meta(profile, "command", command);
	if (manifest->commit)
		kerf_profile_set_meta(profile, "commit", json_object_new_string(manifest->commit));
	kerf_profile_set_meta(profile, "machine", json_object_get(manifest->machine));
	kerf_profile_set_meta(profile, "started",
			      manifest->start_unix_ns ? json_object_new_string(when) : NULL);
	kerf_profile_set_meta(profile, "sampler",
			      manifest->sampler ? json_object_new_string(manifest->sampler) : NULL);
}

/* A warning's cause and fix stand on lines of their own. */
static void add_stored_note(KerfProfile *profile, const char *note)
{
	g_auto(GStrv) lines = g_strsplit(note, "\n  ", -1);
	g_autofree char *joined = g_strjoinv("; ", lines);

	kerf_profile_add_note(profile, "%s", joined);
}

void kerf_overview_add(KerfOverview *overview, const KerfManifest *manifest, const char *dir,
		       KerfProfile *profile)
{
	if (!overview->recordings++) {
		set_meta(profile, manifest);
		overview->attached_pid = manifest->attached_pid;
		overview->has_program = manifest->command->len || !manifest->inputs->len;
		overview->command =
			quote_command(overview->has_program ? manifest->command : manifest->inputs);
	}
	if (!overview->exit_status)
		overview->exit_status = manifest->exit_status;
	overview->is_partial |= !manifest->is_finished || manifest->was_cut_short;
	overview->has_imports |= manifest->inputs->len != 0;
	overview->is_sampled |= manifest->sampler != NULL;
	overview->is_traced |= manifest->sites->len != 0;
	overview->sample_period_ns = MAX(overview->sample_period_ns, manifest->sample_period_ns);
	overview->wall_ns += manifest->wall_ns - MIN(manifest->delay_ns, manifest->wall_ns);
	overview->events += manifest->events;
	overview->lost_events += manifest->lost_events;
	overview->lost_samples += manifest->lost_samples;
	overview->skipped_samples += manifest->skipped_samples;
	for (guint i = 0; i < manifest->notes->len; i++)
		add_stored_note(profile, manifest->notes->pdata[i]);
	kerf_retention_add(&overview->retention, manifest);
	kerf_retention_add_notes(manifest, dir, profile);
	if (!manifest->is_finished)
		kerf_profile_add_note(
			profile,
			"%s is unfinished: Kerf is still recording, or was killed. This is "
			"what it had flushed, without source lines",
			dir);
}

static void set_summary(const KerfOverview *overview, KerfProfile *profile, bool has_tables)
{
	kerf_profile_set_summary(profile, "wall_ns", kerf_uint(overview->wall_ns));
	kerf_profile_set_summary(profile, "cpu_ns",
				 kerf_if(overview->cpu_ns, kerf_uint(overview->cpu_ns)));
	kerf_profile_set_summary(
		profile, "exit_status",
		kerf_if(overview->exit_status >= 0, kerf_int(overview->exit_status)));
	kerf_profile_set_summary(profile, "events", kerf_uint(overview->events));
	kerf_profile_set_summary(
		profile, "lost_events",
		kerf_uint(overview->lost_events + overview->retention.aged_events));
	kerf_retention_set_summary(&overview->retention, profile);
	kerf_profile_set_summary(profile, "calls", kerf_if(has_tables, kerf_uint(overview->calls)));
	kerf_profile_set_summary(profile, "samples",
				 kerf_if(has_tables, kerf_uint(overview->samples)));
	kerf_profile_set_summary(profile, "lost_samples", kerf_uint(overview->lost_samples));
	kerf_profile_set_summary(profile, "skipped_samples", kerf_uint(overview->skipped_samples));
	kerf_profile_set_summary(
		profile, "sample_period_ns",
		kerf_if(overview->is_sampled, kerf_uint(overview->sample_period_ns)));
}

char *kerf_overview_format_command(const KerfOverview *overview)
{
	g_autofree char *command = kerf_text_sanitize(overview->command);

	return kerf_text_shorten(command, SHOWN_COMMAND_WIDTH);
}

static void set_subtitle(const KerfOverview *overview, KerfProfile *profile)
{
	g_autofree char *shown = kerf_overview_format_command(overview);
	g_autoptr(GString) line = g_string_new(shown);
	uint64_t lost = overview->lost_events + overview->lost_samples;
	uint64_t transactions = kerf_profile_get_summary(profile, "transactions").uint;

	if (overview->ranks)
		g_string_append_printf(line, " on %s %s", COUNT(overview->ranks),
				       overview->ranks == 1 ? "rank" : "ranks");
	else if (overview->recordings > 1)
		g_string_append_printf(line, " and %u more", overview->recordings - 1);
	g_string_append(line, "   ");
	if (overview->has_imports)
		g_string_append_printf(line, "%s events%s", COUNT(overview->events),
				       overview->wall_ns ? ", " : "");
	if (overview->wall_ns || !overview->has_imports)
		g_string_append_printf(line, "%s wall", DURATION(overview->wall_ns));
	if (overview->cpu_ns)
		g_string_append_printf(line, ", %s CPU", DURATION(overview->cpu_ns));
	if (overview->samples)
		g_string_append_printf(line, ", %s samples", COUNT(overview->samples));
	if (transactions)
		g_string_append_printf(line, ", %s transactions", COUNT(transactions));
	else if (overview->calls)
		g_string_append_printf(line, ", %s calls", COUNT(overview->calls));
	if (overview->retention.aged_events)
		g_string_append_printf(line, ", %s aged out",
				       COUNT(overview->retention.aged_events));
	if (lost || !(overview->is_partial || overview->retention.aged_events))
		g_string_append_printf(line, ", %s lost", lost ? COUNT(lost) : "none");
	if (overview->is_partial)
		g_string_append(line, ", incomplete");
	if (overview->exit_status > 0)
		g_string_append_printf(line, ", exit status %d", overview->exit_status);
	kerf_profile_set_subtitle(profile, "%s", line->str);
}

/* A cell of the table's first row; null if it has none. */
static KerfValue get_leader(const KerfProfile *profile, const char *name, const char *column)
{
	const KerfTable *table = kerf_profile_get_table(profile, name);

	return table && kerf_table_count_rows(table)
		       ? kerf_table_get(table, 0, kerf_table_find_column(table, column))
		       : kerf_null();
}

static const char *explain_emptiness(const KerfOverview *overview, const KerfReportOptions *options)
{
	if (is_filtered(options) || options->function)
		return "nothing was recorded within that selection";
	if (overview->is_partial || overview->lost_events || overview->retention.aged_events ||
	    overview->retention.left_out_events)
		return "no call or sample is in the part of the run that was kept";
	if (!overview->has_program)
		return "it has no events";
	return overview->is_traced ? "no traced function was called" : "no sample was taken";
}

/* Returns the function that it names, or NULL. */
static const char *set_headline(const KerfOverview *overview, const KerfReportOptions *options,
				KerfProfile *profile)
{
	const char *sampled = get_leader(profile, "functions", "name").string;
	const char *traced = get_leader(profile, "calls", "name").string;
	uint64_t calls = get_leader(profile, "calls", "calls").uint;
	bool is_whole = options->function != NULL;

	if (sampled) {
		KerfValue share =
			get_leader(profile, "functions", is_whole ? "total_pct" : "self_pct");

		kerf_profile_set_headline(profile, "%s takes %.0f%% of %s of CPU time%s", sampled,
					  kerf_value_to_double(share),
					  DURATION(overview->sampled_ns),
					  is_whole ? ", with its callees" : "");
		return sampled;
	}
	if (!calls && get_leader(profile, "events", "count").uint) {
		kerf_profile_set_headline(profile, "%s is the commonest event, with %s",
					  get_leader(profile, "events", "name").string,
					  COUNT(get_leader(profile, "events", "count").uint));
		return NULL;
	}
	if (!calls) {
		kerf_profile_set_headline(profile, "%s", explain_emptiness(overview, options));
		return NULL;
	}
	kerf_profile_set_headline(
		profile, "%s takes %s in %s %s%s", traced,
		DURATION(get_leader(profile, "calls", is_whole ? "total_ns" : "self_ns").uint),
		COUNT(calls), calls == 1 ? "call" : "calls", is_whole ? ", with its callees" : "");
	return traced;
}

static bool is_notable(const KerfProfile *profile, const char *function)
{
	const KerfTable *functions = kerf_profile_get_table(profile, "functions");

	for (size_t row = 0; row < kerf_cells_count_rows(functions); row++)
		if (kerf_cells_get_number(functions, row, "self_pct") >= NOTABLE_PCT &&
		    g_str_equal(kerf_cells_get_text(functions, row, "name"), function))
			return true;
	return false;
}

static bool has_unsampled_time(const KerfOverview *overview)
{
	return overview->sampled_ns + 2 * overview->sample_period_ns < overview->cpu_ns / 10 * 9;
}

/* The kernel passes over the ticks that fall due while it takes a sample, and does not say so. */
static void note_overrun(const KerfOverview *overview, KerfProfile *profile, bool is_whole)
{
	if (overview->is_sampled && overview->sample_period_ns &&
	    overview->sample_period_ns < KERF_NS_PER_SECOND / MAX_SAFE_HZ &&
	    (is_notable(profile, KERF_FRAME_KERNEL) || (is_whole && has_unsampled_time(overview))))
		kerf_profile_add_note(profile,
				      "taking a sample can outlast a period of %s, and that time "
				      "counts as %s or goes unsampled; use --sample=%d or less",
				      DURATION(overview->sample_period_ns), KERF_FRAME_KERNEL,
				      MAX_SAFE_HZ);
}

/* @is_whole says that the samples which were counted are all of the run's. */
static void note_trust(const KerfOverview *overview, KerfProfile *profile, bool is_whole)
{
	uint64_t missed = overview->lost_samples + overview->skipped_samples;
	uint64_t due = overview->samples + overview->lost_samples;
	uint64_t period_ns = overview->sample_period_ns;

	if (overview->lost_events)
		kerf_profile_add_note(
			profile, "%s of %s events were dropped, so counts and totals are low; %s",
			COUNT(overview->lost_events),
			COUNT(overview->events + overview->lost_events +
			      overview->retention.aged_events +
			      overview->retention.left_out_events),
			overview->has_program
				? "a larger --buffer-size, or --on-full wait, drops fewer"
				: "a tracer with larger buffers drops fewer");
	if (missed && is_whole && due > missed)
		kerf_profile_add_note(
			profile,
			"the collector could not keep up, so the sampling rate fell to "
			"%.0f Hz on average: %s samples were skipped and %s lost",
			(double)(due - missed) / (double)due * KERF_NS_PER_SECOND /
				(double)period_ns,
			COUNT(overview->skipped_samples), COUNT(overview->lost_samples));
	else if (missed)
		kerf_profile_add_note(profile,
				      "the collector could not keep up, so the sampling rate fell");
	note_overrun(overview, profile, is_whole);
	if (is_notable(profile, KERF_FRAME_UNKNOWN))
		kerf_profile_add_note(profile,
				      "%s is code in no known function, such as what a JIT "
				      "compiler makes; the language's own profiler can name that",
				      KERF_FRAME_UNKNOWN);
	if (!overview->is_sampled || !is_whole || missed || overview->is_partial)
		return;
	if (overview->cpu_ns < FEW_SAMPLES * period_ns)
		kerf_profile_add_note(
			profile,
			"samples come from CPU time, one each %s, and there are too few to "
			"say much; run it for longer, or use kerf record --trace",
			DURATION(period_ns));
	if (has_unsampled_time(overview))
		kerf_profile_add_note(
			profile,
			"the samples cover %s of %s of CPU time; the rest went to threads, "
			"processes or bursts of work too short to be sampled",
			DURATION(overview->sampled_ns), DURATION(overview->cpu_ns));
}

static void append_time(GString *line, const char *option, uint64_t ns)
{
	bool is_round = ns % KERF_NS_PER_MS == 0;

	if (ns)
		g_string_append_printf(line, " %s %" G_GUINT64_FORMAT "%s", option,
				       is_round ? ns / KERF_NS_PER_MS : ns, is_round ? "ms" : "ns");
}

char *kerf_report_format_command(const char *const *dirs, const KerfReportOptions *options)
{
	GString *line = g_string_new("kerf report");

	for (; *dirs; dirs++)
		append_word(line, **dirs == '-' ? " ./" : " ", *dirs);
	if (options->thread)
		append_word(line, " --thread ", options->thread);
	append_time(line, "--since", options->since_ns);
	append_time(line, "--until", options->until_ns);
	g_string_append(line, options->repeated ?: "");
	if (options->salvages)
		g_string_append(line, " --salvage");
	return g_string_free(line, FALSE);
}

/* How to end a command that records the same again. */
static char *name_target(const KerfOverview *overview)
{
	return overview->attached_pid
		       ? g_strdup_printf("-p %" G_GUINT64_FORMAT, overview->attached_pid)
		       : g_strconcat("-- ", overview->command, NULL);
}

static void set_next(const KerfOverview *overview, const char *report, const char *leader,
		     const KerfReportOptions *options, KerfProfile *profile)
{
	g_autofree char *target = name_target(overview);
	g_autofree char *name = leader ? kerf_text_quote(leader) : NULL;

	if (!overview->has_program && (!leader || options->function))
		kerf_profile_set_next(profile, "%s --events%s%s   (what happened when?)", report,
				      name ? " --name " : "", name ?: "");
	else if (!leader)
		kerf_profile_set_next(profile, "kerf record %s %s",
				      overview->is_traced ? "--sample" : "--trace '*'", target);
	else if (!options->function &&
		 kerf_cells_count_rows(kerf_profile_get_table(profile, "sizes")) > 2 &&
		 g_str_has_prefix(report, "kerf report ") && !strstr(report, " --"))
		kerf_profile_set_next(profile, "kerf fit%s   (how does it grow?)",
				      report + strlen("kerf report"));
	else if (!options->function)
		kerf_profile_set_next(profile, "%s --function %s   (who calls it?)", report, name);
	else if (!overview->is_sampled)
		kerf_profile_set_next(profile, "kerf record --sample %s   (where in it?)", target);
	else if (get_leader(profile, "functions", "inlined").uint || overview->is_traced)
		kerf_profile_set_next(profile, "%s --function %s --table lines   (which lines?)",
				      report, name);
	else if (!get_leader(profile, "functions", "module").string ||
		 g_str_equal(leader, KERF_FRAME_UNKNOWN))
		kerf_profile_set_next(profile, "%s --table threads   (which threads?)", report);
	else
		kerf_profile_set_next(profile, "kerf record --trace %s %s   (how often, how long?)",
				      name, target);
}

void kerf_overview_report(const KerfOverview *overview, const char *const *dirs,
			  const KerfReportOptions *options, KerfProfile *profile)
{
	g_autofree char *report = kerf_report_format_command(dirs, options);
	g_autofree char *target = name_target(overview);
	bool has_tables = profile->tables->len != 0;

	set_summary(overview, profile, has_tables);
	set_subtitle(overview, profile);
	note_trust(overview, profile,
		   has_tables && !is_filtered(options) && !overview->retention.aged_events);
	if (has_tables) {
		set_next(overview, report, set_headline(overview, options, profile), options,
			 profile);
		kerf_latency_conclude(options, report, target, profile);
		return;
	}
	kerf_profile_set_headline(profile, "recorded %s events", COUNT(overview->events));
	kerf_profile_set_next(profile, "%s", report);
}
