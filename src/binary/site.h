/* Sites: the one way in which every flag names code. docs/sites.md lists the forms. */
#pragma once

#include "binary/probes.h"
#include "binary/source.h"

typedef struct KerfSite KerfSite;

KerfSite *kerf_site_parse(const char *text, GError **error);
void kerf_site_free(KerfSite *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfSite, kerf_site_free)

const char *kerf_site_get_text(const KerfSite *site);
bool kerf_site_names_module(const KerfSite *site);
bool kerf_site_names_line(const KerfSite *site);
bool kerf_site_names_probe(const KerfSite *site);
/* "probe" or "function". */
const char *kerf_site_describe_kind(const KerfSite *site);
bool kerf_site_has_argument(const KerfSite *site);
/* Whether it has wildcards. An exact name such as operator* still wins where one exists. */
bool kerf_site_is_glob(const KerfSite *site);

/*
 * The functions of @binary that @site names, as const KerfFunction *, by address: all overloads,
 * clones and aliases, but no .cold fragments or PLT stubs. @loaded_as is the path by which the
 * program loaded the module, or NULL; it counts as one of the module's names.
 */
GPtrArray *kerf_site_match(const KerfSite *site, KerfBinary *binary, const char *loaded_as);

bool kerf_site_matches_probe(const KerfSite *site, const KerfProbe *probe);

/* Whether @site names a function that Kerf printed as @name, in @module (which may be NULL). */
bool kerf_site_matches_name(const KerfSite *site, const char *name, const char *module);

/* Whether @site is FILE:LINE and names this line. @file may be NULL. */
bool kerf_site_matches_line(const KerfSite *site, const char *file, unsigned line);

/* Where @function keeps the argument that @site asks for. Fails if DWARF shows that it has none. */
bool kerf_site_find_argument(const KerfSite *site, KerfBinary *binary, const KerfFunction *function,
			     KerfArgument *argument, GError **error);

/*
 * A one-line hint for a site that matched nothing in @binaries: near names, or that the function
 * exists only inlined (and in which callers), or that symbols are missing. NULL if there is none.
 */
char *kerf_site_explain_miss(const KerfSite *site, KerfBinary *const *binaries, size_t count);
