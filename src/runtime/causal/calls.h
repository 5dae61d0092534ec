/* What each system call is to an experiment: whom it may wait for, or wake. */
#pragma once

#include "arch/cpu.h"

enum kerf_rt_call_kind {
	KERF_RT_CALL_PLAIN,
	KERF_RT_CALL_UNTOUCHED, /* it must be made from its own place */
	KERF_RT_CALL_STARTS,    /* so must these, which start a thread or a process */
	KERF_RT_CALL_YIELDS,
	KERF_RT_CALL_FUTEX_WAKE,
	KERF_RT_CALL_SIGNALS, /* a thread or a process */
	/* The rest may wait. */
	KERF_RT_CALL_FUTEX_WAIT,
	KERF_RT_CALL_FOR_RUN,     /* it waits for some other part of the run */
	KERF_RT_CALL_FOR_OUTSIDE, /* for a timer, a disk or a remote peer */
	KERF_RT_CALL_FOR_EITHER,
};

struct kerf_rt_call {
	enum kerf_rt_call_kind kind;
	bool wakes_channel;
	bool minds_signals;  /* after one, making it again would not come to the same */
	bool may_fall_short; /* it writes a buffer, of which a signal may leave a part */
};

struct kerf_rt_call kerf_rt_classify_call(const struct kerf_arch_system_call *call);

/* Call it once that has been made. */
void kerf_rt_note_closed(const struct kerf_arch_system_call *call);
