#pragma once

#include <stdint.h>

#include "wire/plan.h"

/* nopl 0(%rax,%rax) */
extern const uint8_t kerf_x86_probe_nop[KERF_PATCH_SIZE];
