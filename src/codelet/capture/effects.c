#include "codelet/capture/effects.h"

#include <asm/termbits.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/utsname.h>

#define THREAD_NAME_BYTES 16

enum {
	A = 1,
	B = 2,
	C = 4,
	D = 8,
	E = 16,
};

/* clang-format off */
#define OUT(index, type) { KERF_SIZE_FIXED, index, .bytes = sizeof(type) }
#define LEFT(index) { KERF_SIZE_FIXED, index, .is_written_on_failure = true, .bytes = sizeof(struct timespec) }
#define GOT(index, type) { KERF_SIZE_RESULT, index, .bytes = sizeof(type) }
#define ARRAY(index, count, type) { KERF_SIZE_ARGUMENT, index, count, .bytes = sizeof(type) }
#define SIZED(index) { KERF_SIZE_POINTED, index, .source = (index) + 1 }
#define BITS(index) { KERF_SIZE_BITS, index, .source = 0 }
#define SETS BITS(1), BITS(2), BITS(3)
#define SCATTERED { KERF_SIZE_VECTOR, 1, .source = 2 }
#define SENT { KERF_SIZE_RESULT, 1, .is_input = true, .bytes = 1 }
#define GATHERED { KERF_SIZE_VECTOR, 1, 2, .is_input = true }
#define PATH(index) { KERF_SIZE_STRING, index, .is_input = true }
#define CALL(name, compared, ...) { SYS_##name, { compared, { __VA_ARGS__ } } }
#define PLAIN(name, same) { SYS_##name, { .compared = same } }

static const struct {
	uint32_t number;
	KerfEffects effects;
} table[] = {
	CALL(read, A | C, GOT(1, char)),
	CALL(pread64, A | C | D, GOT(1, char)),
	CALL(readv, A | C, SCATTERED),
	CALL(preadv, A | C | D, SCATTERED),
	CALL(preadv2, A | C | D, SCATTERED),
	CALL(write, A | C, SENT),
	CALL(pwrite64, A | C | D, SENT),
	CALL(writev, A | C, GATHERED),
	CALL(pwritev, A | C | D, GATHERED),
	CALL(pwritev2, A | C | D, GATHERED),
	CALL(sendfile, A | B | D, OUT(2, off_t)),
	CALL(copy_file_range, A | C | E, OUT(1, off_t), OUT(3, off_t)),
	CALL(splice, A | C | E, OUT(1, off_t), OUT(3, off_t)),
	PLAIN(lseek, A | B | C), PLAIN(close, A), PLAIN(dup, A), PLAIN(dup2, A | B), PLAIN(dup3, A | B),
	PLAIN(fsync, A), PLAIN(fdatasync, A), PLAIN(sync_file_range, A), PLAIN(ftruncate, A | B),
	PLAIN(fallocate, A | C | D), PLAIN(fadvise64, A), PLAIN(readahead, A), PLAIN(flock, A | B),
	PLAIN(fchmod, A | B), PLAIN(fchown, A), PLAIN(fchdir, A), PLAIN(umask, A), PLAIN(utimensat, A),
	CALL(pipe, 0, OUT(0, int[2])),
	CALL(pipe2, B, OUT(0, int[2])),

	CALL(open, B, PATH(0)),
	CALL(openat, C, PATH(1)),
	CALL(access, B, PATH(0)),
	CALL(faccessat, C, PATH(1)),
	CALL(faccessat2, C, PATH(1)),
	CALL(fstat, A, OUT(1, struct stat)),
	CALL(stat, 0, PATH(0), OUT(1, struct stat)),
	CALL(lstat, 0, PATH(0), OUT(1, struct stat)),
	CALL(newfstatat, 0, PATH(1), OUT(2, struct stat)),
	CALL(statx, 0, OUT(4, struct statx)),
	CALL(statfs, 0, PATH(0), OUT(1, struct statfs)),
	CALL(fstatfs, A, OUT(1, struct statfs)),
	CALL(getdents64, A | C, GOT(1, char)),
	CALL(getcwd, B, GOT(0, char)),
	CALL(readlink, C, PATH(0), GOT(1, char)),
	CALL(readlinkat, D, PATH(1), GOT(2, char)),
	CALL(chdir, 0, PATH(0)), CALL(mkdir, 0, PATH(0)), CALL(mkdirat, 0, PATH(1)),
	CALL(rmdir, 0, PATH(0)), CALL(unlink, 0, PATH(0)), CALL(unlinkat, 0, PATH(1)),
	CALL(chmod, B, PATH(0)), CALL(fchmodat, C, PATH(1)), CALL(truncate, B, PATH(0)),
	CALL(rename, 0, PATH(0), PATH(1)), CALL(link, 0, PATH(0), PATH(1)),
	CALL(symlink, 0, PATH(0), PATH(1)), CALL(renameat, 0, PATH(1), PATH(3)),
	CALL(renameat2, 0, PATH(1), PATH(3)), CALL(memfd_create, B, PATH(0)),

	PLAIN(socket, A | B | C), PLAIN(connect, A), PLAIN(bind, A), PLAIN(listen, A),
	PLAIN(shutdown, A | B), PLAIN(setsockopt, A | B | C),
	CALL(socketpair, A | B, OUT(3, int[2])),
	CALL(accept, A, SIZED(1)), CALL(accept4, A, SIZED(1)),
	CALL(getsockname, A, SIZED(1)), CALL(getpeername, A, SIZED(1)),
	CALL(getsockopt, A | B | C, SIZED(3)),
	CALL(recvfrom, A | C, GOT(1, char), SIZED(4)),
	CALL(sendto, A | C, SENT),
	CALL(recvmsg, A, { KERF_SIZE_MESSAGE, 1, .is_input = false }),
	CALL(sendmsg, A, { KERF_SIZE_MESSAGE, 1, .is_input = true }),
	CALL(poll, B, ARRAY(0, 1, struct pollfd)),
	CALL(ppoll, B, ARRAY(0, 1, struct pollfd), LEFT(2)),
	CALL(select, A, SETS, LEFT(4)),
	CALL(pselect6, A, SETS, LEFT(4)),
	CALL(epoll_wait, A, GOT(1, struct epoll_event)),
	CALL(epoll_pwait, A, GOT(1, struct epoll_event)),
	CALL(epoll_pwait2, A, GOT(1, struct epoll_event)),
	PLAIN(epoll_create1, A), PLAIN(epoll_ctl, A | B | C), PLAIN(eventfd2, A), PLAIN(timerfd_create, A),
	CALL(timerfd_settime, A, OUT(3, struct itimerspec)),

	CALL(clock_gettime, A, OUT(1, struct timespec)),
	CALL(clock_getres, A, OUT(1, struct timespec)),
	CALL(gettimeofday, 0, OUT(0, struct timeval), OUT(1, int[2])),
	CALL(time, 0, OUT(0, time_t)),
	CALL(times, 0, OUT(0, struct tms)),
	CALL(nanosleep, 0, LEFT(1)),
	CALL(clock_nanosleep, A, LEFT(3)),
	CALL(setitimer, A, OUT(2, struct itimerval)),
	CALL(getrandom, B, GOT(0, char)),
	CALL(getcpu, 0, OUT(0, int), OUT(1, int)),
	CALL(getrusage, A, OUT(1, struct rusage)),
	CALL(getrlimit, A, OUT(1, struct rlimit)),
	CALL(prlimit64, B, OUT(3, struct rlimit)),
	CALL(sysinfo, 0, OUT(0, struct sysinfo)),
	CALL(uname, 0, OUT(0, struct utsname)),
	CALL(sched_getaffinity, B, GOT(2, char)),
	CALL(wait4, A, OUT(1, int), OUT(3, struct rusage)),
	CALL(waitid, A | B, OUT(2, siginfo_t), OUT(4, struct rusage)),
	PLAIN(getpid, 0), PLAIN(gettid, 0), PLAIN(getppid, 0), PLAIN(getpgrp, 0), PLAIN(getuid, 0),
	PLAIN(geteuid, 0), PLAIN(getgid, 0), PLAIN(getegid, 0), PLAIN(getpriority, 0), PLAIN(alarm, A),
	PLAIN(sched_yield, 0), PLAIN(sched_setaffinity, A), PLAIN(kill, A | B), PLAIN(tgkill, A | B | C),
	CALL(rt_sigaction, A, OUT(2, struct kerf_arch_sigaction)),
	CALL(rt_sigprocmask, A, OUT(2, uint64_t)),
	CALL(rt_sigpending, 0, OUT(0, uint64_t)),
	CALL(sigaltstack, 0, OUT(1, stack_t)),

	PLAIN(brk, A), PLAIN(mmap, A | B | C | D), PLAIN(munmap, A | B), PLAIN(mprotect, A | B | C),
	PLAIN(mremap, A | B | C | D), PLAIN(madvise, A | B | C), PLAIN(msync, A | B),
	PLAIN(mlock, A | B), PLAIN(munlock, A | B), PLAIN(membarrier, A),
};
/* clang-format on */

static bool find_control(uint32_t request, KerfBuffer *buffer)
{
	if (request == TCGETS)
		*buffer = (KerfBuffer)OUT(2, struct termios);
	else if (request == TIOCGWINSZ)
		*buffer = (KerfBuffer)OUT(2, struct winsize);
	else if (request == FIONREAD || request == TIOCGPGRP)
		*buffer = (KerfBuffer)OUT(2, int);
	else
		return request == FIONBIO || request == FIOCLEX;
	return true;
}

bool kerf_effects_find(const KerfSystemCall *call, KerfEffects *effects)
{
	uint32_t first = call->arguments[0], second = call->arguments[1];

	*effects = (KerfEffects){ .compared = A | B };
	switch (call->number) {
	case SYS_ioctl:
		return find_control(second, effects->buffers);
	case SYS_fcntl:
		if (second == F_GETLK || second == F_OFD_GETLK)
			effects->buffers[0] = (KerfBuffer)OUT(2, struct flock);
		return true;
	case SYS_futex:
		/* Locks that inherit priority have the kernel write their word. */
		if ((second & FUTEX_CMD_MASK) >= FUTEX_LOCK_PI &&
		    (second & FUTEX_CMD_MASK) <= FUTEX_TRYLOCK_PI)
			effects->buffers[0] = (KerfBuffer)OUT(0, uint32_t);
		return true;
	case SYS_prctl:
		effects->compared = A;
		if (first == PR_GET_NAME)
			effects->buffers[0] = (KerfBuffer)OUT(1, char[THREAD_NAME_BYTES]);
		return first == PR_GET_NAME || first == PR_SET_NAME;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
		if (table[i].number == call->number) {
			*effects = table[i].effects;
			return true;
		}
	}
	return false;
}
