/* Checks on types, shared by the code that builds types and classes. */
#pragma once

#include "ctf/model.h"

/* Whether @type exists and was made from @trace. */
bool kerf_ctf_check_type(const kerf_ctf_trace *trace, const kerf_ctf_type *type);

/* Whether @clock exists and was made from @trace. */
bool kerf_ctf_check_clock(const kerf_ctf_trace *trace, const kerf_ctf_clock *clock);

/* Whether @type can be a header, context or payload. @what names which, in errors. */
bool kerf_ctf_check_scope(const kerf_ctf_trace *trace, const char *what, const kerf_ctf_type *type);

/* Whether a struct's field @index, if it is a sequence or variant, finds its length or tag. */
bool kerf_ctf_check_reference(const struct kerf_ctf_field *fields, size_t index);

/* Sets the links of a struct whose references have been checked. */
bool kerf_ctf_link_fields(kerf_ctf_trace *trace, kerf_ctf_type *type);

/* The latest time on @clock that readers can represent. */
uint64_t kerf_ctf_clock_get_limit(const kerf_ctf_clock *clock);

/* Whether @time is no later than that. */
bool kerf_ctf_check_time(const kerf_ctf_clock *clock, uint64_t time);

/* Whether @type can stand outside a struct, where there is no length or tag to find. */
bool kerf_ctf_check_self_contained(const kerf_ctf_type *type);
