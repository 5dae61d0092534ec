/* What this machine allows the current user, where more than one module needs to know. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Why the kernel said no. */
typedef struct {
	char cause[160];
	char fix[160]; /* empty if there is none */
} KerfRefusal;

/*
 * Whether timestamps may come from the TSC: the kernel itself keeps time with it, so it runs
 * evenly and agrees across CPUs. KERF_CLOCK=monotonic in the environment makes this false.
 */
bool kerf_features_tsc_is_clock(void);
/* Why it is false. */
KerfRefusal kerf_features_diagnose_tsc(void);

/* Why perf_event_open failed with @errno_value, for an event that does or does not see the kernel.
 */
KerfRefusal kerf_features_diagnose_perf(int errno_value, bool includes_kernel);
/* The same for user-level events, in one line: "CAUSE (fix: FIX)". The caller owns the result. */
char *kerf_features_explain_perf_refusal(int errno_value);

/* Whether kernel.yama.ptrace_scope is above @highest_scope. If so, it fills in @refusal. */
bool kerf_features_diagnose_yama(int highest_scope, KerfRefusal *refusal);

/* Whether a seccomp filter applies to this process. */
bool kerf_features_has_seccomp_filter(void);
