/* Preloaded into Slurm, which listens on and connects to whatever the host's name resolves to. */
#include <stdio.h>
#include <unistd.h>

int gethostname(char *name, size_t len)
{
	snprintf(name, len, "localhost");
	return 0;
}
