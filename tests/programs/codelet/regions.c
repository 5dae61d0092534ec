/* regions ROUNDS: hot functions of known shapes, for kerf extract. It notes each run in runs.txt.
 */
#include <unistd.h>

#include "../sample/burn.h"

#define WORK(turns)                                                                                \
	for (long turn = 0; turn < (turns); turn++)                                                \
	state = state * 6364136223846793005UL + 1

static unsigned long state;

KEPT void two_sizes(long turns)
{
	WORK(turns);
}

KEPT void inner(void)
{
	WORK(150000);
}

KEPT void outer(void)
{
	inner();
	WORK(150000);
}

KEPT void nested(int depth)
{
	WORK(30000);
	if (depth)
		nested(depth - 1);
}

KEPT void tiny(int turns)
{
	WORK(turns);
}

KEPT void unsteady(void)
{
	static unsigned long long cycles;

	WORK(200000);
	cycles = __builtin_ia32_rdtsc();
	state += !cycles;
}

int main(int argc, char **argv)
{
	FILE *runs = fopen("runs.txt", "a");
	char line[16] = "";

	fprintf(runs, "run %s\n", fgets(line, sizeof(line), stdin) ? line : "");
	CHECK(!fclose(runs));
	for (int round = 0; round < atoi(argv[1]); round++) {
		two_sizes(round % 4 ? 100000 : 1000000);
		outer();
		nested(4);
		unsteady();
		for (int i = 0; i < 2000; i++)
			tiny(50);
	}
	printf("%lu\n", state);
	return argc > 2 ? atoi(argv[2]) : 0;
}
