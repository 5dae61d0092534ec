#include "../sample/burn.h"

static KEPT void hot_loop(void)
{
	BURN(3);
}

KEPT void plugin_entry(void)
{
	hot_loop();
}
