/* Runs inputs through a target in all its variants, with no fuzzer: fuzz-replay NAME INPUT... */
#include <stdio.h>
#include <sys/resource.h>

#include "harness.h"

/* Some findings were inputs that never ended, or filled the memory. */
#define MAX_CPU_SECONDS 60
#define MAX_RESIDENT_KIB (250 << 10)

int main(int argc, char **argv)
{
	const FuzzTarget *target = fuzz_find_target(argv[1]);
	struct rusage usage;

	setrlimit(RLIMIT_CPU, &(struct rlimit){ MAX_CPU_SECONDS, MAX_CPU_SECONDS });
	for (int i = 2; i < argc; i++) {
		g_autofree char *data = NULL;
		size_t size;

		fprintf(stderr, "%s\n", argv[i]);
		g_assert_true(g_file_get_contents(argv[i], &data, &size, NULL));
		for (unsigned variant = 0; variant < target->variant_count; variant++)
			fuzz_run(target, data, size, variant);
	}
	getrusage(RUSAGE_SELF, &usage);
	g_assert_cmpint(usage.ru_maxrss, <, MAX_RESIDENT_KIB);
	return argc > 2 ? 0 : 2;
}
