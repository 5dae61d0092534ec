#include "target/plan/scores.h"

#include "base/error.h"

#define MAX_TRANSACTIONS 1000

static void score_clear(gpointer data)
{
	KerfSiteScore *score = data;

	kerf_site_free(score->site);
	g_free(score->first_refusal);
	g_hash_table_unref(score->seen);
	g_hash_table_unref(score->modules);
}

/* Takes over @site. */
static void add(GArray *scores, KerfSite *site, KerfStoredMark mark)
{
	KerfSiteScore score = { .site = site,
				.mark = mark,
				.seen = g_hash_table_new(NULL, NULL),
				.modules = g_hash_table_new(NULL, NULL) };

	g_array_append_val(scores, score);
}

/* The ".." between two sites, which is neither a path's nor part of an ellipsis. */
static const char *find_dots(const char *text)
{
	for (const char *dots = text; (dots = strstr(dots, "..")); dots += strspn(dots, "."))
		if (strspn(dots, ".") == 2 && dots[2] != '/')
			return dots;
	return NULL;
}

static KerfArgumentUse choose_use(const KerfSite *site, const KerfSite *other)
{
	if (!kerf_site_has_argument(site))
		return KERF_USE_NONE;
	return other && kerf_site_has_argument(other) ? KERF_USE_KEY : KERF_USE_CATEGORY;
}

static bool add_transaction(GArray *scores, const char *text, uint32_t option, GError **error)
{
	const char *dots = find_dots(text);
	g_autofree char *first = dots ? g_strndup(text, dots - text) : g_strdup(text);
	g_autoptr(KerfSite) begin = NULL, end = NULL;
	KerfStoredMark mark = { .option = option, .text = text };

	if (dots && (dots == text || !dots[2] || find_dots(dots + 2)))
		return kerf_fail(error,
				 "invalid transaction \"%s\"" KERF_CAUSE
				 "it needs one site on each side of one .." KERF_FIX
				 "write it as in handle, or read_request..send_reply",
				 text);
	if (option > MAX_TRANSACTIONS)
		return kerf_fail(error, "there are over %d transactions" KERF_FIX "use a glob",
				 MAX_TRANSACTIONS);
	if (!(begin = kerf_site_parse(first, error)) ||
	    (dots && !(end = kerf_site_parse(dots + 2, error))))
		return false;
	mark.role = end ? KERF_ROLE_BEGIN : KERF_ROLE_WHOLE;
	mark.use = choose_use(begin, end);
	add(scores, begin, mark);
	if (end) {
		mark.role = KERF_ROLE_END;
		mark.use = choose_use(end, begin);
		add(scores, end, mark);
	}
	begin = end = NULL;
	return true;
}

GArray *kerf_scores_new(const char *const *sites, const char *const *transactions, GError **error)
{
	g_autoptr(GArray) scores = g_array_new(FALSE, FALSE, sizeof(KerfSiteScore));

	g_array_set_clear_func(scores, score_clear);
	for (uint32_t i = 0; transactions && transactions[i]; i++)
		if (!g_strv_contains(transactions + i + 1, transactions[i]) &&
		    !add_transaction(scores, transactions[i], i + 1, error))
			return NULL;
	for (; sites && *sites; sites++) {
		KerfSite *site = kerf_site_parse(*sites, error);

		if (!site)
			return NULL;
		add(scores, site, (KerfStoredMark){ 0 });
	}
	return g_steal_pointer(&scores);
}

bool kerf_score_count(KerfSiteScore *score, const void *what, const char *name, const char *refusal)
{
	if (!g_hash_table_add(score->seen, (gpointer)what))
		return false;
	score->matched++;
	score->hooked += !refusal;
	if (refusal && !score->first_refusal)
		score->first_refusal = g_strdup_printf("%s: %s", name, refusal);
	return true;
}
