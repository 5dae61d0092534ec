/* Cut and corrupted files give an error or fewer results. KERF_MUTATIONS sets how many to try. */
#include "binary/eh_frame.h"
#include "fixture.h"

static const char program[] =
	"#include <stdio.h>\n"
	"namespace shop { struct Pair { long a; float b[2]; };\n"
	"static inline int twice(int n) { return puts(\"\") + n; }\n"
	"template <class T> __attribute__((noinline)) int add(Pair p, T &n)\n"
	"{ try { return twice(n) + p.a; } catch (int) { return 0; } } }\n"
	"int main(int argc, char **) { return shop::add({ argc, {} }, argc); }\n";

static void read_frames(size_t index G_GNUC_UNUSED, const KerfSourceFrame *frames, size_t count,
			void *data G_GNUC_UNUSED)
{
	for (size_t i = 0; i < count; i++)
		assert_true(g_utf8_validate(frames[i].function, -1, NULL));
}

static void use_functions(KerfBinary *binary)
{
	g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autoptr(KerfSite) site = parse("*@arg2");
	size_t count, size;
	const KerfFunction *functions = kerf_binary_get_functions(binary, &count);
	KerfArgument argument;

	for (size_t i = 0; i < count; i++) {
		const KerfFunction *function = &functions[i];
		const uint8_t *bytes = kerf_binary_get_bytes(binary, function->address, &size);

		assert_true(function->size > 0);
		assert_ptr_equal(kerf_binary_find_function(binary, function->address), function);
		assert_non_null(kerf_binary_get_function_name(binary, function));
		g_free(g_memdup2(bytes, size));
		kerf_source_count_inlined(binary, function);
		kerf_site_find_argument(site, binary, function, &argument, NULL);
		for (uint64_t at = 0; at < MIN(function->size, 64); at += 4)
			g_array_append_vals(addresses, &(uint64_t){ function->address + at }, 1);
	}
	kerf_source_describe(binary, (uint64_t *)addresses->data, addresses->len, read_frames,
			     NULL);
}

static void use_file(const char *bytes, size_t size)
{
	const char *sites[] = { "add", "shop::*", "twice", "a.cc:3", "damaged+0x1100" };
	KerfFunction function;

	unlink("damaged");
	assert_true(g_file_set_contents_full("damaged", bytes, size, 0, 0644, NULL));

	g_autoptr(GError) error = NULL;
	g_autoptr(KerfBinary) binary = kerf_binary_open("damaged", NULL, NULL, &error);

	if (!binary) {
		assert_non_null(error);
		return;
	}
	kerf_binary_find_export(binary, "main", &function);
	use_functions(binary);
	for (size_t i = 0; i < G_N_ELEMENTS(sites); i++) {
		g_autoptr(KerfSite) site = parse(sites[i]);

		g_ptr_array_unref(kerf_site_match(site, binary, NULL));
		g_free(kerf_site_explain_miss(site, &binary, 1));
	}
}

static void survives_damage(void **state G_GNUC_UNUSED)
{
	const char *compilers[] = { "g++ -g -O2 -rdynamic -Wl,-z,noseparate-code",
				    "clang++ -g -O2 -Wl,-z,noseparate-code" };
	int rounds = atoi(g_getenv("KERF_MUTATIONS") ?: "1500");

	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
		kerf_binary_free(build(compilers[i], "a.cc", program));

		g_autoptr(GRand) random = g_rand_new_with_seed(i);
		g_autofree char *original = NULL;
		size_t size;

		assert_true(g_file_get_contents("app", &original, &size, NULL));
		for (size_t cut = 0; cut < size; cut += 97)
			use_file(original, cut);
		for (int round = 0; round < rounds; round++) {
			g_autofree char *copy = g_memdup2(original, size);

			for (int left = g_rand_int_range(random, 1, 30); left; left--) {
				size_t at = g_rand_int_range(random, 0, size);

				copy[at] = g_rand_boolean(random) ? (int)g_rand_int(random)
								  : copy[at] + 1;
			}
			use_file(copy, size);
		}
	}
}

static void survives_any_site(void **state G_GNUC_UNUSED)
{
	const char *pieces[] = {
		"a", "1", " ", ":", "::", "<",  ">",   "(",    ")",        "[abi:",
		"]", "{", "}", "*", "?",  "->", "+0x", "@arg", "operator", " as "
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(GString) last = g_string_new("a");

	for (int round = 0; round < 50000; round++) {
		g_autoptr(GString) text = g_string_new(NULL);

		for (int left = g_rand_int_range(random, 1, 10); left; left--)
			g_string_append(text,
					pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);

		g_autoptr(KerfSite) site = kerf_site_parse(text->str, NULL);

		if (site)
			kerf_site_matches_name(site, last->str, NULL);
		g_string_assign(last, text->str);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(survives_damage),
		cmocka_unit_test(survives_any_site),
	};

	return cmocka_run_group_tests(tests, enter_offline, scratch_leave);
}
