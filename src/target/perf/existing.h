/* For a process that is already running: what perf_event would have said, had it seen the start. */
#pragma once

#include "target/perf/reader.h"

/* Visits a record of each thread's name and each mapping of code. @visit takes over the maps. */
void kerf_perf_describe_existing(uint32_t pid, KerfPerfVisitor visit, void *data);
