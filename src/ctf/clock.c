#include <inttypes.h>
#include <string.h>

#include "ctf/error.h"
#include "ctf/layout.h"
#include "ctf/memory.h"
#include "ctf/names.h"
#include "ctf/type.h"

#define NS_PER_SECOND 1000000000

/* Readers keep time as signed 64-bit nanoseconds since the epoch. */
#define MAX_OFFSET_SECONDS (INT64_MAX / NS_PER_SECOND - 1)

static bool check_rate(uint64_t frequency, int64_t offset_seconds, uint64_t offset_cycles)
{
	if (!frequency || frequency > INT64_MAX)
		return kerf_ctf_fail("a clock cannot run at %" PRIu64 " Hz", frequency);

	__int128 seconds = (__int128)offset_seconds + offset_cycles / frequency;

	if (seconds > MAX_OFFSET_SECONDS || seconds < -MAX_OFFSET_SECONDS)
		return kerf_ctf_fail("a clock's offset must be within 292 years of 1970");
	return true;
}

bool kerf_ctf_check_clock(const kerf_ctf_trace *trace, const kerf_ctf_clock *clock)
{
	if (!kerf_ctf_exists(trace) || !kerf_ctf_exists(clock))
		return false;
	return clock->trace == trace ||
	       kerf_ctf_fail("clock \"%s\" belongs to another trace", clock->name);
}

static kerf_ctf_clock *add_clock(kerf_ctf_trace *trace, const kerf_ctf_clock *draft)
{
	kerf_ctf_clock **end = &trace->clocks;

	for (; *end; end = &(*end)->next) {
		if (strcmp((*end)->name, draft->name) == 0) {
			kerf_ctf_fail("two clocks are named \"%s\"", draft->name);
			return NULL;
		}
	}
	return *end = kerf_ctf_copy(trace, draft, sizeof(*draft));
}

kerf_ctf_clock *kerf_ctf_clock_new(kerf_ctf_trace *trace, const char *name,
				   const struct kerf_ctf_clock_options *options)
{
	kerf_ctf_clock draft = { .trace = trace };
	struct kerf_ctf_clock_options *given = &draft.options;

	if (!kerf_ctf_exists(trace) || !kerf_ctf_check_identifier("clock", name) ||
	    !kerf_ctf_read_options(given, sizeof(*given), options))
		return NULL;
	given->size = sizeof(*given);
	given->frequency = given->frequency ?: NS_PER_SECOND;
	if (!check_rate(given->frequency, given->offset_seconds, given->offset_cycles))
		return NULL;
	if (!(draft.name = kerf_ctf_copy_string(trace, name)))
		return NULL;
	if (given->description &&
	    !(given->description = kerf_ctf_copy_string(trace, given->description)))
		return NULL;
	if (given->uuid && !(given->uuid = kerf_ctf_copy(trace, given->uuid, KERF_CTF_UUID_SIZE)))
		return NULL;
	kerf_ctf_lock(trace);

	kerf_ctf_clock *clock = add_clock(trace, &draft);

	kerf_ctf_unlock_changed(trace, clock);
	return clock;
}

const char *kerf_ctf_clock_get_name(const kerf_ctf_clock *clock)
{
	return clock->name;
}

const struct kerf_ctf_clock_options *kerf_ctf_clock_get_options(const kerf_ctf_clock *clock)
{
	return &clock->options;
}

uint64_t kerf_ctf_clock_get_limit(const kerf_ctf_clock *clock)
{
	const struct kerf_ctf_clock_options *options = &clock->options;
	__int128 offset =
		(__int128)options->offset_seconds + options->offset_cycles / options->frequency;
	__int128 limit = (MAX_OFFSET_SECONDS - (offset > 0 ? offset : 0)) * options->frequency;

	/* Readers, too, give the highest value a meaning of its own. */
	return limit < KERF_CTF_NOW ? (uint64_t)limit : KERF_CTF_NOW - 1;
}

bool kerf_ctf_check_time(const kerf_ctf_clock *clock, uint64_t time)
{
	return time <= kerf_ctf_clock_get_limit(clock) ||
	       kerf_ctf_fail("time %" PRIu64
			     " is too late for readers: clock \"%s\" ends at %" PRIu64,
			     time, clock->name, kerf_ctf_clock_get_limit(clock));
}

int kerf_ctf_clock_set_time(kerf_ctf_clock *clock, uint64_t time)
{
	if (!kerf_ctf_exists(clock) || !kerf_ctf_check_time(clock, time))
		return -1;

	uint64_t current = clock->time;

	while (current <= time) {
		if (atomic_compare_exchange_weak(&clock->time, &current, time))
			return 0;
	}
	kerf_ctf_fail("clock \"%s\" cannot go back from %" PRIu64 " to %" PRIu64, clock->name,
		      current, time);
	return -1;
}

uint64_t kerf_ctf_clock_get_time(const kerf_ctf_clock *clock)
{
	return clock->time;
}

int kerf_ctf_clock_calibrate(kerf_ctf_clock *clock, uint64_t frequency, int64_t offset_seconds,
			     uint64_t offset_cycles)
{
	if (!kerf_ctf_exists(clock) || !check_rate(frequency, offset_seconds, offset_cycles))
		return -1;
	kerf_ctf_lock(clock->trace);
	clock->options.frequency = frequency;
	clock->options.offset_seconds = offset_seconds;
	clock->options.offset_cycles = offset_cycles;
	kerf_ctf_unlock_changed(clock->trace, true);
	return 0;
}
