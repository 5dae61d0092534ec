/* Where a function finds an argument when it is entered. */
#pragma once

#include "binary/source.h"

/* What a site's @argN:MODIFIERS asks for. */
typedef struct {
	unsigned number; /* from 1, among the integer arguments */
	unsigned bytes;  /* 0 if not given */
	bool is_signed;
	bool follows_pointer;
} KerfArgumentRequest;

bool kerf_argument_find(KerfBinary *binary, const KerfFunction *function,
			const KerfArgumentRequest *request, KerfArgument *argument, GError **error);
