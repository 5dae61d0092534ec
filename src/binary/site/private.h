/* A parsed site. Exactly one of @pattern, @probe, @file and @address_module is set. */
#pragma once

#include "binary/dwarf/argument.h"
#include "binary/names/pattern.h"
#include "binary/private.h"
#include "binary/site.h"

struct KerfSite {
	char *text;
	char *module; /* a glob, or NULL for any */

	KerfPattern *pattern;
	KerfPattern *lowered; /* the same in lower case, for Fortran */

	char *probe; /* a glob */

	char *file;
	unsigned line;

	char *address_module;
	uint64_t address;

	KerfArgumentRequest argument; /* its number is 0 if there is none */
};

/* Whether @site may name code in @binary. */
bool kerf_site_covers_module(const KerfSite *site, const KerfBinary *binary, const char *loaded_as);

/* Appends the functions that hold the site's line. Returns whether @binary knows its file. */
bool kerf_site_match_line(const KerfSite *site, KerfBinary *binary, GPtrArray *functions);
