/* One page that needs nothing else: the answer as HTML, and the rest as data for web/ to draw. */
#include "base/text.h"
#include "render/formats.h"
#include "render/page/assets.h"
#include "render/page/data.h"

static char *escape(const char *text)
{
	g_autofree char *safe = kerf_text_sanitize(text);

	return g_markup_escape_text(safe, -1);
}

/* The page's policy lets only the script with this digest run. */
static char *digest(const char *script)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	guint8 bytes[32];
	gsize size = sizeof(bytes);

	g_checksum_update(checksum, (const guchar *)script, -1);
	g_checksum_get_digest(checksum, bytes, &size);
	return g_base64_encode(bytes, size);
}

/* In JSON a "<" stands only within a string, where it could end the element. */
static void write_data(const char *json, FILE *out)
{
	for (size_t length; *json; json += length + (json[length] != '\0')) {
		length = strcspn(json, "<");
		fwrite(json, 1, length, out);
		if (json[length])
			fputs("\\u003c", out);
	}
}

void kerf_render_html(const KerfProfile *profile, const GPtrArray *tables,
		      const KerfRenderOptions *options, FILE *out)
{
	const char *script = kerf_assets_get("page.js");
	g_autofree char *headline = escape(profile->headline ?: profile->kind);
	g_autofree char *script_digest = digest(script);
	g_autofree char *data = kerf_page_make_data(profile, tables, options);

	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"script-src 'sha256-%s'; style-src 'unsafe-inline'; img-src data:\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<link rel=\"icon\" href=\"data:,\">\n<title>%s - "
		"Kerf</title>\n<style>%s</style>\n</head>\n<body>\n"
		"<header><h1>%s</h1></header>\n"
		"<noscript>The charts and tables need JavaScript.</noscript>\n"
		"<script id=\"profile\" type=\"application/json\">",
		script_digest, headline, kerf_assets_get("page.css"), headline);
	write_data(data, out);
	fprintf(out,
		"</script>\n<script>%s</script>\n"
		"<script id=\"licences\" type=\"text/plain\">\n%s</script>\n</body>\n</html>\n",
		script, kerf_assets_get("licences.txt"));
}
