#include "exchange/identifier.h"

GHashTable *kerf_identifier_set_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

const char *kerf_identifier_take(GHashTable *taken, const char *name)
{
	g_autofree char *valid = g_utf8_make_valid(*name ? name : "unnamed", -1);
	g_autofree char *stem = g_strcanon(g_str_to_ascii(valid, "C"),
					   G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
	char *identifier = g_strdup(*stem ? stem : "_");

	for (unsigned number = 2; g_hash_table_contains(taken, identifier); number++) {
		g_free(identifier);
		identifier = g_strdup_printf("%s_%u", stem, number);
	}
	g_hash_table_add(taken, identifier);
	return identifier;
}
