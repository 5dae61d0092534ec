#include "exchange/stacks/folded_line.h"

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static const char *trim_end(const char *start, const char *end)
{
	while (end > start && is_blank(end[-1]))
		end--;
	return end;
}

bool kerf_folded_line_next(KerfFoldedLine *line)
{
	while (*line->rest) {
		const char *start = line->rest + strspn(line->rest, " \t");
		const char *end = start + strcspn(start, "\r\n");

		line->start = start;
		line->end = trim_end(start, end);
		line->number++;
		line->rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
		if (line->end > start)
			return true;
	}
	return false;
}

bool kerf_folded_line_take_count(KerfFoldedLine *line, double *count)
{
	const char *word = line->end;
	char *end;

	while (word > line->start && !is_blank(word[-1]))
		word--;
	/* strtod() alone would take an address such as 0x1f, a sign, or "nan". */
	if (word == line->start || (!g_ascii_isdigit(*word) && *word != '.') ||
	    word + strspn(word, "0123456789.eE+-") != line->end ||
	    g_str_has_prefix(line->start, "# "))
		return false;
	*count = g_ascii_strtod(word, &end);
	if (end != line->end || *count > KERF_FOLDED_MAX_COUNT)
		return false;
	line->end = trim_end(line->start, word);
	return true;
}
