/* Probes. The function that their hooks call is declared in arch/hooks.h. */
#pragma once

/* For a process that has probes or transactions: readies the calling thread for its first. */
void kerf_rt_probes_warm_up(void);
