#include "target/space.h"

KerfSpaces *kerf_spaces_new(void)
{
	return g_ptr_array_new_with_free_func(g_free);
}

const KerfSpace *kerf_spaces_extend(KerfSpaces *spaces, const KerfSpace *space, KerfMapping mapping)
{
	KerfSpace *extended = g_new(KerfSpace, 1);

	g_ptr_array_add(spaces, extended);
	*extended = (KerfSpace){ mapping, space, space ? space->oldest : extended, spaces->len };
	return extended;
}

const KerfSpace *kerf_spaces_get(const KerfSpaces *spaces, uint32_t id)
{
	return id && id <= spaces->len ? spaces->pdata[id - 1] : NULL;
}

const KerfMapping *kerf_space_find(const KerfSpace *space, uint64_t address)
{
	for (; space; space = space->older)
		if (address >= space->mapping.start && address < space->mapping.end)
			return &space->mapping;
	return NULL;
}
