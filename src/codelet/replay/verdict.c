#include "codelet/replay/verdict.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "arch/debug.h"
#include "base/error.h"
#include "base/units.h"

#define PAGE KERF_ARCH_PAGE_SIZE

static char *name_missing_feature(const KerfCodelet *codelet, uint64_t pc)
{
	uint8_t code[2 * PAGE] = { 0 };

	for (uint64_t i = 0; i < 2; i++) {
		const uint8_t *page = kerf_pages_find(&codelet->pages, (pc / PAGE + i) * PAGE);

		if (page)
			memcpy(code + i * PAGE, page, PAGE);
	}
	return kerf_arch_name_feature((KerfCode){ code + pc % PAGE, pc, PAGE });
}

static char *explain_signal(const KerfCodelet *codelet, const struct kerf_wire_failure *failure,
			    const char *address)
{
	g_autofree char *code = kerf_codelet_describe_address(codelet, failure->pc);
	g_autofree char *feature =
		failure->number == SIGILL ? name_missing_feature(codelet, failure->pc) : NULL;

	if (feature)
		return g_strdup_printf("this CPU lacks %s, which it uses at %s", feature, code);
	if (failure->number == SIGSEGV || failure->number == SIGBUS)
		return g_strdup_printf("it crashed at %s, on the memory at %s", code, address);
	return g_strdup_printf("it crashed at %s: %s", code, g_strsignal((int)failure->number));
}

static char *explain(const KerfCodelet *codelet, const struct kerf_wire_failure *failure)
{
	g_autofree char *address = kerf_codelet_describe_address(codelet, failure->address);
	g_autofree char *call = kerf_arch_name_call(failure->number);

	switch (failure->trouble) {
	case KERF_TROUBLE_MAPPING:
		return g_strdup_printf("its memory at %s cannot be mapped here: %s", address,
				       g_strerror((int)failure->number));
	case KERF_TROUBLE_SIGNAL:
		return explain_signal(codelet, failure, address);
	case KERF_TROUBLE_ABSENT:
		return g_strdup_printf("it uses the page at %s, which was not saved", address);
	case KERF_TROUBLE_TOO_LARGE:
		return g_strdup_printf("it uses more than %s of memory",
				       kerf_format_bytes(KERF_CODELET_MAX_PAGES * PAGE).text);
	case KERF_TROUBLE_STRAY_WRITE:
		return g_strdup_printf(
			"it changes the page at %s, which it left alone in the program", address);
	case KERF_TROUBLE_OTHER_REGISTERS:
		return g_strdup(KERF_DIFFERS "in its return registers");
	case KERF_TROUBLE_OTHER_PAGE:
		return g_strdup_printf(KERF_OTHER_PAGE_REASON "%s", address);
	case KERF_TROUBLE_OWN_ADDRESS:
		return g_strdup(KERF_OWN_ADDRESS_REASON);
	case KERF_TROUBLE_OTHER_CALL:
		return g_strdup_printf(
			"it makes the system call %s, and not as it did in the program", call);
	case KERF_TROUBLE_OTHER_OUTPUT:
		return g_strdup_printf(
			"it gives the system call %s other data than it did in the program", call);
	case KERF_TROUBLE_MISSED_CALL:
		return g_strdup_printf(
			"it returns without the system call %s, which it made in the program",
			call);
	default:
		return g_strdup("it wrote over the replayer's memory");
	}
}

static bool is_sound(const struct kerf_wire_job *wire)
{
	return wire->is_learning ? wire->result.learned <= wire->trace.count
				 : wire->result.repetitions &&
					   wire->result.repetitions <= wire->repetitions.count &&
					   wire->result.ended.cycles > wire->result.began.cycles;
}

bool kerf_verdict_judge_replay(const KerfJob *job, int status, char **reason, GError **error)
{
	const struct kerf_wire_job *wire = job->wire;
	const struct kerf_wire_failure *failure = &wire->result.failure;

	if (failure->trouble == KERF_TROUBLE_CONFINING)
		return kerf_fail(
			error,
			"cannot keep a replay's system calls from the system" KERF_CAUSE
			"seccomp filters (%s) and syscall user dispatch are both refused" KERF_FIX
			"allow the seccomp system call in this container",
			g_strerror((int)failure->number));
	if (failure->trouble == KERF_TROUBLE_COUNTING)
		return kerf_fail(error,
				 "cannot count in the replayer: %s" KERF_FIX
				 "replay without --counters",
				 g_strerror((int)failure->number));
	if (failure->trouble == KERF_TROUBLE_THREADS)
		return kerf_fail(error,
				 "cannot start the threads of a replay: %s" KERF_FIX
				 "give fewer --threads, or raise ulimit -u",
				 g_strerror((int)failure->number));
	if (WIFSIGNALED(status))
		*reason = g_strdup_printf("the replayer was ended: %s",
					  g_strsignal(WTERMSIG(status)));
	else if (!failure->trouble && !wire->result.began.ns)
		return kerf_fail(error,
				 "the replayer cannot take its job" KERF_CAUSE
				 "it is of another Kerf build, or has too little memory" KERF_FIX
				 "reinstall Kerf, or raise ulimit -v");
	else if (failure->trouble || !wire->result.is_finished || !is_sound(wire))
		*reason = explain(job->codelet, failure);
	return true;
}
