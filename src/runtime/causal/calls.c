#include "runtime/causal/calls.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/socket.h>

#include "runtime/causal/channels.h"
#include "runtime/system.h"

/* A wait that begins again after one period is hardly longer than this. */
#define LONG_TIMEOUT_MS 50

#define CALL(what, ...) ((struct kerf_rt_call){ .kind = KERF_RT_CALL_##what, __VA_ARGS__ })
#define WAIT(what) ((struct kerf_rt_call){ .kind = KERF_RT_CALL_##what, .minds_signals = true })

static struct kerf_rt_call classify_futex(int operation)
{
	switch (operation & FUTEX_CMD_MASK) {
	case FUTEX_WAIT:
	case FUTEX_WAIT_BITSET:
	case FUTEX_LOCK_PI:
	case FUTEX_LOCK_PI2:
	case FUTEX_WAIT_REQUEUE_PI:
		return WAIT(FUTEX_WAIT);
	default:
		return CALL(FUTEX_WAKE);
	}
}

static struct kerf_rt_call classify_transfer(uint64_t fd, bool writes, bool minds_signals)
{
	enum kerf_rt_channel channel = kerf_rt_channel_use((int)fd, writes);
	struct kerf_rt_call call = CALL(FOR_OUTSIDE);

	if (channel == KERF_RT_FILE)
		return call;
	if (channel == KERF_RT_INSIDE || channel == KERF_RT_EVENTS) {
		call.kind =
			channel == KERF_RT_INSIDE ? KERF_RT_CALL_FOR_RUN : KERF_RT_CALL_FOR_EITHER;
		call.wakes_channel = writes;
	}
	call.minds_signals = minds_signals || channel == KERF_RT_DEVICE;
	call.may_fall_short = writes && !call.minds_signals;
	return call;
}

static struct kerf_rt_call classify_poll(int timeout_ms)
{
	if (!timeout_ms)
		return CALL(PLAIN);
	return CALL(FOR_EITHER, .minds_signals = timeout_ms > 0 && timeout_ms < LONG_TIMEOUT_MS);
}

static struct kerf_rt_call classify_if_transfer(const struct kerf_arch_system_call *call)
{
	const uint64_t *arguments = call->arguments;

	switch ((uint32_t)call->number) {
	case SYS_read:
	case SYS_readv:
	case SYS_pread64:
	case SYS_preadv:
	case SYS_preadv2:
		return classify_transfer(arguments[0], false, false);
	case SYS_recvfrom:
		return classify_transfer(arguments[0], false, arguments[3] & MSG_WAITALL);
	case SYS_recvmsg:
		return classify_transfer(arguments[0], false, arguments[2] & MSG_WAITALL);
	case SYS_recvmmsg:
	case SYS_splice:
	case SYS_tee:
		return WAIT(FOR_EITHER);
	case SYS_write:
	case SYS_sendto:
		return classify_transfer(arguments[0], true, false);
	case SYS_writev:
	case SYS_pwrite64:
	case SYS_pwritev:
	case SYS_pwritev2:
	case SYS_sendmsg:
	case SYS_sendmmsg:
	case SYS_vmsplice:
		return classify_transfer(arguments[0], true, true);
	default:
		return CALL(PLAIN);
	}
}

struct kerf_rt_call kerf_rt_classify_call(const struct kerf_arch_system_call *call)
{
	const uint64_t *arguments = call->arguments;

	switch ((uint32_t)call->number) {
	case SYS_rt_sigreturn:
	case SYS_exit:
	case SYS_exit_group:
	case SYS_execve:
	case SYS_execveat:
	case SYS_prctl:
	case SYS_seccomp:
	case SYS_arch_prctl:
		return CALL(UNTOUCHED);
	case SYS_clone:
	case SYS_clone3:
	case SYS_fork:
	case SYS_vfork:
		return CALL(STARTS);
	case SYS_sched_yield:
		return CALL(YIELDS);
	case SYS_futex:
		return classify_futex((int)arguments[1]);
	case SYS_kill:
	case SYS_tgkill:
		return CALL(SIGNALS, .wakes_channel = true);

	case SYS_poll:
		return classify_poll((int)arguments[2]);
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
		return classify_poll((int)arguments[3]);
	/* The kernel counts these timeouts down. */
	case SYS_ppoll:
	case SYS_select:
	case SYS_pselect6:
		return CALL(FOR_EITHER);
	case SYS_epoll_pwait2:
	case SYS_accept:
	case SYS_accept4:
	case SYS_pause:
	case SYS_rt_sigsuspend:
	case SYS_rt_sigtimedwait:
		return WAIT(FOR_EITHER);

	case SYS_fcntl:
		return (int)arguments[1] == F_SETLKW || (int)arguments[1] == F_OFD_SETLKW
			       ? WAIT(FOR_RUN)
			       : CALL(PLAIN);
	case SYS_wait4:
	case SYS_waitid:
	case SYS_flock:
	case SYS_semop:
	case SYS_semtimedop:
	case SYS_msgrcv:
	case SYS_msgsnd:
	case SYS_mq_timedreceive:
	case SYS_mq_timedsend:
	case SYS_futex_waitv:
		return WAIT(FOR_RUN);

	case SYS_nanosleep:
	case SYS_clock_nanosleep:
	case SYS_connect:
	case SYS_ioctl:
	case SYS_sendfile:
	case SYS_copy_file_range:
	case SYS_getrandom:
	case SYS_fallocate:
	case SYS_io_getevents:
	case SYS_io_pgetevents:
	case SYS_io_uring_enter:
		return WAIT(FOR_OUTSIDE);
	case SYS_openat:
	case SYS_fsync:
	case SYS_fdatasync:
	case SYS_sync_file_range:
	case SYS_msync:
		return CALL(FOR_OUTSIDE);
	default:
		return classify_if_transfer(call);
	}
}

void kerf_rt_note_closed(const struct kerf_arch_system_call *call)
{
	const uint64_t *arguments = call->arguments;

	if (call->number == SYS_close)
		kerf_rt_channels_forget(arguments[0], arguments[0]);
	else if (call->number == SYS_dup2 || call->number == SYS_dup3)
		kerf_rt_channels_forget(arguments[1], arguments[1]);
	else if (call->number == SYS_close_range)
		kerf_rt_channels_forget(arguments[0], arguments[1]);
}
