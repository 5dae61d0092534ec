#include "tune/contest.h"

#include <glib/gstdio.h>
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/progress.h"
#include "base/system/scratch.h"
#include "base/system/tool.h"
#include "base/time.h"
#include "binary/names/demangle.h"
#include "codelet/replay/compare.h"
#include "codelet/replay/job.h"
#include "target/run/process.h"
#include "tune/tune.h"

#define PROCESS_BUDGET_NS (25 * KERF_NS_PER_MS)
#define ROUNDS_BEFORE_DROPPING 2
#define CLEARLY_SLOWER 0.9
#define POLL_US 20000

typedef struct {
	KerfContest *contest;
	GPtrArray *missing; /* the variants that have no object yet */
	uint64_t deadline_ns;
	_Atomic unsigned taken, done;
} Building;

bool kerf_contest_load(KerfContest *contest, GError **error)
{
	contest->codelets = g_ptr_array_new_with_free_func((GDestroyNotify)kerf_codelet_free);
	contest->scopes = g_ptr_array_new_with_free_func((GDestroyNotify)kerf_scope_free);
	for (guint i = 0; i < contest->group->paths->len; i++) {
		KerfCodelet *codelet =
			kerf_codelet_load_whole(contest->group->paths->pdata[i], error);

		if (!codelet)
			return false;
		g_ptr_array_add(contest->codelets, codelet);
		g_ptr_array_add(contest->scopes, kerf_scope_parse(codelet->scope ?: ""));
		if (!codelet->reason && !kerf_compare_prepare(codelet, contest->tolerance, error))
			return false;
	}
	return true;
}

void kerf_contest_set_threads(KerfContest *contest, unsigned threads)
{
	for (guint i = 0; threads && i < contest->codelets->len; i++) {
		KerfCodelet *codelet = contest->codelets->pdata[i];

		codelet->threads = codelet->threads ? threads : 0;
	}
}

bool kerf_contest_check(const KerfContest *contest, GError **error)
{
	for (guint i = 0; i < contest->codelets->len; i++) {
		const KerfCodelet *codelet = contest->codelets->pdata[i];
		const char *symbol = kerf_codelet_get_origin(codelet, "symbol");

		if (codelet->reason)
			return kerf_fail(error,
					 "cannot tune %s" KERF_CAUSE "call %" PRIu64
					 " cannot be replayed: %s" KERF_FIX
					 "capture another call, or a function inside it",
					 codelet->name, codelet->call, codelet->reason);
		if (!symbol)
			return kerf_fail(error,
					 "cannot tune %s" KERF_CAUSE "it has no symbol" KERF_FIX
					 "capture it from a build that is not stripped",
					 codelet->name);
		if (kerf_symbol_split(symbol).has_own_signature)
			return kerf_fail(error,
					 "cannot tune %s" KERF_CAUSE
					 "the call is of %s, a clone that takes other arguments "
					 "than the source says" KERF_FIX
					 "capture its caller" KERF_OR
					 "build the program with -fno-ipa-cp -fno-ipa-sra "
					 "-fno-partial-inlining",
					 codelet->name, symbol);
	}
	return true;
}

static char *compile(const KerfContest *contest, const KerfVariant *variant)
{
	const KerfCodelet *codelet = kerf_contest_get_first(contest);
	g_autofree char *partial = g_strconcat(variant->object, ".part", NULL);
	char *reason = kerf_recipe_compile(
		contest->recipe,
		&(KerfCompilation){
			.compiler = variant->compiler,
			.flags = variant->flags,
			.symbol = kerf_codelet_get_origin(codelet, "symbol"),
			.is_for_library = strstr(codelet->module, ".so"),
			.keeps_inline_functions = variant->keeps_inline_functions,
			.keeps_variables = variant->keeps_variables,
			.shrinks_variables = variant->shrinks_variables,
		},
		partial);

	if (!reason)
		g_rename(partial, variant->object);
	if (!reason || !kerf_process_count_interruptions())
		return reason;
	g_free(reason);
	return g_strdup(KERF_INTERRUPTED_REASON);
}

/* Under another name, since a resumed run takes the first object to be the plain one. */
static char *compile_again(const KerfContest *contest, KerfVariant *variant)
{
	g_autofree char *first = variant->object;

	variant->object = g_strconcat(first, ".again", NULL);
	return compile(contest, variant);
}

static bool link_all(const KerfContest *contest, KerfVariant *variant, GError **error)
{
	g_clear_pointer(&variant->codes, g_ptr_array_unref);
	variant->codes = g_ptr_array_new_with_free_func((GDestroyNotify)kerf_variant_code_free);
	for (guint i = 0; i < contest->codelets->len; i++) {
		KerfVariantCode *code =
			kerf_link_to_codelet(contest->codelets->pdata[i], contest->scopes->pdata[i],
					     variant->object, variant->keeps_addresses, error);

		if (!code)
			return false;
		g_ptr_array_add(variant->codes, code);
	}
	return true;
}

static bool is_by_gcc(const KerfContest *contest, const KerfVariant *variant)
{
	return !kerf_compiler_is_clang(variant->compiler
					       ? (const char *[]){ variant->compiler, NULL }
					       : (const char *const *)contest->recipe->compiler);
}

static void link_variant(const KerfContest *contest, KerfVariant *variant)
{
	while (!variant->reason) {
		g_autoptr(GError) error = NULL;

		if (link_all(contest, variant, &error))
			return;
		if (error->code == KERF_ERROR_UNREADABLE && !variant->keeps_inline_functions)
			variant->keeps_inline_functions = true;
		else if (g_str_has_suffix(error->message, " had 1 in the program") &&
			 !variant->shrinks_variables && !is_by_gcc(contest, variant))
			variant->shrinks_variables = true;
		else
			variant->reason = g_strdup(error->message);
		variant->reason = variant->reason ?: compile_again(contest, variant);
	}
}

static gpointer compile_in_thread(gpointer shared)
{
	Building *building = shared;

	for (unsigned i; (i = building->taken++) < building->missing->len; building->done++) {
		KerfVariant *variant = building->missing->pdata[i];

		variant->is_untried = !kerf_variant_is_likely(variant) &&
				      kerf_monotonic_ns() > building->deadline_ns;
		if (variant->is_untried)
			variant->reason = g_strdup(KERF_UNTRIED_REASON);
		else if (!kerf_process_count_interruptions())
			variant->reason = compile(building->contest, variant);
	}
	return NULL;
}

/* A GThreadPool would leave a thread behind, to take the SIGCHLD that a later ptrace waits for. */
static void compile_all(KerfContest *contest, const char *dir)
{
	g_autoptr(KerfProgress) progress = kerf_progress_new("compiling", contest->variants->len);
	g_autoptr(GPtrArray) missing = g_ptr_array_new(), threads = g_ptr_array_new();
	Building building = { contest, .missing = missing,
			      .deadline_ns = contest->compile_ns
						     ? kerf_monotonic_ns() + contest->compile_ns
						     : UINT64_MAX };

	for (guint i = 0; i < contest->variants->len; i++) {
		KerfVariant *variant = contest->variants->pdata[i];
		g_autofree char *identity =
			g_strdup_printf("%u %s %s", i, variant->compiler ?: "", variant->flags);
		g_autofree char *name =
			g_compute_checksum_for_string(G_CHECKSUM_SHA1, identity, -1);

		variant->object = g_strdup_printf("%s/%s.o", dir, name);
		if (g_file_test(variant->object, G_FILE_TEST_EXISTS))
			contest->reused++;
		else
			g_ptr_array_insert(missing, kerf_variant_is_likely(variant) ? 0 : -1,
					   variant);
	}
	while (threads->len < MIN(g_get_num_processors(), missing->len))
		g_ptr_array_add(threads, g_thread_new("compiler", compile_in_thread, &building));
	for (; contest->variants->len > 1 && building.done < missing->len; g_usleep(POLL_US))
		kerf_progress_update(progress, building.done + contest->reused);
	for (guint i = 0; i < threads->len; i++)
		g_thread_join(threads->pdata[i]);
}

static const KerfVariant *find_twin(const KerfContest *contest, const KerfVariant *variant)
{
	const KerfVariantCode *code = variant->codes->pdata[0];

	for (KerfVariant **other = (KerfVariant **)contest->variants->pdata; *other != variant;
	     other++) {
		const KerfVariantCode *theirs =
			(*other)->codes && (*other)->codes->len ? (*other)->codes->pdata[0] : NULL;

		if (theirs && theirs->entry == code->entry &&
		    theirs->bytes->len == code->bytes->len &&
		    memcmp(theirs->bytes->data, code->bytes->data, code->bytes->len) == 0)
			return *other;
	}
	return NULL;
}

static bool time_round(const KerfContest *contest, KerfVariant *variant, GError **error)
{
	double original_ns = 0, variant_ns = 0;

	for (guint i = 0; i < contest->codelets->len; i++) {
		const KerfCodelet *codelet = contest->codelets->pdata[i];
		double weight = g_array_index(contest->group->weights, double, i);
		KerfCompareOptions options = {
			.warmup = contest->warmup == KERF_WARMUP_AUTO ? codelet->warmup
								      : (unsigned)contest->warmup,
			.tolerance = contest->tolerance,
			.budget_ns =
				(contest->budget_ns / KERF_REPLAY_PROCESSES ?: PROCESS_BUDGET_NS) /
				contest->codelets->len,
			.timeout_ns = contest->timeout_ns,
		};
		KerfDuel duel;

		if (!kerf_compare(codelet, variant->codes->pdata[i], &options, &duel,
				  &variant->reason, error))
			return false;
		if (variant->reason)
			return true;
		original_ns += weight * duel.original_ns;
		variant_ns += weight * duel.variant_ns;
		variant->difference = MAX(variant->difference, duel.difference);
	}
	variant->original_ns[variant->rounds] = original_ns;
	variant->ratios[variant->rounds++] = original_ns / variant_ns;
	return true;
}

/* Builds it closer to the original, if that could remove its reason. */
static bool concede(const KerfContest *contest, KerfVariant *variant)
{
	if (!variant->keeps_addresses && g_str_equal(variant->reason, KERF_OWN_ADDRESS_REASON)) {
		g_clear_pointer(&variant->reason, g_free);
		variant->keeps_addresses = true;
	} else if (!variant->keeps_variables && is_by_gcc(contest, variant) &&
		   g_str_has_prefix(variant->reason, KERF_OTHER_PAGE_REASON)) {
		/* GCC may have left out a store that nothing reads. */
		g_free(variant->reason);
		variant->keeps_variables = true;
		variant->reason = compile_again(contest, variant);
	} else {
		return false;
	}
	link_variant(contest, variant);
	return !variant->reason;
}

static bool play(const KerfContest *contest, KerfVariant *variant, GError **error)
{
	do {
		if (!time_round(contest, variant, error))
			return false;
	} while (variant->reason && !variant->rounds && concede(contest, variant));
	if (variant->rounds && !g_strcmp0(variant->reason, KERF_INTERRUPTED_REASON))
		g_clear_pointer(&variant->reason, g_free);
	return true;
}

static void drop_losers(const KerfContest *contest)
{
	double best = 0;

	for (guint i = 0; i < contest->variants->len; i++)
		best = fmax(best, kerf_variant_get_speedup(contest->variants->pdata[i]).ratio);
	for (guint i = 0; i < contest->variants->len; i++) {
		KerfVariant *variant = contest->variants->pdata[i];

		/* The command as it is stays, to show what placement alone does. */
		variant->is_dropped = *variant->flags || variant->compiler;
		for (unsigned round = 0; round < variant->rounds; round++)
			variant->is_dropped &= variant->ratios[round] < CLEARLY_SLOWER * best;
	}
}

static bool race(KerfContest *contest, GError **error)
{
	g_autoptr(KerfProgress) progress = kerf_progress_new(
		"timing", (uint64_t)contest->variants->len * KERF_REPLAY_PROCESSES);

	for (unsigned round = 0; round < (contest->rounds ?: KERF_REPLAY_PROCESSES); round++) {
		if (round >= ROUNDS_BEFORE_DROPPING)
			drop_losers(contest);
		for (guint i = 0; i < contest->variants->len && !kerf_process_count_interruptions();
		     i++) {
			KerfVariant *variant = contest->variants->pdata[i];

			if (!round)
				link_variant(contest, variant);
			if (!round && !variant->reason)
				variant->twin = find_twin(contest, variant);
			if (!variant->reason && !variant->twin && !variant->is_dropped &&
			    !play(contest, variant, error))
				return false;
			kerf_progress_update(progress, round * contest->variants->len + i);
		}
	}
	return true;
}

bool kerf_contest_run(KerfContest *contest, bool may_resume, GError **error)
{
	g_autofree char *fingerprint = may_resume ? kerf_recipe_fingerprint(contest->recipe) : NULL;
	g_autofree char *identity =
		g_strconcat(kerf_codelet_get_origin(kerf_contest_get_first(contest), "symbol"),
			    fingerprint, NULL);
	g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA1, identity, -1);
	g_autoptr(KerfScratch) scratch = kerf_scratch_new(may_resume ? key : NULL, error);

	if (!scratch)
		return false;
	kerf_tool_stop_when(kerf_process_count_interruptions);
	compile_all(contest, scratch->dir);
	kerf_tool_stop_when(NULL);
	if (!race(contest, error))
		return false;
	scratch->is_kept = may_resume && kerf_process_count_interruptions();
	for (guint i = 0; i < contest->variants->len; i++) {
		KerfVariant *variant = contest->variants->pdata[i];
		const KerfVariant *timed = variant->twin ?: variant;

		if (!variant->reason && (timed->reason || !timed->rounds))
			variant->reason = g_strdup(timed->reason ?: KERF_INTERRUPTED_REASON);
		variant->difference = timed->difference;
		variant->keeps_addresses = timed->keeps_addresses;
		variant->keeps_variables = timed->keeps_variables;
	}
	return true;
}

void kerf_contest_clear(KerfContest *contest)
{
	g_clear_pointer(&contest->codelets, g_ptr_array_unref);
	g_clear_pointer(&contest->scopes, g_ptr_array_unref);
	g_clear_pointer(&contest->variants, g_ptr_array_unref);
	g_clear_pointer(&contest->recipe, kerf_recipe_free);
}
