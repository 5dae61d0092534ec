#include "exchange/stacks/folded.h"

#include "base/error.h"
#include "base/plain_text.h"
#include "base/units.h"
#include "exchange/destination.h"
#include "exchange/stacks/folded_line.h"
#include "exchange/stacks/folded_tables.h"
#include "profile/file.h"

typedef struct {
	KerfProfile *profile;
	GHashTable *stacks; /* KerfFoldedCounts, by text */
	uint64_t bad_lines;
	bool has_first_weights;
} Pool;

typedef struct {
	size_t good, bad, first_bad;
	size_t with_two_counts, with_callers;
} Survey;

static Survey survey_lines(const char *text)
{
	KerfFoldedLine line = { .rest = text };
	Survey survey = { 0 };
	double count;

	while (kerf_folded_line_next(&line)) {
		if (kerf_folded_line_take_count(&line, &count)) {
			survey.good++;
			survey.with_callers +=
				memchr(line.start, ';', line.end - line.start) != NULL;
			survey.with_two_counts += kerf_folded_line_take_count(&line, &count);
		} else if (!survey.bad++) {
			survey.first_bad = line.number;
		}
	}
	return survey;
}

bool kerf_folded_recognise(const char *start)
{
	Survey survey = survey_lines(start);

	return start[strspn(start, " \t\r\n")] != '{' && survey.good &&
	       (!survey.bad || (survey.with_callers && 2 * survey.good >= survey.bad));
}

static bool is_folded(const char *path, const KerfInputOptions *reading)
{
	g_autofree char *start = kerf_plain_text_peek(path);
	g_autofree char *extension = g_ascii_strdown(strrchr(path, '.') ?: "", -1);

	if (reading->as_folded)
		return true;
	if (reading->tables == KERF_TABLES_ALWAYS || !g_file_test(path, G_FILE_TEST_EXISTS) ||
	    kerf_input_is_known(path, reading) || kerf_is_saved_profile(start))
		return false;
	return g_str_equal(extension, ".folded") || g_str_equal(extension, ".collapsed") ||
	       kerf_folded_recognise(start);
}

bool kerf_folded_files_are_among(const char *const *paths, const KerfInputOptions *reading)
{
	while (*paths && !is_folded(*paths, reading))
		paths++;
	return *paths != NULL;
}

static void add_lines(Pool *pool, const char *text, bool has_two_counts)
{
	g_autoptr(GString) stack = g_string_new(NULL);
	KerfFoldedLine line = { .rest = text };

	while (kerf_folded_line_next(&line)) {
		KerfFoldedCounts counts = { 0 }, *sum;

		if (!kerf_folded_line_take_count(&line, &counts.weight))
			continue;
		if (has_two_counts)
			kerf_folded_line_take_count(&line, &counts.first_weight);
		g_string_append_len(g_string_truncate(stack, 0), line.start, line.end - line.start);
		sum = g_hash_table_lookup(pool->stacks, stack->str);
		if (!sum)
			g_hash_table_insert(pool->stacks, g_strdup(stack->str),
					    sum = g_new0(KerfFoldedCounts, 1));
		sum->weight += counts.weight;
		sum->first_weight += counts.first_weight;
	}
}

static bool add_file(Pool *pool, const char *path, GError **error)
{
	g_autofree char *text = kerf_plain_text_read(path, KERF_PROFILE_MAX_BYTES, error);
	Survey survey;
	bool has_two_counts;

	if (!text)
		return false;
	survey = survey_lines(text);
	if (!survey.good)
		return kerf_fail(error,
				 "it has no folded stacks" KERF_CAUSE "%s" KERF_FIX
				 "write each as frames, a space and a count: main;parse;read 12",
				 survey.bad ? "no line ends in a count" : "it is empty");
	/* On some lines only, the first number is the end of a name. */
	has_two_counts = survey.with_two_counts == survey.good;
	add_lines(pool, text, has_two_counts);
	pool->has_first_weights |= has_two_counts;
	pool->bad_lines += survey.bad;
	if (has_two_counts)
		kerf_profile_add_note(pool->profile,
				      "%s has two counts on each line; the figures are of the "
				      "second, and the table stacks keeps the first",
				      path);
	if (survey.bad)
		kerf_profile_add_note(
			pool->profile,
			"%s: left out %s %s not a stack and a count, starting with line %zu", path,
			kerf_format_count(survey.bad).text,
			survey.bad == 1 ? "line that is" : "lines that are", survey.first_bad);
	return true;
}

static bool check_kind(const char *path, const KerfInputOptions *reading, GError **error)
{
	return is_folded(path, reading) || !g_file_test(path, G_FILE_TEST_EXISTS) ||
	       kerf_fail(error, "it is of another kind than the other files" KERF_FIX
				"pool folded stacks only with folded stacks");
}

KerfProfile *kerf_folded_files_load(const char *const *paths, const KerfInputOptions *reading,
				    GError **error)
{
	g_autoptr(KerfProfile) profile = kerf_profile_new("import");
	g_autoptr(GHashTable) stacks =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	Pool pool = { .profile = profile, .stacks = stacks };

	for (; *paths; paths++) {
		if (!check_kind(*paths, reading, error) || !add_file(&pool, *paths, error)) {
			g_prefix_error(error, "cannot read %s: ", *paths);
			return NULL;
		}
	}
	kerf_folded_report(stacks, pool.has_first_weights, profile);
	kerf_profile_set_summary(profile, "bad_lines", kerf_uint(pool.bad_lines));
	return g_steal_pointer(&profile);
}
