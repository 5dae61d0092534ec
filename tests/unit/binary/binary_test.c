/* Opening files, the table of functions, and separate debug files. */
#include <inttypes.h>

#include "binary/eh_frame.h"
#include "fixture.h"

static const char program[] =
	"#include <stdio.h>\n"
	"#include <stdlib.h>\n"
	"static __attribute__((noipa)) int hidden(int n) { return n * 3; }\n"
	"__attribute__((noipa)) int split(int n) {\n"
	"  if (n > 9) abort();\n"
	"  return hidden(n) + puts(\"few\"); }\n"
	"static int (*choose(void))(int) { return hidden; }\n"
	"int indirect(int) __attribute__((ifunc(\"choose\")));\n"
	"asm(\".text; .type bare, @function; bare: nop; nop; ret;\"\n"
	"    \".globl label; label: .cfi_startproc; nop; inside: ret; .cfi_endproc; int3\");\n"
	"int main(int argc, char **argv) { return split(argc) + indirect(argc); }\n";

static void assert_refused(const char *path, const char *cause)
{
	g_autoptr(GError) error = NULL;

	assert_null(kerf_binary_open(path, NULL, NULL, &error));
	assert_contains(error->message, cause);
}

static void refuses_what_is_no_program(void **state G_GNUC_UNUSED)
{
	require("gcc");
	write_file("a.c", program);
	run("gcc -c a.c; mkfifo fifo; : > empty; head -c 64 /bin/sh > cut");
	run("cp /bin/sh foreign; printf '\\267' | dd of=foreign bs=1 seek=18 conv=notrunc 2>&1");
	assert_refused("a.o", "neither a program nor a shared library");
	assert_refused("missing", "No such file");
	assert_refused("fifo", "not a regular file");
	assert_refused(".", "not a regular file");
	assert_refused("a.c", "not an ELF file");
	assert_refused("empty", "ELF file");
	assert_refused("cut", "cut short");
	assert_refused("foreign", "not built for");
}

static const KerfFunction *find_symbol(KerfBinary *binary, const char *symbol)
{
	size_t count;
	const KerfFunction *functions = kerf_binary_get_functions(binary, &count);

	for (size_t i = 0; i < count; i++) {
		if (g_strcmp0(functions[i].symbol, symbol) == 0)
			return &functions[i];
	}
	fail_msg("no function has the symbol %s", symbol);
	return NULL;
}

static void merges_symbols_and_frames(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfBinary) binary = build("gcc -O2", "a.c", program);
	const KerfFunction *label = match_one(binary, "label");

	assert_true(kerf_binary_get_info(binary)->has_interpreter);
	assert_int_equal(match_one(binary, "bare")->size, 3);
	assert_int_equal(label->size, 2);
	assert_null(kerf_binary_find_function(binary, label->address + 2));
	assert_matches(binary, "inside", "");
	assert_int_equal(match_one(binary, "indirect")->flags, KERF_FUNCTION_IFUNC);
	assert_int_equal(find_symbol(binary, "split.cold")->flags, KERF_FUNCTION_COLD);
	assert_ptr_equal(kerf_binary_get_function_name(binary, find_symbol(binary, "split.cold")),
			 kerf_binary_get_function_name(binary, match_one(binary, "split")));
	assert_ptr_equal(match_one(binary, "split"), find_symbol(binary, "split"));
}

static void names_linker_stubs(void **state G_GNUC_UNUSED)
{
	const char *compilers[] = { "gcc -O2", "gcc -O2 -fcf-protection -Wl,-z,ibtplt",
				    "gcc -O2 -no-pie -Wl,-z,now" };

	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
		g_autoptr(KerfBinary) binary = build(compilers[i], "a.c", program);

		assert_int_equal(find_symbol(binary, "puts@plt")->flags, KERF_FUNCTION_PLT);
		assert_int_equal(find_symbol(binary, "indirect@plt")->flags, KERF_FUNCTION_PLT);
		assert_matches(binary, "puts", "");
		assert_hint(binary, "puts@plt", "stub");
	}
}

static void keeps_bounds_without_symbols(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfBinary) full = build("gcc -O2 -rdynamic", "a.c", program);
	const KerfFunction *hidden = match_one(full, "hidden");
	uint64_t cold = find_symbol(full, "split.cold")->address;

	/* The second copy has no section headers: their offset and count are zero. */
	run("strip app -o stripped; mkdir bare; cp stripped bare/; for at in 40 60; do "
	    "dd if=/dev/zero of=bare/stripped bs=1 seek=$at count=4 conv=notrunc 2>&1; done");
	for (int i = 0; i < 2; i++) {
		g_autoptr(KerfBinary) binary = open_binary(i ? "bare/stripped" : "stripped");
		g_autofree char *name = g_strdup_printf("stripped+0x%" PRIx64, hidden->address);
		const KerfFunction *function = match_one(binary, name);

		assert_false(kerf_binary_has_symbols(binary));
		assert_null(function->symbol);
		assert_int_equal(function->size, hidden->size);
		assert_string_equal(kerf_binary_get_function_name(binary, function), name);
		assert_int_equal(kerf_binary_find_function(binary, cold)->flags,
				 KERF_FUNCTION_COLD);
		assert_matches(binary, "split", "split");
		assert_matches(binary, "strip*", "");
		assert_hint(binary, "hidden", "no symbols");
		assert_hint(binary, "a.c:3", "no line information");
		assert_hint(binary, "stripped+0x1", "no function");
	}
}

static void agrees_with_readelf_on_frames(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfBinary) binary = open_library("libc.so.6");
	g_autofree char *listing = capture("readelf -wN -wf %s | sed -n 's/.* FDE .*pc=//p' | sort",
					   kerf_binary_get_info(binary)->path);
	g_autoptr(GString) ours = g_string_new(NULL);
	size_t count, signal_frames = 0, with_pads = 0;
	const KerfFde *fdes = kerf_binary_get_fdes(binary, &count);

	for (size_t i = 0; i < count; i++) {
		g_string_append_printf(ours, "%016" PRIx64 "..%016" PRIx64 "\n", fdes[i].address,
				       fdes[i].address + fdes[i].size);
		signal_frames += fdes[i].is_signal_frame;
		with_pads += fdes[i].has_landing_pads;
	}
	assert_true(g_str_equal(ours->str, listing));
	assert_int_equal(signal_frames, 1);
	assert_true(with_pads > 0);
}

static void prefers_public_aliases(void **state G_GNUC_UNUSED)
{
	const char *names[] = { "malloc", "free", "calloc", "read", "open", "puts", "strchr" };
	g_autoptr(KerfBinary) libc = open_library("libc.so.6");
	KerfFunction function;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		assert_matches(libc, names[i], names[i]);
	assert_matches(libc, "__libc_malloc", "malloc");
	assert_matches(libc, "cfree", "free");
	assert_true(kerf_binary_find_export(libc, "memcpy", &function));
	assert_int_equal(function.flags, KERF_FUNCTION_IFUNC);
	assert_string_equal(kerf_binary_get_function_name(libc, &function), "memcpy");
	assert_false(kerf_binary_find_export(libc, "environ", &function));
}

static void reads_the_vdso(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfBinary) vdso = kerf_binary_open_vdso(NULL);

	if (!vdso)
		skip();
	assert_string_equal(kerf_binary_get_info(vdso)->name, "linux-vdso.so.1");
	assert_matches(vdso, "__vdso_clock_gettime", "clock_gettime");
}

static void finds_its_own_bias(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfBinary) binary = open_binary("/proc/self/exe");
	g_autofree char *maps = capture("grep -m1 r-xp /proc/%d/maps", getpid());
	uint64_t start, offset, bias;

	assert_int_equal(sscanf(maps, "%" SCNx64 "-%*x %*s %" SCNx64, &start, &offset), 2);
	assert_true(kerf_binary_find_bias(binary, start, offset, &bias));
	assert_int_equal(match_one(binary, __func__)->address + bias,
			 (uintptr_t)finds_its_own_bias);
	assert_false(kerf_binary_find_bias(binary, start, 1ul << 40, &bias));
}

static void outlives_its_file(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfBinary) binary = build("gcc -g", "a.c", program);

	run(": > app; rm app");
	assert_matches(binary, "a.c:3", "hidden");
}

static KerfBinary *open_with_debug_dir(void)
{
	return kerf_binary_open("app", NULL, (const char *[]){ "debug", NULL }, NULL);
}

static void finds_debug_files(void **state G_GNUC_UNUSED)
{
	const char *placements[] = {
		"cp symbols debug/app.debug",
		"cp symbols debug/app",
		"d=debug/.build-id/12; mkdir -p $d; cp symbols $d/345678.debug",
		"cp symbols debug/linked; objcopy --add-gnu-debuglink=debug/linked app",
		"mkdir -p .debug; cp symbols .debug/x; objcopy --add-gnu-debuglink=.debug/x app",
	};

	kerf_binary_free(build("gcc -g -gz -Wl,--build-id=0x12345678", "a.c", program));
	run("objcopy --only-keep-debug app symbols; strip app -o plain");
	for (size_t i = 0; i < G_N_ELEMENTS(placements); i++) {
		run("rm -rf debug; mkdir debug; cp plain app; %s", placements[i]);

		g_autoptr(KerfBinary) binary = open_with_debug_dir();

		assert_string_equal(kerf_binary_get_info(binary)->build_id, "12345678");
		assert_matches(binary, "hidden", "hidden");
		assert_matches(binary, "a.c:3", "hidden");
	}
}

static void refuses_debug_files_of_other_builds(void **state G_GNUC_UNUSED)
{
	const char *compilers[] = { "gcc -g -Wl,--build-id", "gcc -g -Wl,--build-id=none" };

	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
		kerf_binary_free(build(compilers[i], "a.c", program));
		run("rm -rf debug; mkdir debug; objcopy --only-keep-debug app debug/app.debug;"
		    "strip app; objcopy --add-gnu-debuglink=debug/app.debug app");

		g_autoptr(KerfBinary) matched = open_with_debug_dir();

		assert_true(kerf_binary_has_symbols(matched));
		run("%s -O1 a.c -o debug/app.debug", compilers[i]);

		g_autoptr(KerfBinary) mismatched = open_with_debug_dir();

		assert_false(kerf_source_is_available(mismatched));
		assert_hint(mismatched, "hidden", "another build");
	}
}

static void asks_debuginfod(void **state)
{
	require("gcc");
	if (system("/sbin/ldconfig -p | grep -q libdebuginfod.so.1") != 0) {
		print_message("libdebuginfod is not installed\n");
		skip();
	}
	kerf_binary_free(build("gcc -g -Wl,--build-id=0xabcdef01", "a.c", program));
	run("d=server/buildid/abcdef01; mkdir -p $d; cp app $d/debuginfo; strip app");

	g_autofree char *url = g_strdup_printf("file://%s/server", (char *)*state);
	g_autofree char *cache = g_strdup_printf("%s/cache", (char *)*state);
	g_autoptr(KerfBinary) binary = open_binary("app");

	g_setenv("DEBUGINFOD_URLS", url, TRUE);
	g_setenv("DEBUGINFOD_CACHE_PATH", cache, TRUE);

	bool found = kerf_binary_has_symbols(binary);

	g_unsetenv("DEBUGINFOD_URLS");
	assert_true(found);
	assert_matches(binary, "a.c:3", "hidden");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(refuses_what_is_no_program),
		cmocka_unit_test(merges_symbols_and_frames),
		cmocka_unit_test(names_linker_stubs),
		cmocka_unit_test(keeps_bounds_without_symbols),
		cmocka_unit_test(agrees_with_readelf_on_frames),
		cmocka_unit_test(prefers_public_aliases),
		cmocka_unit_test(reads_the_vdso),
		cmocka_unit_test(finds_its_own_bias),
		cmocka_unit_test(outlives_its_file),
		cmocka_unit_test(finds_debug_files),
		cmocka_unit_test(refuses_debug_files_of_other_builds),
		cmocka_unit_test(asks_debuginfod),
	};

	return cmocka_run_group_tests(tests, enter_offline, scratch_leave);
}
