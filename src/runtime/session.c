#include "runtime/session.h"

#include <linux/futex.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <time.h>

#include "runtime/attach.h"
#include "runtime/locking.h"
#include "runtime/system.h"
#include "runtime/thread.h"

struct kerf_wire_session *kerf_rt_session;
_Atomic uint32_t kerf_rt_space;

/* NULL where the cycle counter is the clock. Kernel code, so it uses no vector registers. */
static int (*vdso_clock_gettime)(clockid_t, struct timespec *);

static uint64_t parse_number(const char **text)
{
	uint64_t value = 0;

	while (**text >= '0' && **text <= '9')
		value = value * 10 + (*(*text)++ - '0');
	if (**text)
		++*text;
	return value;
}

bool kerf_rt_session_join(const char *address)
{
	uint64_t segment = parse_number(&address);

	return !kerf_rt_session_join_by_number(segment, parse_number(&address));
}

long kerf_rt_session_join_by_number(uint64_t segment, uint64_t token)
{
	int future = kerf_rt_control.is_attached ? kerf_rt_postpone_locking() : 0;
	long mapped = kerf_rt_syscall(SYS_shmat, segment);
	struct kerf_wire_session *session = (void *)mapped;
	struct shmid_ds status;

	status.shm_segsz = 0;
	kerf_rt_syscall(SYS_shmctl, segment, IPC_STAT, &status);
	kerf_rt_resume_locking(future, mapped, status.shm_segsz);
	if (kerf_rt_failed(mapped))
		return mapped;
	if (session->token == token && session->version != KERF_WIRE_VERSION)
		session->foreign_version = KERF_WIRE_VERSION;
	if (session->token != token || session->version != KERF_WIRE_VERSION) {
		kerf_rt_syscall(SYS_shmdt, session);
		return -EPROTO;
	}
	kerf_rt_syscall(SYS_madvise, session, status.shm_segsz, MADV_DONTDUMP);
	vdso_clock_gettime = NULL;
	if (session->settings.vdso_clock)
		vdso_clock_gettime =
			(void *)(getauxval(AT_SYSINFO_EHDR) + session->settings.vdso_clock);
	kerf_rt_space = 0;
	kerf_rt_session = session;
	kerf_rt_control.session = (uintptr_t)session;
	return 0;
}

bool kerf_rt_session_is_open(void)
{
	if (kerf_rt_session->collector.word & FUTEX_OWNER_DIED)
		kerf_rt_session->state = KERF_SESSION_OVER;
	return kerf_rt_session->state != KERF_SESSION_OVER;
}

void kerf_rt_session_wake_collector(void)
{
	kerf_rt_session->doorbell++;
	kerf_rt_futex_wake(&kerf_rt_session->doorbell);
}

uint64_t kerf_rt_now(void)
{
	struct timespec now;

	if (!vdso_clock_gettime)
		return kerf_arch_cycles();
	vdso_clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

struct kerf_wire_mailbox *kerf_rt_begin_request(enum kerf_wire_request_kind kind)
{
	uint32_t pid = kerf_rt_get_pid();

	for (unsigned i = 0; kerf_rt_session_is_open(); i = (i + 1) % KERF_MAILBOX_COUNT) {
		struct kerf_wire_mailbox *mailbox = &kerf_rt_session->mailboxes[i];
		struct kerf_wire_request *request = &mailbox->request;
		uint32_t owner = 0;

		if (!atomic_compare_exchange_strong(&mailbox->pid, &owner, pid)) {
			if (i == KERF_MAILBOX_COUNT - 1)
				kerf_rt_futex_wait(&mailbox->pid, owner);
			continue;
		}
		request->kind = kind;
		request->space = kerf_rt_space;
		request->error = 0;
		request->path[0] = request->loaded_as[0] = '\0';
		return mailbox;
	}
	return NULL;
}

void kerf_rt_set_request_path(struct kerf_wire_request *request, const char *path)
{
	if (*path != '/' && kerf_rt_syscall(SYS_getcwd, request->path, sizeof(request->path)) > 0)
		kerf_rt_append(request->path, sizeof(request->path), "/");
	kerf_rt_append(request->path, sizeof(request->path), path);
}

bool kerf_rt_ask(struct kerf_wire_mailbox *mailbox, struct kerf_wire_reply *reply)
{
	mailbox->state = KERF_MAILBOX_ASKED;
	kerf_rt_session_wake_collector();
	while (mailbox->state == KERF_MAILBOX_ASKED) {
		if (!kerf_rt_session_is_open())
			return false;
		kerf_rt_futex_wait(&mailbox->state, KERF_MAILBOX_ASKED);
	}
	kerf_rt_copy(reply, &mailbox->reply, sizeof(*reply));
	mailbox->state = KERF_MAILBOX_IDLE;
	mailbox->pid = 0;
	return true;
}
