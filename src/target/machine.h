/* The machine on which something was measured. */
#pragma once

#include <json.h>
#include <stdint.h>

json_object *kerf_machine_describe(void);
/* The time, as a profile's meta.started has it. */
json_object *kerf_machine_describe_now(void);
/* A profile's meta for @command, which starts here and now. */
json_object *kerf_machine_describe_run(char *const *command);

/* What the first touch of a page takes here, in nanoseconds. */
uint64_t kerf_machine_time_fault(void);
