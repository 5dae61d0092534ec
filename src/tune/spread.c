#include "tune/spread.h"

#include "codelet/replay/job.h"

#define MOST_TASKS 200 /* unless there are more contests than that */
#define UNFINISHED_REASON "its Slurm task did not finish"

/* The codelets and their weights; the recipe; the contest's settings; compilers and flags. */
#define INPUT_TYPE "(a(ayd)(aayaayayay)(diuttu)a(ayay))"
/* For each variant: its reason, its concessions, its difference, and its rounds. */
#define RESULT_TYPE "a(ay(bbbb)da(dd))"

/* Some of a contest's variants. */
typedef struct {
	KerfContest *contest;
	guint first, end;
} Share;

static GVariant *pack_share(Share share, unsigned threads)
{
	const KerfContest *contest = share.contest;
	const KerfRecipe *recipe = contest->recipe;
	GVariantBuilder codelets, variants;

	g_variant_builder_init(&codelets, G_VARIANT_TYPE("a(ayd)"));
	g_variant_builder_init(&variants, G_VARIANT_TYPE("a(ayay)"));
	for (guint i = 0; i < contest->group->paths->len; i++) {
		g_autofree char *path =
			g_canonicalize_filename(contest->group->paths->pdata[i], NULL);

		g_variant_builder_add(&codelets, "(^ayd)", path,
				      g_array_index(contest->group->weights, double, i));
	}
	for (guint i = share.first; i < share.end; i++) {
		const KerfVariant *variant = contest->variants->pdata[i];

		g_variant_builder_add(&variants, "(^ay^ay)", variant->compiler ?: "",
				      variant->flags);
	}
	return g_variant_new("(a(ayd)(^aay^aay^ay^ay)(diuttu)a(ayay))", &codelets, recipe->compiler,
			     recipe->flags, recipe->source, recipe->directory, contest->tolerance,
			     contest->warmup, contest->rounds, contest->budget_ns,
			     contest->timeout_ns, threads, &variants);
}

static void unpack_share(GVariant *input, KerfCodeletGroup *group, KerfContest *contest,
			 unsigned *threads)
{
	g_autoptr(GVariantIter) codelets = NULL, variants = NULL;
	KerfRecipe *recipe = contest->recipe = g_new0(KerfRecipe, 1);
	const char *path, *compiler, *flags;
	double weight;

	g_variant_get(input, "(a(ayd)(^aay^aay^ay^ay)(diuttu)a(ayay))", &codelets,
		      &recipe->compiler, &recipe->flags, &recipe->source, &recipe->directory,
		      &contest->tolerance, &contest->warmup, &contest->rounds, &contest->budget_ns,
		      &contest->timeout_ns, threads, &variants);
	while (g_variant_iter_next(codelets, "(^&ayd)", &path, &weight))
		kerf_codelet_group_add(group, path, weight);
	contest->variants = kerf_variants_new();
	while (g_variant_iter_next(variants, "(^&ay^&ay)", &compiler, &flags))
		kerf_variants_add(contest->variants, *compiler ? compiler : NULL, flags);
}

static GVariant *pack_outcomes(const KerfContest *contest)
{
	GVariantBuilder outcomes, rounds;

	g_variant_builder_init(&outcomes, G_VARIANT_TYPE(RESULT_TYPE));
	for (guint i = 0; i < contest->variants->len; i++) {
		const KerfVariant *variant = contest->variants->pdata[i];
		const KerfVariant *timed = variant->twin ?: variant;

		g_variant_builder_init(&rounds, G_VARIANT_TYPE("a(dd)"));
		for (unsigned round = 0; round < timed->rounds; round++)
			g_variant_builder_add(&rounds, "(dd)", timed->original_ns[round],
					      timed->ratios[round]);
		g_variant_builder_add(&outcomes, "(^ay(bbbb)da(dd))", variant->reason ?: "",
				      variant->keeps_addresses, variant->keeps_inline_functions,
				      variant->keeps_variables, variant->shrinks_variables,
				      variant->difference, &rounds);
	}
	return g_variant_builder_end(&outcomes);
}

static void unpack_outcome(GVariant *outcomes, size_t index, KerfVariant *variant)
{
	g_autoptr(GVariantIter) rounds = NULL;
	gboolean addresses, inline_functions, variables, shrinks;
	const char *reason;

	g_variant_get_child(outcomes, index, "(^&ay(bbbb)da(dd))", &reason, &addresses,
			    &inline_functions, &variables, &shrinks, &variant->difference, &rounds);
	variant->reason = *reason ? g_strdup(reason) : NULL;
	variant->keeps_addresses = addresses;
	variant->keeps_inline_functions = inline_functions;
	variant->keeps_variables = variables;
	variant->shrinks_variables = shrinks;
	while (variant->rounds < KERF_REPLAY_PROCESSES &&
	       g_variant_iter_next(rounds, "(dd)", &variant->original_ns[variant->rounds],
				   &variant->ratios[variant->rounds]))
		variant->rounds++;
}

static GVariant *race_share(GVariant *input, KerfCodeletGroup *group, GError **error)
{
	g_auto(KerfContest) contest = { .group = group };
	unsigned threads;

	unpack_share(input, group, &contest, &threads);
	if (!kerf_contest_load(&contest, error))
		return NULL;
	kerf_contest_set_threads(&contest, threads);
	return kerf_contest_run(&contest, false, error) ? pack_outcomes(&contest) : NULL;
}

static GVariant *work(GVariant *input, GError **error)
{
	KerfCodeletGroup *group = kerf_codelet_group_new(NAN);
	GVariant *outcomes = race_share(input, group, error);

	kerf_codelet_group_free(group);
	return outcomes;
}

const KerfTaskKind kerf_tune_task = { "tune", INPUT_TYPE, work };

/* What the tasks' inputs name only by path. */
static void describe_files(const KerfContest *contest, GString *identity)
{
	g_autofree char *fingerprint = kerf_recipe_fingerprint(contest->recipe);

	g_string_append(identity, fingerprint);
	for (guint i = 0; i < contest->codelets->len; i++)
		g_string_append(identity,
				json_object_to_json_string(
					((KerfCodelet *)contest->codelets->pdata[i])->meta));
}

static void add_task(KerfArray *array, Share share, unsigned threads, GString *identity)
{
	const char *function = kerf_contest_get_first(share.contest)->name;
	g_autofree char *name = g_strdup_printf("%u", array->tasks->len);
	g_autofree char *first = kerf_variant_label(share.contest->variants->pdata[share.first]);
	g_autofree char *label = g_strdup_printf("%s with %s%s", function, first,
						 share.end - share.first > 1 ? " and others" : "");
	GVariant *input = pack_share(share, threads);

	g_variant_print_string(input, identity, FALSE);
	kerf_array_add(array, name, label, input);
}

static void take_result(const KerfTask *task, Share share, bool was_interrupted)
{
	bool is_whole =
		task->result && g_variant_n_children(task->result) == share.end - share.first;

	for (guint i = share.first; i < share.end; i++) {
		KerfVariant *variant = share.contest->variants->pdata[i];

		if (is_whole)
			unpack_outcome(task->result, i - share.first, variant);
		if (!variant->reason && !variant->rounds) {
			variant->is_untried = true;
			variant->reason = g_strdup(was_interrupted ? KERF_INTERRUPTED_REASON
								   : UNFINISHED_REASON);
		}
	}
}

bool kerf_contests_spread(GArray *contests, unsigned threads, const KerfSlurmOptions *slurm,
			  KerfProfile *profile, GError **error)
{
	g_autoptr(KerfArray) array = kerf_array_new(kerf_tune_task.kind, RESULT_TYPE);
	g_autoptr(GArray) shares = g_array_new(FALSE, FALSE, sizeof(Share));
	g_autoptr(GString) identity = g_string_new(NULL);

	for (guint i = 0; i < contests->len; i++) {
		KerfContest *contest = &g_array_index(contests, KerfContest, i);
		guint variants = contest->variants->len;
		guint tasks = MIN(variants, MAX(MOST_TASKS / contests->len, 1));

		describe_files(contest, identity);
		for (guint k = 0; k < tasks; k++) {
			Share share = { contest, k * variants / tasks, (k + 1) * variants / tasks };

			g_array_append_val(shares, share);
			add_task(array, share, threads, identity);
		}
	}
	if (!kerf_array_run(array, identity->str, slurm, error))
		return false;
	for (guint i = 0; i < shares->len; i++)
		take_result(array->tasks->pdata[i], g_array_index(shares, Share, i),
			    array->was_interrupted);
	kerf_array_conclude(array, profile);
	return true;
}
