#include "analysis/diff/match.h"

#include "expect.h"

/* Rows are parted by spaces, and read "KEY,MODULE,FILE,LINE". */
static GArray *parse(const char *text, GStringChunk *strings)
{
	GArray *identities = g_array_new(FALSE, FALSE, sizeof(KerfIdentity));
	g_auto(GStrv) rows = g_strsplit(text, " ", -1);

	for (char **row = rows; *row; row++) {
		g_auto(GStrv) parts = g_strsplit(*row, ",", 4);
		KerfIdentity identity = {
			.key = g_string_chunk_insert(strings, parts[0]),
			.module = g_string_chunk_insert(strings, parts[1]),
			.file = g_string_chunk_insert(strings, parts[2]),
			.line = g_ascii_strtod(parts[3], NULL),
		};

		g_array_append_val(identities, identity);
	}
	return identities;
}

/* @expected has the index of each old row's partner, or '-'. */
static KerfDoubts check(const char *old_rows, const char *new_rows, const char *expected)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
	g_autoptr(GArray) old = parse(old_rows, strings);
	g_autoptr(GArray) new = parse(new_rows, strings);
	g_autoptr(GString) partners = g_string_new(NULL);
	KerfDoubts doubts = { 0 };

	kerf_identities_match(old, new, &doubts);
	for (guint i = 0; i < old->len; i++) {
		size_t partner = g_array_index(old, KerfIdentity, i).partner;

		g_string_append_c(partners, partner == KERF_NO_ROW ? '-' : "0123456789"[partner]);
		if (partner != KERF_NO_ROW)
			assert_int_equal(g_array_index(new, KerfIdentity, partner).partner, i);
	}
	assert_string_equal(partners->str, expected);
	return doubts;
}

static void follows_a_function_that_moved(void **state G_GNUC_UNUSED)
{
	check("f,app,/a/x.c,1 g,app,/a/x.c,9", "h,app,/a/x.c,9 f,app,/a/x.c,5", "1-");
	check("f,app-old,/old/x.c,1", "f,app-new,/new/x.c,5", "0");
	check("f,app-old,,0", "f,app-new,,0", "0");
	check("f,app,,0", "f,app,/a/x.c,5", "0");
	check("f,app,x.c,1", "f,app,/a/x.c,1", "0");
}

static void keeps_namesakes_apart(void **state G_GNUC_UNUSED)
{
	check("f,o,/o/a.c,1 f,o,/o/b.c,2", "f,n,/n/b.c,1 f,n,/n/a.c,2", "10");
	check("f,o,/o/a/u.c,1 f,o,/o/b/u.c,2", "f,n,/n/b/u.c,1 f,n,/n/a/u.c,2", "10");
	check("f,liba,u.h,1 f,libb,u.h,1", "f,libb,u.h,2 f,liba,u.h,2", "10");
	check("f,app,a.c,1 f,app,b.c,1", "f,app,a.c,1 f,app,c.c,1", "0-");
	check("f,app,,0", "f,app,a.c,1 f,app,b.c,1", "-");
}

static void a_place_that_both_sides_have_was_not_renamed(void **state G_GNUC_UNUSED)
{
	check("f,app,/o/a.c,1", "f,app,/n/b.c,1 g,app,/n/a.c,5", "-");
	check("f,app,a/u.c,1 g,app,b/u.c,5", "f,app,b/u.c,1", "--");
	check("f,liba,,0", "f,libb,,0 g,liba,,0", "-");
	assert_int_equal(check("f,app,slow.c,1", "f,app,fast.c,3", "0").renamed, 1);
	assert_int_equal(check("f,app,o/a.c,1", "f,app,n/a.c,3", "0").renamed, 0);
}

static void overloads_keep_their_order(void **state G_GNUC_UNUSED)
{
	KerfDoubts doubts = check("f,m,a.cc,10 f,m,a.cc,20", "f,m,a.cc,30 f,m,a.cc,20", "10");

	assert_int_equal(doubts.repeated, 0);
	check("f,m,a.cc,10 f,m,a.cc,20", "f,m,a.cc,10 f,m,a.cc,25 f,m,a.cc,40", "0-");
}

static void repeated_keys_pair_in_order(void **state G_GNUC_UNUSED)
{
	assert_true(check("f,,,0 f,,,0 f,,,0", "g,,,0 f,,,0 f,,,0", "12-").repeated);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(follows_a_function_that_moved),
		cmocka_unit_test(keeps_namesakes_apart),
		cmocka_unit_test(a_place_that_both_sides_have_was_not_renamed),
		cmocka_unit_test(overloads_keep_their_order),
		cmocka_unit_test(repeated_keys_pair_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
