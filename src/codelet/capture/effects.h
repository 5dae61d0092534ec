/* What each system call that a replay can serve does with the caller's memory. */
#pragma once

#include "arch/debug.h"

#define KERF_MAX_BUFFERS 4

typedef enum {
	KERF_SIZE_FIXED = 1,
	KERF_SIZE_RESULT,   /* so many for each unit of the result */
	KERF_SIZE_ARGUMENT, /* so many for each unit of the argument @source */
	KERF_SIZE_BITS,     /* the argument @source is a number of bits */
	KERF_SIZE_POINTED,  /* the argument @source points at a socklen_t, which is written too */
	KERF_SIZE_VECTOR,   /* it is an array of @source struct iovec, as far as the result goes */
	KERF_SIZE_MESSAGE,  /* it is a struct msghdr */
	KERF_SIZE_STRING,
} KerfSizeRule;

typedef struct {
	uint8_t rule; /* 0 after the last */
	uint8_t argument, source;
	bool is_input;
	bool is_written_on_failure;
	uint16_t bytes;
} KerfBuffer;

typedef struct {
	uint8_t compared; /* a bit for each argument that is no pointer */
	KerfBuffer buffers[KERF_MAX_BUFFERS];
} KerfEffects;

/* Returns false if Kerf does not know them. */
bool kerf_effects_find(const KerfSystemCall *call, KerfEffects *effects);
