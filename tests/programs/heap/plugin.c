/* Built twice, so that two libraries allocate from one address. */
#include <stdlib.h>

void *volatile kept;

void *plugin(void)
{
	kept = malloc(100);
	return kept;
}
