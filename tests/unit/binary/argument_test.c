/* Where @argN is found, as "SLOT TYPE" with " ref" if the slot holds an address. */
#include "fixture.h"

/* @expected is that form, or else part of the error. */
static void assert_argument(KerfBinary *binary, const char *text, const char *expected)
{
	g_autoptr(KerfSite) site = parse(text);
	g_autoptr(GError) error = NULL;
	KerfArgument argument;

	if (!kerf_site_find_argument(site, binary, match_one(binary, text), &argument, &error)) {
		assert_contains(error->message, expected);
		return;
	}

	g_autofree char *found =
		g_strdup_printf("%u %c%u%s", argument.slot, argument.is_signed ? 'i' : 'u',
				argument.bytes * 8, argument.by_reference ? " ref" : "");

	if (!g_str_equal(found, expected))
		fail_msg("%s is \"%s\", not \"%s\"", text, found, expected);
}

static const char c_program[] =
	"struct pair { long a, b; }; struct big { long a[3]; }; struct point { float x, y; };\n"
	"struct mixed { double d; int n; }; enum level { LOW = -1 };\n"
	"long plain(double x, int a, float y, unsigned char b, const short *p) { return a + b; }\n"
	"struct big returns(short n) { return (struct big){ { n } }; }\n"
	"struct pair returns_small(enum level n) { return (struct pair){ n }; }\n"
	"long structs(struct pair p, struct big b, struct point q, struct mixed m, int n)\n"
	"{ return n; }\n"
	"long spills(long a, long b, long c, long d, long e, struct pair p, int f,\n"
	"            long double x, int g) { return g; }\n"
	"long variadic(int n, ...) { return n; }\n"
	"void nothing(void) {}\n"
	"int main(void) { return 0; }\n";

static void follows_the_c_abi(void **state G_GNUC_UNUSED)
{
	const char *compilers[] = { "gcc -g", "gcc -gdwarf-4 -O2", "clang -g -O2" };

	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
		g_autoptr(KerfBinary) binary = build(compilers[i], "a.c", c_program);

		assert_argument(binary, "plain@arg1", "0 i32");
		assert_argument(binary, "plain@arg2", "1 u8");
		assert_argument(binary, "plain@arg2:i64", "1 i64");
		assert_argument(binary, "plain@arg3", "2 u64");
		assert_argument(binary, "plain@arg3:ref", "2 i16 ref");
		assert_argument(binary, "plain@arg3:ref:u8", "2 u8 ref");
		assert_argument(binary, "plain@arg1:ref", "not a pointer");
		assert_argument(binary, "plain@arg4", "it takes 3 integer");
		assert_argument(binary, "plain", "names no argument");
		assert_argument(binary, "returns@arg1", "1 i16");
		assert_argument(binary, "returns_small@arg1", "0 i32");
		assert_argument(binary, "structs@arg3", "3 i32");
		assert_argument(binary, "spills@arg6", "6 u64");
		assert_argument(binary, "spills@arg7", "5 i32");
		assert_argument(binary, "spills@arg8", "10 i32");
		assert_argument(binary, "variadic@arg3", "2 u64");
		assert_argument(binary, "nothing@arg1", "it takes 0 integer");
	}
}

static void has_defaults_without_types(void **state G_GNUC_UNUSED)
{
	const char *compilers[] = { "gcc", "gcc -g1", "clang -gline-tables-only" };

	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
		g_autoptr(KerfBinary) binary = build(compilers[i], "a.c", c_program);

		assert_argument(binary, "plain@arg2", "1 u64");
		assert_argument(binary, "plain@arg2:i16", "1 i16");
		assert_argument(binary, "plain@arg3:ref", "2 i32 ref");
	}
}

static const char cpp_program[] =
	"struct Owner { long a, b; ~Owner() {} }; struct Plain { long a, b; };\n"
	"struct Base { int n; }; struct Empty {};\n"
	"struct Book : virtual Base { Book(short n) {}\n"
	"  int add(const int &n, Plain &p) { return n; }\n"
	"  Owner make(int n) { return {}; } };\n"
	"int take(Owner o, Plain p, Empty e, int n) { return n; }\n"
	"template <class... T> int pack(T... n) { return 0; }\n"
	"int main() { Book b(1); Plain p; b.make(1); return b.add(1, p) + pack(1., 'c', 2); }\n";

static void follows_the_cpp_abi(void **state G_GNUC_UNUSED)
{
	const char *compilers[] = { "g++ -g", "clang++ -g" };

	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
		g_autoptr(KerfBinary) binary = build(compilers[i], "a.cc", cpp_program);

		assert_argument(binary, "add@arg1", "0 u64");
		assert_argument(binary, "add@arg2", "1 i32 ref");
		assert_argument(binary, "add@arg3", "2 u64");
		assert_argument(binary, "make@arg2", "2 i32");
		assert_argument(binary, "take@arg3", "3 i32");
		assert_argument(binary, "pack@arg2", "1 i32");
		assert_argument(binary, "Book::Book@arg2", "1 i16");
	}
}

static const char cloned_program[] =
	"volatile long sink;\n"
	"static __attribute__((noinline)) void work(int fixed, long unused, short n)\n"
	"{ for (int i = 0; i < n; i++) sink += fixed; }\n"
	"int main(int argc, char **argv) { work(7, argc, argc); work(7, 1, argc + 1); }\n";

static void follows_arguments_into_clones(void **state G_GNUC_UNUSED)
{
	const char *compilers[] = { "gcc -g -O2", "gcc -g -O2 -flto", "clang -g -O2" };

	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
		g_autoptr(KerfBinary) binary = build(compilers[i], "a.c", cloned_program);

		assert_argument(binary, "work@arg1", "optimised it out");
		assert_argument(binary, "work@arg2", "optimised it out");
		assert_argument(binary, "work@arg3", "0 i16");
	}

	g_autoptr(KerfBinary) blind = build("gcc -O2", "a.c", cloned_program);

	assert_argument(blind, "work@arg3", "build with -g");
}

static const char fortran_program[] = "subroutine scale(x, n, k, wide)\n"
				      "  real :: x(n)\n"
				      "  integer, value :: k\n"
				      "  integer(8) :: wide\n"
				      "  x = x * k + wide\n"
				      "end subroutine\n"
				      "function label(n)\n"
				      "  character(8) :: label\n"
				      "  label = char(n)\n"
				      "end function\n"
				      "end\n";

static void follows_fortran_dummies(void **state G_GNUC_UNUSED)
{
	const char *compilers[] = { "gfortran -g", "gfortran -g -O2" };

	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
		g_autoptr(KerfBinary) binary = build(compilers[i], "a.f90", fortran_program);

		assert_argument(binary, "scale@arg1", "0 u64");
		assert_argument(binary, "scale@arg2", "1 i32 ref");
		assert_argument(binary, "scale@arg2:ref", "1 i32 ref");
		assert_argument(binary, "scale@arg3", "2 i32");
		assert_argument(binary, "scale@arg4", "3 i64 ref");
		assert_argument(binary, "label@arg1", "2 i32 ref");
	}
}

static const char rust_program[] =
	"#[inline(never)] fn take(data: &[u8], x: f64, n: u32) -> Vec<u8> {\n"
	"  data[..n as usize + x as usize].to_vec() }\n"
	"fn main() { use std::hint::black_box as b; b(take(b(&[1, 2]), b(1.0), b(1))); }\n";

static void follows_rust_arguments(void **state G_GNUC_UNUSED)
{
	const char *compilers[] = { "rustc -g", "rustc -g -O" };

	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
		g_autoptr(KerfBinary) binary = build(compilers[i], "a.rs", rust_program);

		assert_argument(binary, "a::take@arg2", "3 u32");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(follows_the_c_abi),
		cmocka_unit_test(has_defaults_without_types),
		cmocka_unit_test(follows_the_cpp_abi),
		cmocka_unit_test(follows_arguments_into_clones),
		cmocka_unit_test(follows_fortran_dummies),
		cmocka_unit_test(follows_rust_arguments),
	};

	return cmocka_run_group_tests(tests, enter_offline, scratch_leave);
}
