#include "base/error.h"

#include <errno.h>

G_DEFINE_QUARK(kerf_error, kerf_error)

char *kerf_error_get_cause(const char *message)
{
	const char *label = strstr(message, KERF_CAUSE);
	const char *cause = label ? label + strlen(KERF_CAUSE) : message;

	return g_strndup(cause, strcspn(cause, "\n"));
}

char *kerf_error_mend_fix(const char *message)
{
	static const struct {
		int code;
		const char *sign, *fix;
	} shortages[] = {
		{ EMFILE, "ulimit", "raise ulimit -n" },
		{ EFBIG, "ulimit", "raise ulimit -f, or write to another kind of disk" },
		{ ENOSPC, "space,", "free some space, or write to another disk" },
	};
	const char *fix = strstr(message, KERF_FIX);
	g_autofree char *facts = fix ? g_strndup(message, fix - message) : g_strdup(message);

	for (size_t i = 0; i < G_N_ELEMENTS(shortages) && !strstr(facts, KERF_QUOTE); i++)
		if (g_str_has_suffix(facts, g_strerror(shortages[i].code)) &&
		    !(fix && strstr(fix, shortages[i].sign)))
			return g_strconcat(facts, KERF_FIX, shortages[i].fix, NULL);
	return g_strdup(message);
}

char *kerf_error_get_fix(const char *message)
{
	const char *label = strstr(message, KERF_FIX);
	const char *fix = label ? label + strlen(KERF_FIX) : NULL;

	return fix ? g_strndup(fix, strcspn(fix, "\n")) : NULL;
}
