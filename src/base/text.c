#include "base/text.h"

#include <stdbool.h>

#define ELLIPSIS "…"

gboolean kerf_text_is_control(gunichar c)
{
	bool is_bidi_mark = c == 0x061c || c == 0x200e || c == 0x200f ||
			    (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);

	return g_unichar_iscntrl(c) || is_bidi_mark || c == 0x2028 || c == 0x2029;
}

char *kerf_text_sanitize(const char *text)
{
	size_t plain = kerf_text_span_ascii(text);
	GString *safe;

	if (!text[plain])
		return g_memdup2(text, plain + 1);
	safe = g_string_sized_new(strlen(text));
	while (*text) {
		gunichar c = g_utf8_get_char_validated(text, -1);

		if (!g_unichar_validate(c)) {
			g_string_append_printf(safe, "\\x%02x", (unsigned char)*text++);
			continue;
		}
		if (!kerf_text_is_control(c))
			g_string_append_unichar(safe, c);
		else if (c == '\n')
			g_string_append(safe, "\\n");
		else if (c == '\r')
			g_string_append(safe, "\\r");
		else if (c == '\t')
			g_string_append(safe, "\\t");
		else
			g_string_append_printf(safe, c < 0x80 ? "\\x%02x" : "\\u%04x", c);
		text = g_utf8_next_char(text);
	}
	return g_string_free(safe, FALSE);
}

static size_t first_char_width(const char *text)
{
	if ((unsigned char)*text < 0x80)
		return 1;

	gunichar c = g_utf8_get_char(text);

	return g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
}

size_t kerf_text_width(const char *text)
{
	size_t width = kerf_text_span_ascii(text);

	for (text += width; *text; text = g_utf8_next_char(text))
		width += first_char_width(text);
	return width;
}

/* The length of the operator name, such as "operator<<", or of the "->" at @text; else 0. */
static size_t operator_length(const char *text)
{
	static const char *const names[] = { "operator<=>", "operator<<", "operator>>",
					     "operator<",   "operator>",  "->" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		if (g_str_has_prefix(text, names[i]))
			return strlen(names[i]);
	}
	return 0;
}

/* Keeps @levels of angle brackets' contents. Returns NULL if the brackets do not balance. */
static char *fold_templates(const char *text, unsigned levels)
{
	g_autoptr(GString) folded = g_string_new(NULL);
	unsigned depth = 0;

	while (*text) {
		size_t length = operator_length(text) ?: 1;

		if (*text == '>' && depth-- == 0)
			return NULL;
		if (depth <= levels)
			g_string_append_len(folded, text, (gssize)length);
		if (*text == '<' && depth++ == levels)
			g_string_append(folded, ELLIPSIS);
		text += length;
	}
	return depth ? NULL : g_strdup(folded->str);
}

/* The end gets two thirds, since that is where a function's or a file's own name is. */
static char *cut_middle(const char *text, size_t width)
{
	const char *head = text, *tail = text + strlen(text);
	size_t used = 1;

	if (!width)
		return g_strdup("");
	for (; used + first_char_width(head) <= 1 + width / 3; head = g_utf8_next_char(head))
		used += first_char_width(head);
	while (used + first_char_width(g_utf8_prev_char(tail)) <= width) {
		tail = g_utf8_prev_char(tail);
		used += first_char_width(tail);
	}
	return g_strdup_printf("%.*s" ELLIPSIS "%s", (int)(head - text), text, tail);
}

char *kerf_text_shorten(const char *text, size_t width)
{
	g_autofree char *shortest = g_strdup(text);

	/* More than three levels of templates never fit on a line that is worth reading. */
	for (unsigned levels = 4; levels-- && kerf_text_width(shortest) > width;) {
		char *folded = fold_templates(text, levels);

		if (!folded)
			break;
		g_free(shortest);
		shortest = folded;
	}
	if (kerf_text_width(shortest) <= width)
		return g_steal_pointer(&shortest);
	return cut_middle(shortest, width);
}

char *kerf_text_quote(const char *word)
{
	static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=:,./@%";
	g_autofree char *shown = kerf_text_sanitize(word);
	GString *escaped;

	if (*word && !word[strspn(word, plain)])
		return g_strdup(word);
	if (g_str_equal(shown, word))
		return g_shell_quote(word);
	escaped = g_string_new("$'");
	for (; *word; word++) {
		if (strchr(plain, *word))
			g_string_append_c(escaped, *word);
		else
			g_string_append_printf(escaped, "\\x%02x", (unsigned char)*word);
	}
	return g_string_free(g_string_append_c(escaped, '\''), FALSE);
}

char *kerf_text_join_quoted(const char *const *words)
{
	GString *line = g_string_new(NULL);

	for (; *words; words++) {
		g_autofree char *quoted = kerf_text_quote(*words);

		g_string_append_printf(line, "%s%s", line->len ? " " : "", quoted);
	}
	return g_string_free(line, FALSE);
}
