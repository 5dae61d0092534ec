#include "ctf/error.h"

#include <errno.h>
#include <kerf/ctf.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static __thread struct kerf_ctf_failure latest;

const char *kerf_ctf_error(void)
{
	return latest.message;
}

bool kerf_ctf_fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(latest.message, sizeof(latest.message), format, args);
	va_end(args);
	errno = latest.number = EINVAL;
	return false;
}

bool kerf_ctf_fail_system(const char *format, ...)
{
	va_list args;

	latest.number = errno;
	va_start(args, format);
	vsnprintf(latest.message, sizeof(latest.message), format, args);
	va_end(args);

	size_t length = strlen(latest.message);

	errno = latest.number;
	snprintf(latest.message + length, sizeof(latest.message) - length, ": %m");
	errno = latest.number;
	return false;
}

bool kerf_ctf_fail_memory(void)
{
	kerf_ctf_fail("out of memory");
	errno = latest.number = ENOMEM;
	return false;
}

void kerf_ctf_save_failure(struct kerf_ctf_failure *failure)
{
	*failure = latest;
}

void kerf_ctf_restore_failure(const struct kerf_ctf_failure *failure)
{
	latest = *failure;
	errno = latest.number;
}

bool kerf_ctf_exists(const void *object)
{
	if (object)
		return true;
	if (!latest.message[0])
		return kerf_ctf_fail("a trace, class, type or stream is NULL");
	errno = latest.number;
	return false;
}
