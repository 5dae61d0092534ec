/* A library that spends its time in a function whose name the build chooses with -DWORK. */
#include "burn.h"

static KEPT void WORK(void)
{
	BURN(150);
}

#ifdef AT_LOAD
__attribute__((constructor))
#endif
KEPT void
plugin_entry(void)
{
	WORK();
}
