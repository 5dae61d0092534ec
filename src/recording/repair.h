/* SIGKILL can stop a write halfway, and Babeltrace reads nothing of a trace with a cut packet. */
#pragma once

/* For a guard: trims any such packet, and removes half-written files, from the recording in the
 * folder @dir. */
void kerf_recording_repair(const void *dir);
