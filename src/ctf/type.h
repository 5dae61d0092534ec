/* Checks on types, shared by the code that builds types and classes. */
#pragma once

#include "ctf/model.h"

/* Whether @type exists and was made from @trace. */
bool kerf_ctf_check_type(const kerf_ctf_trace *trace, const kerf_ctf_type *type);

/* Whether @clock exists and was made from @trace. */
bool kerf_ctf_check_clock(const kerf_ctf_trace *trace, const kerf_ctf_clock *clock);

/*
 * Whether @type can be a header, context or payload: a struct in which every sequence finds its
 * length and every variant its tag. @what names the scope in errors.
 */
bool kerf_ctf_check_scope(const kerf_ctf_trace *trace, const char *what, const kerf_ctf_type *type);
