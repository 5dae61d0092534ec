/* What a descriptor is, and whether its other end belongs to the run. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum kerf_rt_channel {
	KERF_RT_FILE,    /* no signal interrupts a transfer */
	KERF_RT_DEVICE,  /* any signal may cut one short */
	KERF_RT_OUTSIDE, /* a pipe or a socket */
	KERF_RT_INSIDE,  /* one whose other end a thread of the run has used */
	KERF_RT_EVENTS,  /* an eventfd, a timerfd or their like, which all look the same */
};

/* Call it in each new process. */
void kerf_rt_channels_join(uint32_t pid);

enum kerf_rt_channel kerf_rt_channel_use(int fd, bool writes);

/* These descriptors may now stand for something else. */
void kerf_rt_channels_forget(unsigned first, unsigned last);
