/* Durations, sizes and counts as people type and read them. Nothing here depends on the locale. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* "2" or "0.5" (seconds), or a number with ns, us, µs, ms, s, m, min or h. */
gboolean kerf_parse_duration(const char *text, uint64_t *ns, GError **error);

/* "4096", "64K", "8MiB", "1.5G", in either case. K and KiB are 1,024; KB is 1,000; up to T. */
gboolean kerf_parse_bytes(const char *text, uint64_t *bytes, GError **error);

/* "5", "2.5%" or "-3 %". */
gboolean kerf_parse_signed_percent(const char *text, double *pct, GError **error);
/* The same, from 0 up. */
gboolean kerf_parse_percent(const char *text, double *pct, GError **error);

/* Returned by value, so that it needs no freeing: printf("%s", kerf_format_count(n).text). */
typedef struct {
	char text[32];
} KerfFormatted;

/* Three significant digits: "850 ns", "12.3 µs", "4.21 s", "24.0 h". */
KerfFormatted kerf_format_duration(double ns);

/* "512 B", "1.50 KiB", "120 MiB". */
KerfFormatted kerf_format_bytes(double bytes);

/* "8,400". */
KerfFormatted kerf_format_count(uint64_t count);

/* One decimal: "41.2%". */
KerfFormatted kerf_format_percent(double percent);

/* No more digits than it needs, and six at most: "1", "0.01". */
KerfFormatted kerf_format_short(double number);

/* For a number of any size: "12", "12,346", "0.1235", "4.47e-07". */
KerfFormatted kerf_format_significant(double number);

/* Three significant digits, or all of the integer part: "0.0123", "1.50", "12,346". */
KerfFormatted kerf_format_number(double number);
