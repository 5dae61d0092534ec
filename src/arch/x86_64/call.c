/* The calls of arch/thread.h. */
#include <cpuid.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "arch/thread.h"

#define CALL_STACK_BYTES 0x40000
#define RED_ZONE 128
#define SYSCALL_SIZE 2
#define DIRECTION_FLAG 0x400

#define LEGACY_BYTES 512
#define XSAVE_MIN_BYTES 576
#define XSAVE_ALIGNMENT 64
#define XSAVE_LEAF 0xd
#define SOFTWARE_BYTES_AT 464 /* where ptrace lists the CPU's features, and a frame its own */
#define FEATURES_IN_USE_AT 512
#define FEATURE_TILE_DATA (UINT64_C(1) << 18) /* a frame has room for it only on request */

#define NUMBER(name) "$" G_STRINGIFY(name)

/*
 * It starts with the arguments of mmap in place, the signal frame at %rsp and %rbx,
 * __errno_location in %r12, and the function and its arguments in %r13 to %r15.
 */
/* clang-format off */
__asm__(".pushsection .rodata\n"
	"trampoline:\n"
	"	syscall\n"
	"	mov %rax, %rbp\n"
	"	test %rax, %rax\n"
	"	js trampoline_exit\n"
	"	lea " G_STRINGIFY(CALL_STACK_BYTES) " - 16(%rax), %rsp\n"
	"	call *%r12\n"
	"	mov %rax, %r12\n"
	"	mov (%rax), %eax\n"		/* errno is kept on the new stack */
	"	mov %eax, (%rsp)\n"
	"	mov %r14, %rdi\n"
	"	mov %r15, %rsi\n"
	"	call *%r13\n"
	"	pop %rcx\n"
	"	mov %ecx, (%r12)\n"
	"	mov %rbx, %rsp\n"
	"	mov %rbp, %rdi\n"
	"	mov %rax, %rbp\n"		/* the result, for Kerf to read */
	"	mov " NUMBER(CALL_STACK_BYTES) ", %esi\n"
	"	mov " NUMBER(SYS_munmap) ", %eax\n"
	"	syscall\n"
	"trampoline_exit:\n"
	"	mov " NUMBER(SYS_rt_sigreturn) ", %eax\n"
	"	syscall\n"
	"trampoline_end:\n"
	".popsection");
/* clang-format on */

extern const uint8_t trampoline[], trampoline_exit[], trampoline_end[];

const uint8_t *kerf_arch_get_trampoline(size_t *size)
{
	*size = (uintptr_t)trampoline_end - (uintptr_t)trampoline;
	return trampoline;
}

static uint32_t measure_xsave(uint64_t features)
{
	uint32_t end = XSAVE_MIN_BYTES;

	for (unsigned feature = 2; feature < 64; feature++) {
		unsigned size, offset, unused;

		if (features >> feature & 1 &&
		    __get_cpuid_count(XSAVE_LEAF, feature, &size, &offset, &unused, &unused))
			end = MAX(end, offset + size);
	}
	return end;
}

/* A signal frame has the same layout as ptrace, between marks that give its size. */
static GByteArray *frame_vectors(GBytes *vectors)
{
	const uint8_t *area = g_bytes_get_data(vectors, NULL);
	GByteArray *framed = g_byte_array_new();
	struct _fpx_sw_bytes marks = { 0 };
	uint32_t end_mark = FP_XSTATE_MAGIC2, size = LEGACY_BYTES;

	if (g_bytes_get_size(vectors) >= XSAVE_MIN_BYTES) {
		uint64_t offered, in_use;

		memcpy(&offered, area + SOFTWARE_BYTES_AT, sizeof(offered));
		memcpy(&in_use, area + FEATURES_IN_USE_AT, sizeof(in_use));
		marks.magic1 = FP_XSTATE_MAGIC1;
		marks.xstate_bv = (offered & ~FEATURE_TILE_DATA) | in_use;
		size = measure_xsave(marks.xstate_bv);
		marks.xstate_size = size = MIN(size, g_bytes_get_size(vectors));
		marks.extended_size = size + sizeof(end_mark);
	}
	g_byte_array_append(framed, area, size);
	memcpy(framed->data + SOFTWARE_BYTES_AT, &marks, sizeof(marks));
	return g_byte_array_append(framed, (const guint8 *)&end_mark, sizeof(end_mark));
}

static ucontext_t describe_return(const KerfThreadState *state, uint64_t signal_mask)
{
	struct kerf_arch_registers registers = kerf_arch_state_get_registers(state);
	/* Flags that make no sense leave the thread's signal stack as it is. */
	ucontext_t context = { .uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE };
	greg_t *saved = context.uc_mcontext.gregs;

	for (unsigned i = 0; i < KERF_ARCH_REGISTER_COUNT; i++)
		memcpy((char *)&context + kerf_arch_context_offset(i), &registers.value[i],
		       sizeof(greg_t));
	saved[REG_EFL] = (greg_t)state->saved.eflags;
	saved[REG_CSGSFS] = (greg_t)(state->saved.cs | state->saved.ss << 48);
	if (kerf_arch_state_is_blocked(state)) {
		saved[REG_RAX] = (greg_t)state->saved.orig_rax;
		saved[REG_RIP] -= SYSCALL_SIZE;
	}
	memcpy(&context.uc_sigmask, &signal_mask, sizeof(signal_mask));
	return context;
}

GBytes *kerf_arch_call_prepare(const KerfArchCall *call, KerfThreadState *state, GBytes *vectors)
{
	/* The kernel's ucontext is shorter than libc's, but it checks for a siginfo after it. */
	const size_t context_size = offsetof(ucontext_t, uc_sigmask) + sizeof(uint64_t);
	g_autoptr(GByteArray) framed = frame_vectors(vectors);
	ucontext_t context = describe_return(state, call->signal_mask);
	struct user_regs_struct *r = &state->saved;
	uint64_t top = r->rsp - RED_ZONE, data = (top - call->data_size) & -sizeof(uint64_t);
	uint64_t area = (data - framed->len) & -XSAVE_ALIGNMENT;
	uint64_t frame = (area - context_size - sizeof(siginfo_t)) & -XSAVE_ALIGNMENT;
	uint8_t *stack = g_malloc0(top - frame);

	context.uc_mcontext.fpregs = (fpregset_t)area;
	memcpy(stack, &context, context_size);
	memcpy(stack + (area - frame), framed->data, framed->len);
	if (call->data)
		memcpy(stack + (data - frame), call->data, call->data_size);

	r->orig_rax = -1; /* or the kernel would restart the system call from the trampoline */
	r->eflags &= ~DIRECTION_FLAG;
	r->rip = call->trampoline;
	r->rsp = r->rbx = frame;
	r->rax = SYS_mmap;
	r->rdi = r->r9 = 0;
	r->rsi = CALL_STACK_BYTES;
	r->rdx = PROT_READ | PROT_WRITE;
	r->r10 = MAP_PRIVATE | MAP_ANONYMOUS;
	r->r8 = -1;
	r->r12 = call->errno_location;
	r->r13 = call->function;
	r->r14 = call->data ? data : call->arguments[0];
	r->r15 = call->arguments[1];
	return g_bytes_new_take(stack, top - frame);
}

bool kerf_arch_call_intercept(const KerfArchCall *call, KerfThreadState *state, int64_t *result)
{
	uint64_t shift = call->trampoline - (uintptr_t)trampoline;

	if (state->saved.rip != shift + (uintptr_t)trampoline_end)
		return false;
	*result = (int64_t)state->saved.rbp;
	state->saved.orig_rax = -1;
	state->saved.rip = shift + (uintptr_t)trampoline_exit;
	return true;
}
