#include "runtime/hooks/probes.h"

#include "runtime/attach.h"
#include "runtime/emit.h"
#include "runtime/session.h"
#include "runtime/system.h"
#include "runtime/thread.h"

#define TRIALS 8
#define TRIAL_SLOTS 64

void kerf_rt_on_probe(const void *unused, struct kerf_arch_entry *entry, const uint64_t *sp)
{
	(void)unused;
	(void)entry;
	kerf_rt_emit((uint32_t)sp[1], (uintptr_t)sp, sp[2]);
}

/* Into a ring that nobody reads. The fastest trial is one that nothing interrupted. */
static uint64_t time_probes(void)
{
	static struct kerf_wire_ring ring;
	static struct kerf_wire_slot slots[TRIAL_SLOTS];
	struct kerf_wire_writer trial = { &ring, UINT64_MAX, sizeof(slots) - 1, (uint8_t *)slots };
	struct kerf_wire_writer *real = kerf_rt_writer;
	uint64_t fastest = UINT64_MAX, mask = kerf_rt_block_signals();

	kerf_rt_writer = &trial;
	for (int i = 0; i < TRIALS; i++) {
		uint64_t start = kerf_arch_cycles(), elapsed;

		for (int probe = 0; probe < KERF_TIMED_PROBES; probe++)
			kerf_arch_try_probe();
		elapsed = kerf_arch_cycles() - start;
		fastest = elapsed < fastest ? elapsed : fastest;
	}
	kerf_rt_writer = real;
	kerf_rt_set_signal_mask(mask);
	return fastest;
}

void kerf_rt_probes_warm_up(void)
{
	if (!kerf_rt_session->settings.vdso_clock && !kerf_rt_session->probe_cycles)
		kerf_rt_session->probe_cycles = time_probes();
	/* A thread that Kerf has borrowed must get back to its work. */
	if (!kerf_rt_control.is_attached)
		kerf_rt_prepare_ring();
}
