#include "codelet/capture/ptrace/tripwire.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <unistd.h>

static int refusal;

static int open_counter(pid_t tid, uint64_t address, uint64_t period)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_BREAKPOINT,
		.size = sizeof(attr),
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = address,
		.bp_len = sizeof(long),
		.sample_period = period,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	/* Snapshots need descriptors too, and a thread can do without one. */
	if (fd > getdtablesize() / 2) {
		close(fd);
		return -1;
	}
	if (fd >= 0) {
		fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, tid });
		fcntl(fd, F_SETSIG, SIGSTOP);
		fcntl(fd, F_SETFL, O_ASYNC);
	} else if (errno != ESRCH) {
		refusal = errno;
	}
	return fd;
}

bool kerf_tripwire_set(KerfTripwire *wire, pid_t tid, unsigned index, uint64_t address,
		       uint64_t visits)
{
	int fd;

	if (wire->address == address &&
	    (!wire->period || wire->period - wire->counted % wire->period == visits))
		return true;
	kerf_tripwire_clear(wire, tid, index);
	fd = refusal ? -1 : open_counter(tid, address, visits);
	if (fd < 0 && !kerf_arch_watch(tid, 1 + index, address, false))
		return errno == ESRCH;
	*wire = (KerfTripwire){ .address = address, .period = fd < 0 ? 0 : visits, .fd = fd };
	return true;
}

void kerf_tripwire_clear(KerfTripwire *wire, pid_t tid, unsigned index)
{
	if (wire->period)
		close(wire->fd);
	else if (wire->address)
		kerf_arch_unwatch(tid, 1 + index);
	*wire = (KerfTripwire){ 0 };
}

uint64_t kerf_tripwire_take_visits(KerfTripwire *wire, unsigned index, const KerfStop *stop)
{
	uint64_t before = wire->counted;

	if (!wire->period)
		return wire->address && stop->slots >> (1 + index) & 1;
	return read(wire->fd, &wire->counted, sizeof(wire->counted)) > 0 ? wire->counted - before
									 : 0;
}
