#include "target/attach/patches.h"

#define MAX_RUN_BYTES (UINT64_C(64) << 10)

static bool move(const KerfImage *image, KerfTracee *tracee, const KerfCodeFrame *frame,
		 uint64_t pc)
{
	if (frame->saved_at)
		return kerf_remote_write(image->remote, frame->saved_at, &pc, sizeof(pc));
	kerf_arch_state_set_pc(&tracee->state, pc);
	return kerf_arch_state_write((pid_t)tracee->tid, &tracee->state);
}

/* The last that starts before @address, or NULL. */
static const struct kerf_wire_patch *find_patch(const struct kerf_wire_plan *plan, uint64_t address)
{
	const struct kerf_wire_patch *patches = kerf_wire_patches(plan);
	uint32_t low = 0, high = plan->patch_count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (patches[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &patches[low - 1] : NULL;
}

/*
 * Where @pc must go on: itself if no patch concerns it, and 0 if no stub has its instruction. The
 * end of displaced code moves too, since a system call that restarts steps back from there.
 */
static uint64_t find_copy(const KerfHooked *hooked, uint64_t pc)
{
	const struct kerf_wire_plan *plan = hooked->plan;
	uint64_t address = pc - hooked->bias;
	const struct kerf_wire_patch *patch = find_patch(plan, address);
	const struct kerf_wire_origin *origin, *end = kerf_wire_origins(plan) + plan->origin_count;
	uint32_t stub_end;

	if (!patch)
		return pc;
	stub_end = patch + 1 < kerf_wire_patches(plan) + plan->patch_count ? patch[1].stub
									   : plan->stubs_size;
	for (origin = kerf_wire_find_origin(plan, patch->stub);
	     origin < end && origin->stub < stub_end; origin++)
		if (origin->address == address && !origin->pushed)
			return hooked->stubs + origin->stub;
	return address - patch->address < KERF_PATCH_SIZE ? 0 : pc;
}

/* No return address lies inside a patch: such a function is not hooked. */
bool kerf_patches_make_way(const KerfImage *image, KerfTracee *tracee)
{
	g_autoptr(GArray) frames = kerf_image_walk(image, &tracee->state);

	for (guint i = 0; i < frames->len; i++) {
		const KerfCodeFrame *frame = &g_array_index(frames, KerfCodeFrame, i);

		for (guint j = 0; frame->is_interrupted && j < image->hooked->len; j++) {
			uint64_t copy =
				find_copy(&g_array_index(image->hooked, KerfHooked, j), frame->pc);

			if (!copy || (copy != frame->pc && !move(image, tracee, frame, copy)))
				return false;
		}
	}
	return true;
}

static bool leave_stub(const KerfImage *image, KerfTracee *tracee, const KerfCodeFrame *frame)
{
	uint64_t offset = frame->pc - frame->stubs->stubs;
	const struct kerf_wire_origin *origin = kerf_wire_find_origin(frame->stubs->plan, offset);

	return frame->is_interrupted && origin->stub == offset && !origin->pushed &&
	       move(image, tracee, frame, frame->stubs->bias + origin->address);
}

/* Past a module's code lies only the trampoline, with a call that a killed Kerf began. */
static bool is_kerfs(const KerfCodeFrame *frame)
{
	const KerfModule *module = frame->mapping ? frame->mapping->module : NULL;

	return module &&
	       (module->is_runtime ||
		frame->pc - frame->mapping->bias > kerf_binary_get_info(module->binary)->code_end);
}

bool kerf_patches_bring_back(const KerfImage *image, KerfTracee *tracee)
{
	g_autoptr(GArray) frames = kerf_image_walk(image, &tracee->state);

	for (guint i = 0; i < frames->len; i++) {
		const KerfCodeFrame *frame = &g_array_index(frames, KerfCodeFrame, i);

		if (frame->stubs ? !leave_stub(image, tracee, frame) : is_kerfs(frame))
			return false;
	}
	return true;
}

/* Rewrites neighbouring patches with one read and one write. Counts those that were not as due. */
static bool rewrite_run(const KerfImage *image, const KerfHooked *hooked,
			const struct kerf_wire_patch *first, const struct kerf_wire_patch *end,
			bool applies, unsigned *skipped)
{
	uint64_t start = hooked->bias + first->address;
	size_t size = end[-1].address + KERF_PATCH_SIZE - first->address;
	g_autofree uint8_t *code = g_malloc(size);
	bool is_readable = kerf_remote_read(image->remote, start, code, size), has_changed = false;

	for (const struct kerf_wire_patch *patch = first; patch < end; patch++) {
		uint8_t *place = code + (patch->address - first->address), jump[KERF_PATCH_SIZE];

		kerf_arch_encode_jump(jump, hooked->bias + patch->address,
				      hooked->stubs + patch->stub);
		if (!is_readable || memcmp(place, applies ? patch->original : jump, sizeof(jump))) {
			++*skipped;
			continue;
		}
		memcpy(place, applies ? jump : patch->original, sizeof(jump));
		has_changed = true;
	}
	return !has_changed || kerf_remote_write(image->remote, start, code, size);
}

static bool rewrite(const KerfImage *image, bool applies, unsigned *skipped)
{
	for (guint i = 0; i < image->hooked->len; i++) {
		const KerfHooked *hooked = &g_array_index(image->hooked, KerfHooked, i);
		const struct kerf_wire_patch *first = kerf_wire_patches(hooked->plan), *next;
		const struct kerf_wire_patch *end = first + hooked->plan->patch_count;

		for (; first < end; first = next) {
			for (next = first + 1;
			     next < end && next->address - next[-1].address < KERF_ARCH_PAGE_SIZE &&
			     next->address > next[-1].address &&
			     next->address - first->address < MAX_RUN_BYTES;)
				next++;
			if (!rewrite_run(image, hooked, first, next, applies, skipped))
				return false;
		}
	}
	return true;
}

bool kerf_patches_apply(const KerfImage *image, unsigned *skipped)
{
	*skipped = 0;
	return rewrite(image, true, skipped);
}

bool kerf_patches_revert(const KerfImage *image)
{
	unsigned unpatched = 0;

	return rewrite(image, false, &unpatched);
}
