/* What users write by hand: sites, kerf.ini and lists of variants. Nothing in them is run. */
#include "base/plain_text.h"
#include "harness.h"
#include "history/jobs/config.h"
#include "target/plan/scores.h"
#include "tune/variants.h"

#define PATH "input"

static void match(const KerfSite *site, const char *name)
{
	g_autoptr(KerfBinary) binary = kerf_binary_open(FUZZ_SUBJECT, NULL, NULL, NULL);
	g_autoptr(GPtrArray) functions = kerf_site_match(site, binary, "subject");
	size_t count;
	const KerfProbe *probes = kerf_binary_get_probes(binary, &count);

	kerf_site_matches_name(site, name, "libz.so.1");
	kerf_site_matches_line(site, name, 1);
	for (size_t i = 0; i < count; i++)
		kerf_site_matches_probe(site, &probes[i]);
	for (guint i = 0; i < functions->len && kerf_site_has_argument(site); i++)
		kerf_site_find_argument(site, binary, functions->pdata[i], &(KerfArgument){ 0 },
					NULL);
	if (!functions->len)
		g_free(kerf_site_explain_miss(site, (KerfBinary *[]){ binary }, 1));
}

/* A site, and on the next line a name to match it with. */
static void read_site(const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", 2);
	const char *transactions[] = { *lines ?: "", NULL };
	g_autoptr(GError) error = NULL;
	g_autoptr(KerfSite) site = kerf_site_parse(*transactions, &error);
	g_autoptr(GArray) scores = NULL;

	if (fuzz_check(site, &error))
		match(site, *lines && lines[1] ? lines[1] : "");
	scores = kerf_scores_new(NULL, transactions, &error);
	fuzz_check(scores, &error);
}

static void read_config(void)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *text = kerf_plain_text_read(PATH, G_MAXINT32, &error);
	g_autoptr(KerfConfig) config = text ? kerf_config_parse(text, &error) : NULL;

	fuzz_check(config, &error);
}

static void read_variants(void)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) variants = kerf_variants_new();

	fuzz_check(kerf_variants_read(variants, PATH, &error), &error);
	for (guint i = 0; i < variants->len; i++)
		g_free(kerf_variant_label(variants->pdata[i]));
}

static void run(GBytes *input, unsigned variant G_GNUC_UNUSED)
{
	g_autofree char *text = fuzz_copy_text(input);

	fuzz_write_bytes(PATH, input);
	read_site(text);
	read_config();
	read_variants();
}

const FuzzTarget fuzz_settings = { "settings", run, 1 };
