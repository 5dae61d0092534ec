#include "arch/thread.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "arch/x86_64/restart.h"

#define MAX_XSAVE_BYTES 32768

static bool transfer(enum __ptrace_request request, pid_t tid, long set, struct iovec *bytes)
{
	return ptrace(request, tid, set, bytes) == 0;
}

bool kerf_arch_state_read(pid_t tid, KerfThreadState *state)
{
	return transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS,
			&(struct iovec){ &state->saved, sizeof(state->saved) });
}

bool kerf_arch_state_write(pid_t tid, const KerfThreadState *state)
{
	return transfer(PTRACE_SETREGSET, tid, NT_PRSTATUS,
			&(struct iovec){ (void *)&state->saved, sizeof(state->saved) });
}

GBytes *kerf_arch_vectors_read(pid_t tid)
{
	g_autofree void *area = g_malloc(MAX_XSAVE_BYTES);
	struct iovec bytes = { area, MAX_XSAVE_BYTES };

	return transfer(PTRACE_GETREGSET, tid, NT_X86_XSTATE, &bytes) ||
			       transfer(PTRACE_GETREGSET, tid, NT_PRFPREG, &bytes)
		       ? g_bytes_new(area, bytes.iov_len)
		       : NULL;
}

bool kerf_arch_vectors_write(pid_t tid, GBytes *vectors)
{
	struct iovec bytes = { (void *)g_bytes_get_data(vectors, NULL), g_bytes_get_size(vectors) };
	bool has_xsave = bytes.iov_len > sizeof(struct user_fpregs_struct);

	return transfer(PTRACE_SETREGSET, tid, has_xsave ? NT_X86_XSTATE : NT_PRFPREG, &bytes);
}

struct kerf_arch_registers kerf_arch_state_get_registers(const KerfThreadState *state)
{
	const struct user_regs_struct *r = &state->saved;

	return (struct kerf_arch_registers){ { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
					       r->rbp, r->rsp, r->r8, r->r9, r->r10, r->r11, r->r12,
					       r->r13, r->r14, r->r15, r->rip } };
}

uint64_t kerf_arch_state_get_thread_pointer(const KerfThreadState *state)
{
	return state->saved.fs_base;
}

void kerf_arch_state_set_pc(KerfThreadState *state, uint64_t pc)
{
	state->saved.rip = pc;
}

bool kerf_arch_state_is_blocked(const KerfThreadState *state)
{
	int64_t cause = -(int64_t)state->saved.rax;

	return (int64_t)state->saved.orig_rax >= 0 &&
	       (cause == ERESTARTSYS || cause == ERESTARTNOINTR || cause == ERESTARTNOHAND ||
		cause == ERESTART_RESTARTBLOCK);
}

bool kerf_arch_state_hide_interruption(KerfThreadState *state)
{
	/* They have done nothing when they fail so. Those on sockets do only with a time-out. */
	static const uint16_t impatient[] = {
		SYS_epoll_wait, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_rt_sigtimedwait,
		SYS_semop,      SYS_semtimedop,  SYS_io_getevents, SYS_io_uring_enter,
		SYS_accept,     SYS_accept4,     SYS_connect,      SYS_read,
		SYS_readv,      SYS_recvfrom,    SYS_recvmsg,      SYS_recvmmsg,
		SYS_write,      SYS_writev,      SYS_sendto,       SYS_sendmsg,
		SYS_sendmmsg,   SYS_sendfile,    SYS_splice,
	};

	for (size_t i = 0; (int64_t)state->saved.rax == -EINTR && i < G_N_ELEMENTS(impatient);
	     i++) {
		if (state->saved.orig_rax == impatient[i]) {
			state->saved.rax = -ERESTARTNOHAND;
			return true;
		}
	}
	return false;
}

bool kerf_arch_is_frameless(const struct kerf_wire_unwind_row *row)
{
	return row && row->kind == KERF_UNWIND_OFFSET && row->cfa_register == KERF_ARCH_SP &&
	       row->cfa_offset == sizeof(uint64_t) && !row->saved;
}
