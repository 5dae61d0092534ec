#include "ctf/stream/plan.h"

#include "ctf/memory.h"

/* Arrays are unrolled, so this bounds a plan's memory and the time to make it. */
#define MAX_STEPS 256

struct draft {
	struct kerf_ctf_step steps[MAX_STEPS];
	size_t count;
};

static bool add_leaf(struct draft *draft, const kerf_ctf_type *type)
{
	if (type->bits % 8 || draft->count == MAX_STEPS)
		return false;

	struct kerf_ctf_step *step = &draft->steps[draft->count++];

	*step = (struct kerf_ctf_step){ .kind = type->kind,
					.size = type->bits / 8 ?: 1,
					.big_endian = kerf_ctf_is_big_endian(type) };
	if (type->kind == KERF_CTF_TYPE_INTEGER)
		step->range = kerf_ctf_range_of(type);
	return true;
}

static bool add_steps(struct draft *draft, const kerf_ctf_type *type)
{
	if (!type)
		return true;
	if (type->start_align > 8 || type->reference)
		return false;
	if (type->kind == KERF_CTF_TYPE_ENUM)
		return add_leaf(draft, type->element);
	if (type->kind != KERF_CTF_TYPE_STRUCT && type->kind != KERF_CTF_TYPE_ARRAY)
		return add_leaf(draft, type);
	for (size_t i = 0; i < type->count; i++) {
		size_t before = draft->count;

		if (!add_steps(draft, type->element ?: type->fields[i].type))
			return false;
		if (type->element && draft->count == before)
			break;
	}
	return true;
}

bool kerf_ctf_make_plan(kerf_ctf_event_class *event_class)
{
	const kerf_ctf_stream_class *stream_class = event_class->stream_class;
	struct draft draft;

	draft.count = 0;
	if (stream_class->is_custom || !add_steps(&draft, stream_class->event_context) ||
	    !add_steps(&draft, event_class->context) || !add_steps(&draft, event_class->payload))
		return true;

	struct kerf_ctf_plan *plan = kerf_ctf_allocate(
		stream_class->trace, sizeof(*plan) + draft.count * sizeof(*plan->steps));

	if (!plan)
		return false;
	plan->count = draft.count;
	plan->integers_only = true;
	for (size_t i = 0; i < stream_class->event_header->count; i++)
		plan->size += stream_class->event_header->fields[i].type->bits / 8;
	for (size_t i = 0; i < draft.count; i++) {
		plan->steps[i] = draft.steps[i];
		plan->size += draft.steps[i].size;
		plan->integers_only &= draft.steps[i].kind == KERF_CTF_TYPE_INTEGER;
	}
	event_class->plan = plan;
	return true;
}

uint8_t *kerf_ctf_run_plan(const struct kerf_ctf_plan *plan, uint8_t *at,
			   const struct kerf_ctf_value *values, size_t spare)
{
	for (size_t i = 0; i < plan->count; i++) {
		const struct kerf_ctf_step *step = &plan->steps[i];
		const struct kerf_ctf_value *value = &values[i];
		uint64_t bits = value->u;

		if (step->kind == KERF_CTF_TYPE_STRING) {
			if (value->kind != KERF_CTF_STRING || !value->s)
				return NULL;

			size_t length = strlen(value->s);

			if (length > spare)
				return NULL;
			spare -= length;
			at = mempcpy(at, value->s, length + 1);
			continue;
		}
		if (step->kind == KERF_CTF_TYPE_INTEGER) {
			if (!kerf_ctf_in_range(step->range, value))
				return NULL;
		} else if (value->kind != KERF_CTF_FLOAT ||
			   (step->size == sizeof(float) && !kerf_ctf_narrow(value->f, &bits))) {
			return NULL;
		}
		kerf_ctf_store(at, bits, step->size, step->big_endian);
		at += step->size;
	}
	return at;
}
