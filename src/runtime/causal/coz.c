/* What programs that were built with coz.h look up by name. */
#include "runtime/causal/delays.h"
#include "runtime/causal/samples.h"
#include "runtime/system.h"

#pragma GCC visibility push(default)
void *_coz_get_counter(int type, const char *name);
void _coz_add_delays(void);
void _coz_pre_block(void);
void _coz_post_block(int was_woken);
#pragma GCC visibility pop

/* NULL tells the header that no profiler is there. */
void *_coz_get_counter(int type, const char *name)
{
	struct kerf_wire_mailbox *mailbox;
	struct kerf_wire_coz_point *point;
	struct kerf_wire_reply reply;

	if (!kerf_rt_session || !kerf_rt_is_causal() || !name)
		return NULL;
	mailbox = kerf_rt_begin_request(KERF_REQUEST_POINT);
	if (!mailbox)
		return NULL;
	mailbox->request.address = type;
	kerf_rt_append(mailbox->request.path, sizeof(mailbox->request.path), name);
	if (!kerf_rt_ask(mailbox, &reply) || !reply.is_allowed)
		return NULL;
	point = &kerf_rt_experiment()->coz_points[reply.start % KERF_MAX_POINTS];
	return type == KERF_COZ_BEGIN ? point->arrivals : point->departures;
}

void _coz_add_delays(void)
{
	if (kerf_rt_causal_get())
		kerf_rt_causal_settle(kerf_rt_thread_get());
}

void _coz_pre_block(void)
{
	_coz_add_delays();
}

void _coz_post_block(int was_woken)
{
	if (was_woken && kerf_rt_causal_get())
		kerf_rt_forgive(kerf_rt_causal_get());
}
