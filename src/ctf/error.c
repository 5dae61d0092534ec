#include "ctf/error.h"

#include <kerf/ctf.h>
#include <stdarg.h>
#include <stdio.h>

static __thread char message[1024];

const char *kerf_ctf_error(void)
{
	return message;
}

bool kerf_ctf_fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	return false;
}

bool kerf_ctf_exists(const void *object)
{
	if (!object && !message[0])
		kerf_ctf_fail("a trace, class or type is NULL");
	return object;
}
