/* uneven SLOW_RANK: in each step that rank works eight times as long. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define STEPS 5
#define STEP_SECONDS 0.012

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

__attribute__((noinline, noipa)) static double relax(int rank)
{
	double sum = rank;

	for (int i = 1; i < 100000; i++)
		sum += 1.0 / (i + sum);
	return sum;
}

/* By CPU time, which neither the machine's speed nor its load changes. */
__attribute__((noinline, noipa)) static void compute(int rank, double seconds)
{
	for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
		relax(rank);
}

int main(int argc, char **argv)
{
	int rank, total = 0, slow = argc > 1 ? (int)strtol(argv[1], NULL, 10) : -1;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (int step = 0; step < STEPS; step++) {
		compute(rank, rank == slow ? 8 * STEP_SECONDS : STEP_SECONDS);
		MPI_Allreduce(&rank, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	}
	if (!rank)
		printf("total %d\n", total);
	return MPI_Finalize();
}
