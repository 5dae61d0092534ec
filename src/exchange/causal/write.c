#include "exchange/causal/write.h"

#include "base/error.h"
#include "base/units.h"

bool kerf_causal_write(const KerfProfile *profile, void (*write)(const KerfPool *, FILE *),
		       FILE *out, KerfProfile *result, GError **error)
{
	g_autoptr(KerfPool) pool = kerf_pool_new();
	uint64_t count;

	if (!g_str_equal(profile->kind, KERF_CAUSAL_KIND) &&
	    !kerf_profile_get_table(profile, "experiments"))
		return kerf_fail(error, "it is not a causal profile, and the format holds nothing "
					"else" KERF_FIX "make one with: kerf causal -- PROGRAM");
	if (!kerf_pool_add_profile(pool, profile, error))
		return false;
	count = pool->count - pool->dropped;
	if (!count)
		return kerf_fail(error,
				 "it has no usable experiments" KERF_FIX "profile a longer run");
	write(pool, out);
	kerf_profile_set_headline(result, "exported %s %s", kerf_format_count(count).text,
				  count == 1 ? "experiment" : "experiments");
	kerf_profile_set_summary(result, "experiments", kerf_uint(count));
	kerf_profile_set_summary(result, "dropped_experiments", kerf_uint(pool->dropped));
	if (pool->dropped)
		kerf_profile_add_note(result, "it leaves out the %s that had been dropped",
				      kerf_format_count(pool->dropped).text);
	return true;
}
