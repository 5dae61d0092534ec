#include "codelet/replay/compare.h"

#include <gsl/gsl_statistics_double.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/time.h"
#include "codelet/replay/job.h"

#define PAGE KERF_ARCH_PAGE_SIZE
#define MOST_TURNS 60
#define SHORT_CALL_NS (KERF_NS_PER_MS / 2)
#define LONG_CALL_NS (20 * KERF_NS_PER_MS)
#define SHORT_RUN 3
#define LEAST_TIMEOUT_NS KERF_NS_PER_SECOND
#define TIMEOUT_FACTOR 50

static bool is_writable(const GArray *mappings, uint64_t address)
{
	for (guint i = 0; i < mappings->len; i++) {
		const struct kerf_wire_mapping *mapping =
			&g_array_index(mappings, struct kerf_wire_mapping, i);

		if (address >= mapping->start && address < mapping->end)
			return mapping->protection & PROT_WRITE;
	}
	return false;
}

/* A page that the original rewrote with what it held may change a little under a tolerance. */
static void expect_change(KerfCodelet *codelet, struct kerf_wire_page *page,
			  const uint8_t *contents, GArray *hashes)
{
	static const uint8_t zeros[PAGE];
	uint8_t masked[PAGE];

	memcpy(masked, contents ?: zeros, PAGE);
	kerf_wire_mask_page(codelet->masks, page->address, masked);
	page->flags |= KERF_PAGE_CHANGES;
	g_array_append_val(hashes, (uint64_t){ kerf_codelet_hash_page(masked) });
}

static bool is_masked(const KerfCodelet *codelet, uint64_t page)
{
	return codelet->masks[KERF_MASK_STACK].start < page + PAGE &&
	       page < codelet->masks[KERF_MASK_STACK].end;
}

bool kerf_compare_prepare(KerfCodelet *codelet, double tolerance, GError **error)
{
	KerfPages *parts[] = { &codelet->pages, &codelet->spare };
	KerfPages all = { .list = g_array_new(FALSE, FALSE, sizeof(struct kerf_wire_page)) };
	g_autoptr(GArray) old_hashes = g_steal_pointer(&codelet->hashes);
	const uint8_t *from[] = { parts[0]->contents.bytes, parts[1]->contents.bytes };
	guint next[] = { 0, 0 }, hashed = 0;
	uint8_t *to;

	codelet->hashes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	if (!kerf_shared_init(&all.contents, parts[0]->contents.size + parts[1]->contents.size,
			      true, error)) {
		g_array_unref(all.list);
		return false;
	}
	for (to = all.contents.bytes;
	     next[0] < parts[0]->list->len || next[1] < parts[1]->list->len;) {
		const struct kerf_wire_page *used =
			(struct kerf_wire_page *)parts[0]->list->data + next[0];
		const struct kerf_wire_page *spare =
			(struct kerf_wire_page *)parts[1]->list->data + next[1];
		bool is_spare = next[0] == parts[0]->list->len ||
				(next[1] < parts[1]->list->len && spare->address < used->address);
		struct kerf_wire_page page = is_spare ? *spare : *used;
		const uint8_t *contents =
			page.flags & KERF_PAGE_HELD ? memcpy(to, from[is_spare], PAGE) : NULL;

		next[is_spare]++;
		from[is_spare] += contents ? PAGE : 0;
		to += contents ? PAGE : 0;
		if (is_spare)
			page = (struct kerf_wire_page){ page.address,
							page.flags & ~KERF_PAGE_CHANGES, 0 };
		if (page.flags & KERF_PAGE_CHANGES)
			g_array_append_val(codelet->hashes,
					   g_array_index(old_hashes, uint64_t, hashed++));
		else if (((tolerance && !is_spare) || is_masked(codelet, page.address)) &&
			 is_writable(codelet->final_mappings, page.address))
			expect_change(codelet, &page, contents, codelet->hashes);
		g_array_append_val(all.list, page);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		kerf_shared_clear(&parts[i]->contents);
		g_array_set_size(parts[i]->list, 0);
	}
	g_array_unref(codelet->pages.list);
	codelet->pages = all;
	return !kerf_codelet_validate(codelet) ||
	       kerf_fail(error,
			 "the codelet is damaged: its spare pages do not fit its mappings" KERF_FIX
			 "capture the call again");
}

bool kerf_compare(const KerfCodelet *codelet, const KerfVariantCode *code,
		  const KerfCompareOptions *options, KerfDuel *duel, char **reason, GError **error)
{
	/* A short call is timed at the end of a run of the same code, as it would be in a loop. */
	unsigned run = codelet->replay_ns < SHORT_CALL_NS ? SHORT_RUN : 1,
		 untimed = codelet->replay_ns < LONG_CALL_NS || codelet->threads ? 2 : 0, turns;
	g_autoptr(KerfJob) job =
		kerf_job_new_with_variant(codelet, code, untimed + MOST_TURNS * 2 * run, error);
	double original_ns[MOST_TURNS], ratios[MOST_TURNS];

	if (!job)
		return false;
	for (unsigned i = 0; i < job->wire->repetitions.count; i++) {
		job->repetitions[i].warmup = options->warmup;
		job->repetitions[i].is_variant = i < untimed ? i : (i - untimed) / run % 2;
	}
	job->wire->tolerance = options->tolerance;
	job->wire->least_repetitions = untimed + (untimed ? 3 : 1) * 2 * run;
	job->wire->budget_ns = options->budget_ns;
	if (!kerf_job_run(job,
			  options->timeout_ns
				  ?: LEAST_TIMEOUT_NS + TIMEOUT_FACTOR * codelet->replay_ns,
			  reason, error))
		return false;
	if (*reason)
		return true;
	turns = MAX(MIN((job->wire->result.repetitions - untimed) / (2 * run), MOST_TURNS), 1);
	for (unsigned i = 0; i < turns; i++) {
		original_ns[i] = kerf_job_get_ns(job, untimed + (2 * i + 1) * run - 1);
		ratios[i] = MAX(kerf_job_get_ns(job, untimed + (2 * i + 2) * run - 1), 1) /
			    MAX(original_ns[i], 1);
	}
	duel->original_ns = MAX(gsl_stats_median(original_ns, 1, turns), 1);
	duel->variant_ns = duel->original_ns * gsl_stats_median(ratios, 1, turns);
	duel->difference = job->wire->result.difference;
	return true;
}
