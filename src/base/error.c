#include "base/error.h"

G_DEFINE_QUARK(kerf_error, kerf_error)

char *kerf_error_get_cause(const char *message)
{
	const char *label = strstr(message, KERF_CAUSE);
	const char *cause = label ? label + strlen(KERF_CAUSE) : message;

	return g_strndup(cause, strcspn(cause, "\n"));
}
