/* Hash tables whose keys are 64-bit numbers, held in the key pointers themselves. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* GLib's direct hash would ignore the upper half. */
static inline guint kerf_hash_number(gconstpointer key)
{
	return (guint)((uintptr_t)key * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static inline GHashTable *kerf_hash_table_new(GDestroyNotify free_value)
{
	return g_hash_table_new_full(kerf_hash_number, NULL, NULL, free_value);
}

static inline gpointer kerf_hash_pair(uint32_t first, uint32_t second)
{
	return GSIZE_TO_POINTER((uint64_t)first << 32 | second);
}
