/* The class model as TSDL, CTF 1.8's metadata language. */
#pragma once

#include <stdio.h>

#include "ctf/model.h"

/* The caller checks @out for errors. */
void kerf_ctf_write_tsdl(FILE *out, const kerf_ctf_trace *trace);
