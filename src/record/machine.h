/* The machine on which something was measured. */
#pragma once

#include <json.h>
#include <stdint.h>

json_object *kerf_machine_describe(void);

/* What the first touch of a page takes here, in nanoseconds. */
uint64_t kerf_machine_time_fault(void);
