/* The machine on which something was measured. */
#pragma once

#include <json.h>

json_object *kerf_machine_describe(void);
