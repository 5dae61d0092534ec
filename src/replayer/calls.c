/* The call's system calls. None reaches the kernel: each is trapped, and answered from the log. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "replayer/replayer.h"

#define CALIBRATIONS 32

static const uint8_t *next, *log_end;
static uint64_t served_cycles, trap_cycles;
static bool is_calibrating;
static long refusal; /* of seccomp */

static long confine_with_seccomp(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, instruction_pointer) + 4),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, KERF_REPLAYER_START >> 32, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
	};
	struct sock_fprog filter = { sizeof(steps) / sizeof(*steps), steps };

	kerf_syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1);
	/* Without the flag, older kernels slow speculation down. */
	return kerf_syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
			    &filter);
}

/* What a trap costs outside its handler. */
static void calibrate(void)
{
	uint64_t taken[CALIBRATIONS];

	kerf_memory_map(KERF_STUB_PLACE, PAGE, PROT_READ | PROT_WRITE);
	kerf_arch_encode_call_stub((uint8_t *)KERF_STUB_PLACE, SYS_getpid);
	kerf_require(kerf_syscall(SYS_mprotect, KERF_STUB_PLACE, PAGE, PROT_READ | PROT_EXEC), 0);
	is_calibrating = true;
	for (unsigned i = 0; i < CALIBRATIONS; i++) {
		uint64_t start = kerf_arch_cycles(), cycles;
		unsigned at = i;

		((void (*)(void))KERF_STUB_PLACE)();
		cycles = kerf_arch_cycles() - start;
		for (; at && taken[at - 1] > cycles; at--)
			taken[at] = taken[at - 1];
		taken[at] = cycles;
	}
	is_calibrating = false;
	trap_cycles = taken[CALIBRATIONS / 2];
}

/* A filter passes to new threads, and user dispatch does not. */
void kerf_calls_confine_thread(void)
{
	if (refusal && kerf_syscall(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON,
				    KERF_REPLAYER_START, KERF_STUB_PLACE - KERF_REPLAYER_START))
		kerf_give_up(KERF_TROUBLE_CONFINING, -refusal, 0);
}

void kerf_calls_confine(void)
{
	refusal = confine_with_seccomp();
	kerf_calls_confine_thread();
	if (kerf_job->log.count && !kerf_job->is_learning)
		calibrate();
}

void kerf_calls_begin(void)
{
	next = KERF_ITEMS(log);
	log_end = next + kerf_job->log.count;
	served_cycles = 0;
}

uint64_t kerf_calls_end(void)
{
	if (next < log_end)
		kerf_give_up(KERF_TROUBLE_MISSED_CALL,
			     ((const struct kerf_wire_logged_call *)next)->number, 0);
	return served_cycles;
}

static void prepare_learning(const struct kerf_wire_logged_call *call)
{
	bool is_resize = call->action == KERF_ACTION_RESIZE;

	if (call->action == KERF_ACTION_ADVISE)
		return;
	kerf_learn_settle((struct kerf_wire_range){ call->address, call->address + call->size },
			  is_resize || call->action == KERF_ACTION_PROTECT);
	if (is_resize)
		kerf_learn_settle(
			(struct kerf_wire_range){ call->result, call->result + call->detail },
			false);
}

static long act(const struct kerf_wire_logged_call *call)
{
	switch (call->action) {
	case KERF_ACTION_MAP:
		kerf_memory_map(call->address, call->size,
				call->span_count ? PROT_READ | PROT_WRITE : (int)call->detail);
		return 0;
	case KERF_ACTION_UNMAP:
		return kerf_syscall(SYS_munmap, call->address, call->size);
	case KERF_ACTION_PROTECT:
		return kerf_syscall(SYS_mprotect, call->address, call->size, call->detail);
	case KERF_ACTION_DISCARD:
		return kerf_syscall(SYS_madvise, call->address, call->size, MADV_DONTNEED);
	case KERF_ACTION_ADVISE:
		kerf_syscall(SYS_madvise, call->address, call->size, call->detail);
		return 0;
	default:
		return kerf_syscall(
			SYS_mremap, call->address, call->size, call->detail,
			(uint64_t)call->result == call->address ? 0 : MREMAP_MAYMOVE | MREMAP_FIXED,
			call->result);
	}
}

static void transfer_spans(const struct kerf_wire_logged_call *call, const ucontext_t *context)
{
	for (uint64_t i = 0; i < call->span_count; i++) {
		const struct kerf_wire_span *span = (const void *)next;
		uint64_t address = span->argument == KERF_SPAN_ABSOLUTE
					   ? span->address
					   : kerf_arch_signal_get_argument(context, span->argument);

		if (!span->is_input)
			memcpy((void *)address, span + 1, span->size);
		else if (!kerf_is_same((const void *)address, span + 1, span->size))
			kerf_give_up(KERF_TROUBLE_OTHER_OUTPUT, call->number, address);
		next += kerf_wire_span_length(span);
	}
	if (call->action == KERF_ACTION_MAP && call->span_count)
		kerf_require(kerf_syscall(SYS_mprotect, call->address, call->size, call->detail),
			     call->address);
}

static bool is_next(uint32_t number, const ucontext_t *context)
{
	const struct kerf_wire_logged_call *call = (const void *)next;

	if (next == log_end || call->number != number)
		return false;
	for (unsigned i = 0; i < 6; i++)
		if (call->compared >> i & 1 &&
		    call->arguments[i] != kerf_arch_signal_get_argument(context, i))
			return false;
	return true;
}

/* What a memory call takes counts as the call's time. The rest does not. */
void kerf_calls_serve(uint32_t number, ucontext_t *context)
{
	const struct kerf_wire_logged_call *call = (const void *)next;
	uint64_t start = kerf_arch_cycles();

	if (is_calibrating)
		return;
	if (!is_next(number, context))
		kerf_give_up(KERF_TROUBLE_OTHER_CALL, number, 0);
	next += sizeof(*call);
	if (call->action) {
		if (kerf_job->is_learning)
			prepare_learning(call);
		kerf_require(act(call), call->address);
		start = kerf_arch_cycles();
	}
	transfer_spans(call, context);
	kerf_arch_signal_set_result(context, call->result);
	kerf_job->result.beats++;
	served_cycles += kerf_arch_cycles() - start + trap_cycles;
}
