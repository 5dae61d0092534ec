#include "analysis/causal/target_name.h"

#include "binary/site.h"

char *kerf_target_name_split(const char *name, unsigned *line)
{
	const char *colon = strrchr(name, ':');
	guint64 number;

	/* A leading zero would not survive being joined again. */
	if (!colon || (colon[1] == '0' && colon[2]) ||
	    !g_ascii_string_to_unsigned(colon + 1, 10, 0, G_MAXINT, &number, NULL))
		return NULL;
	*line = number;
	return g_strndup(name, colon - name);
}

static bool matches_path_tail(const char *glob, const char *name)
{
	while (!g_pattern_match_simple(glob, name)) {
		name = strchr(name, '/');
		if (!name++)
			return false;
	}
	return true;
}

/* Omnitrace's names have them, and sites do not. */
static char *strip_parameters(const char *name)
{
	const char *close = strrchr(name, ')');
	int depth = 0;

	for (const char *at = close; close && !strchr(close, ':') && at > name; at--) {
		depth += (*at == ')') - (*at == '(');
		if (!depth)
			return g_strndup(name, at - name);
	}
	return g_strdup(name);
}

static bool matches_function(const KerfSite *site, const char *name)
{
	g_autofree char *bare = strip_parameters(name);

	/* Targets carry no module, so 'libz.so:*' or 'main.c:*' would match every function. */
	if (kerf_site_names_module(site) && kerf_site_is_glob(site) &&
	    !g_str_has_prefix(kerf_site_get_text(site), "*:"))
		return false;
	return kerf_site_matches_name(site, name, NULL) || kerf_site_matches_name(site, bare, NULL);
}

bool kerf_target_name_matches(const char *wanted, const char *name)
{
	unsigned line = 0;
	g_autofree char *file = kerf_target_name_split(name, &line);
	g_autoptr(KerfSite) site = kerf_site_parse(wanted, NULL);

	if (g_str_equal(wanted, name))
		return true;
	if (file)
		return matches_path_tail(wanted, name) ||
		       (site && kerf_site_matches_line(site, file, line));
	return site && matches_function(site, name);
}
