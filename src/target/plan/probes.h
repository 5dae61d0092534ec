/* Chooses the probes of a module to switch on. */
#pragma once

#include "arch/stubs.h"
#include "target/notes.h"
#include "target/plan/hooks.h"

/* Returns NULL, or why @probe cannot be patched. @value gets its operand, if it has a value. */
const char *kerf_probe_check(KerfBinary *binary, const KerfProbe *probe, KerfOperand *value);

/* The KerfProbeStub of those that @scores name, by address. */
GArray *kerf_probes_plan(KerfModule *module, GArray *scores, KerfHooks *hooks, KerfNotes *notes);
