/* The readers of plain CSV and of Perun's files, on text that is cut and garbled. */
#include "analysis/fit/cluster.h"
#include "analysis/fit/fit.h"
#include "analysis/fit/orders.h"
#include "exchange/table/csv.h"
#include "exchange/table/numerals.h"
#include "exchange/table/perun.h"
#include "unit.h"

static const char csv[] = "Title\nname;n;ms\na;1;1,5\na;2;\"2,5\"\na;1.000;3\nb;4;N/A\na;8;9\n";

static const char perf[] =
	"{\"header\": {\"units\": {\"t\": \"ms\"}}, \"collector_info\": {\"name\": \"kperf\"},"
	"\"snapshots\": [{\"time\": \"1\", \"resources\": [{\"amount\": \"2s\", \"address\": 7,"
	"\"uid\": {\"function\": \"f\", \"line\": 3}, \"trace\": [{\"func\": \"main\"}, 1]}]}],"
	"\"resource_type_map\": {\"k\": {\"uid\": \"g\", \"more\": {\"a\": [1]}}},"
	"\"resources\": {\"k\": {\"amount\": [1, NaN, 3, 123456789012345678901234],"
	"\"structure-unit-size\": [1, 2, 3, 4]}}, \"models\": [{\"uid\": \"h\", \"model\": "
	"\"power\","
	"\"x_start\": 0, \"x_end\": 9, \"r_square\": 1, \"coeffs\": [{\"name\": \"b0\", \"value\": "
	"2},"
	"{\"name\": \"b1\", \"value\": 2}]}]}";

static double read_number(const char *text, KerfMark mark)
{
	return kerf_value_to_double(kerf_numeral_read(text, mark));
}

static void reads_numbers_by_the_files_mark(void **state G_GNUC_UNUSED)
{
	assert_int_equal(kerf_numeral_get_mark("1,5"), KERF_MARK_COMMA);
	assert_int_equal(kerf_numeral_get_mark("1.000.000"), KERF_MARK_COMMA);
	assert_int_equal(kerf_numeral_get_mark("0.125"), KERF_MARK_POINT);
	assert_int_equal(kerf_numeral_get_mark("1,234.5"), KERF_MARK_POINT);
	assert_int_equal(kerf_numeral_get_mark("1,500"), KERF_MARK_UNSURE);
	assert_int_equal(kerf_numeral_get_mark("a.c"), 0);
	assert_true(read_number("1,500", KERF_MARK_POINT) == 1500);
	assert_true(read_number("1,500", KERF_MARK_COMMA) == 1.5);
	assert_true(read_number("-1.234,5", KERF_MARK_COMMA) == -1234.5);
	assert_true(read_number("12 000", KERF_MARK_UNSURE) == 12000);
	assert_true(read_number("1.500", KERF_MARK_UNSURE) == 1.5);
	assert_int_equal(kerf_numeral_read("1,500", KERF_MARK_UNSURE).kind, KERF_VALUE_STRING);
	assert_int_equal(kerf_numeral_read("007", KERF_MARK_POINT).kind, KERF_VALUE_STRING);
	assert_int_equal(kerf_numeral_read("#N/A", KERF_MARK_POINT).kind, KERF_VALUE_NULL);
}

static bool read_text(const char *text, bool is_perun, KerfProfile *profile, GError **error)
{
	g_autoptr(KerfDraft) rows = kerf_draft_new();
	KerfPerun *perun = kerf_perun_new(profile);
	bool is_read = is_perun ? kerf_perun_read(perun, text, error)
				: kerf_csv_table_read(text, rows, profile, error);

	if (is_read && is_perun)
		kerf_perun_finish(perun);
	else if (is_read)
		kerf_csv_table_finish(rows, profile);
	kerf_perun_free(perun);
	return is_read;
}

/* Returns whether it could be fitted. Whatever fails must say why. */
static bool analyse(const char *text, bool is_perun)
{
	g_autoptr(KerfProfile) profile = kerf_profile_new("import"), fit = NULL, clusters = NULL;
	g_autoptr(GError) error = NULL, cluster_error = NULL;
	g_autoptr(KerfOrders) orders = NULL;

	if (read_text(text, is_perun, profile, &error)) {
		fit = kerf_fit(profile, &(KerfFitOptions){ .sizes = &(double){ 9 }, .n_sizes = 1 },
			       &error);
		clusters = kerf_cluster(profile, &(KerfClusterOptions){ .normalized = "" },
					&cluster_error);
		orders = kerf_orders_find(profile, NULL, NULL);
		assert_true(orders && !clusters != !cluster_error);
	}
	assert_true(!fit != !error);
	return fit != NULL;
}

static void survives_damage(void **state G_GNUC_UNUSED)
{
	static const char garbage[] = "0019-.,;\"\n []{}:ex";
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);

	assert_true(analyse(csv, false) && analyse(perf, true));
	for (int trial = 0; trial < 2000; trial++) {
		g_autofree char *text = g_strdup(trial % 2 ? perf : csv);
		int length = (int)strlen(text);

		for (int i = 0; i <= trial % 3; i++)
			text[g_rand_int_range(rand, 0, length)] =
				garbage[g_rand_int_range(rand, 0, sizeof(garbage))];
		analyse(text, trial % 2);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_numbers_by_the_files_mark),
		cmocka_unit_test(survives_damage),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
