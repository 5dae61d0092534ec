/* The functions of glibc and its loader that the runtime hooks for its own sake. */
#pragma once

#include "binary/binary.h"
#include "wire/plan.h"

typedef struct {
	const char *symbol;
	enum kerf_wire_service service;
	uint32_t notice; /* the tag of its hook; 0 if the service replaces the function */
	bool for_timers_only;
	bool for_tracing_only;
	const char *loss; /* what goes wrong if it cannot be hooked; NULL if little does */
} KerfService;

typedef struct {
	const KerfService *service;
	const KerfFunction *function;
} KerfServiceUse;

/* The services that @binary offers to a run that traces, samples with timers, or both. */
GArray *kerf_services_find(KerfBinary *binary, bool traces, bool uses_timers);
