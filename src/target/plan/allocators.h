/* The functions that a heap profile wraps, in glibc or in any other allocator. */
#pragma once

#include "target/plan/services.h"

/* Appends those of @binary to @uses, of KerfServiceUse. */
void kerf_allocators_find(KerfBinary *binary, bool is_program, GArray *uses);
