/* libFuzzer's entry points: kerf-fuzzer --target=NAME [LIBFUZZER_OPTION...] [DIR_OR_INPUT...] */
#include "base/system/guard.h"
#include "harness.h"

#define TARGET_OPTION "--target="

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
KerfGuard __wrap_kerf_guard_start(void (*tidy)(const void *data), const void *data);

static const FuzzTarget *target;

/* A guard only tidies up after SIGKILL, and forking it under ASan would halve the rate. */
KerfGuard __wrap_kerf_guard_start(void (*tidy)(const void *data) G_GNUC_UNUSED,
				  const void *data G_GNUC_UNUSED)
{
	return (KerfGuard){ 0 };
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *first = *argc > 1 ? (*argv)[1] : "";

	target = fuzz_find_target(
		g_str_has_prefix(first, TARGET_OPTION) ? first + strlen(TARGET_OPTION) : NULL);
	return 0;
}

/* The size picks the variant, so that an input is just a file of its format. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_run(target, data, size, size);
	return 0;
}
