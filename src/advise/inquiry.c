#include "advise/inquiry.h"

#include "base/error.h"
#include "base/time.h"
#include "target/run/process.h"

#define HOT_PCT 10
/* Of what its share of the CPU would lead one to expect. */
#define IDLE_SHARE 0.3
#define MOST_IDLE_GAIN_PCT 5
#define SURELY_IDLE_SHARE 0.6
#define LEAST_STEP_NS (300 * KERF_NS_PER_MS)
#define WIND_UP_NS (300 * KERF_NS_PER_MS)

char *kerf_gain_describe(KerfGain gain)
{
	if (!isfinite(gain.low_pct + gain.high_pct))
		return g_strdup_printf("%ld%%", lround(gain.pct));
	return g_strdup_printf("%ld%% (%ld to %ld)", lround(gain.pct), lround(gain.low_pct),
			       lround(gain.high_pct));
}

KerfLead *kerf_inquiry_add_lead(KerfInquiry *inquiry, const char *name, double cpu_pct,
				KerfGain if_halved)
{
	KerfLead lead = { g_strdup(name),
			  cpu_pct,
			  if_halved,
			  .evidence = g_ptr_array_new_with_free_func(g_free),
			  .speedup_ratio = NAN,
			  .predicted = KERF_UNKNOWN_GAIN,
			  .measured = KERF_UNKNOWN_GAIN };

	g_ptr_array_add(inquiry->leads, g_memdup2(&lead, sizeof(lead)));
	return inquiry->leads->pdata[inquiry->leads->len - 1];
}

void kerf_lead_free(KerfLead *lead)
{
	g_free(lead->name);
	g_ptr_array_unref(lead->evidence);
	g_free(lead->subject);
	g_free(lead->flags);
	g_free(lead->source);
	g_free(lead->tuned);
	g_free(lead);
}

void kerf_lead_add_evidence(KerfLead *lead, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(lead->evidence, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

bool kerf_lead_seems_idle(const KerfLead *lead)
{
	return lead->cpu_pct >= HOT_PCT &&
	       lead->if_halved.pct < fmin(IDLE_SHARE * lead->cpu_pct / 2, MOST_IDLE_GAIN_PCT);
}

bool kerf_lead_is_idle(const KerfLead *lead)
{
	return kerf_lead_seems_idle(lead) &&
	       lead->if_halved.high_pct < SURELY_IDLE_SHARE * lead->cpu_pct / 2;
}

uint64_t kerf_inquiry_allot(const KerfInquiry *inquiry, double share)
{
	uint64_t from = kerf_monotonic_ns() + WIND_UP_NS;

	return 1 +
	       (uint64_t)(share * (double)(inquiry->deadline_ns - MIN(from, inquiry->deadline_ns)));
}

char *kerf_inquiry_locate(const KerfInquiry *inquiry, const char *name)
{
	return g_build_filename(inquiry->options->dir, name, NULL);
}

KerfRecordOptions kerf_inquiry_describe_run(const KerfInquiry *inquiry, const char *output)
{
	return (KerfRecordOptions){ .command = inquiry->options->command,
				    .output = output,
				    .debug_dirs = inquiry->options->debug_dirs,
				    .server = inquiry->options->server,
				    .warn = kerf_notes_ignore,
				    .tell = kerf_notes_ignore };
}

bool kerf_step_begin(KerfInquiry *inquiry, const char *step, const char *name)
{
	g_autofree char *text = g_strjoin(" ", step, name, NULL);

	inquiry->step_began_ns = kerf_monotonic_ns();
	if (kerf_process_count_interruptions() ||
	    (inquiry->samples && kerf_inquiry_allot(inquiry, 1) < LEAST_STEP_NS)) {
		kerf_step_end_with(inquiry, step, name, NULL, true);
		return false;
	}
	inquiry->options->tell(text);
	kerf_reruns_begin(inquiry->reruns);
	return true;
}

void kerf_step_end(KerfInquiry *inquiry, const char *step, const char *name, const char *reason)
{
	kerf_table_add(kerf_profile_get_table(inquiry->profile, "steps"), kerf_string(step),
		       kerf_string(name), kerf_bool(!reason),
		       kerf_uint(kerf_monotonic_ns() - inquiry->step_began_ns),
		       kerf_string(reason));
	if (reason)
		kerf_profile_add_note(inquiry->profile, "%s%s%s was skipped: %s", step,
				      name ? " " : "", name ?: "", reason);
}

void kerf_step_end_with(KerfInquiry *inquiry, const char *step, const char *name,
			const GError *failure, bool has_expired)
{
	g_autofree char *cause = failure ? kerf_error_get_cause(failure->message) : NULL;
	g_autofree char *fix = failure ? kerf_error_get_fix(failure->message) : NULL;
	g_autofree char *reason = cause ? g_strjoin("; ", cause, fix, NULL) : NULL;

	if ((failure || has_expired) && kerf_process_count_interruptions())
		kerf_step_end(inquiry, step, name, "Kerf was interrupted");
	else
		kerf_step_end(inquiry, step, name, has_expired ? KERF_OUT_OF_TIME : reason);
}
