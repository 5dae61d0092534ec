#include "binary/names/syntax.h"

#include <string.h>

#define OPERATOR "operator"
#define BRACKETS "<>()"

bool kerf_name_is_operator(const char *name, const char *at)
{
	return *at == 'o' && strncmp(at, OPERATOR, strlen(OPERATOR)) == 0 &&
	       (at == name || !kerf_name_is_word_char(at[-1])) &&
	       !kerf_name_is_word_char(at[strlen(OPERATOR)]);
}

static void mask_brackets(char *at, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		const char *bracket = strchr(BRACKETS, at[i]);

		if (bracket)
			at[i] = 1 + (bracket - &BRACKETS[0]);
	}
}

static void mask_operator(char *symbol)
{
	static const char *const longest_first[] = { "<=>", "<<", ">>", "()", "<", ">" };

	symbol += strspn(symbol, " ");
	for (size_t i = 0; i < G_N_ELEMENTS(longest_first); i++) {
		if (g_str_has_prefix(symbol, longest_first[i])) {
			mask_brackets(symbol, strlen(longest_first[i]));
			return;
		}
	}
}

void kerf_name_mask(char *name)
{
	for (char *at = name; (at = strstr(at, OPERATOR)); at += strlen(OPERATOR)) {
		if (kerf_name_is_operator(name, at))
			mask_operator(at + strlen(OPERATOR));
	}
	for (char *at = name; (at = strstr(at, "->")); at += 2)
		mask_brackets(at, 2);
}

const char *kerf_name_step(const char *at)
{
	/* Inside other brackets, < and > may be comparisons. */
	int angles = 0, others = 0;

	do {
		if (*at == '(' || *at == '[' || *at == '{')
			others++;
		else if (*at == ')' || *at == ']' || *at == '}')
			others--;
		else if (!others)
			angles += (*at == '<') - (*at == '>');
		at++;
	} while (*at && (angles > 0 || others > 0));
	return at;
}

void kerf_name_drop_abi_tags(GString *name)
{
	const char *tag = name->str, *end;

	while ((tag = strstr(tag, "[abi:")) && (end = strchr(tag, ']')))
		g_string_erase(name, tag - name->str, end + 1 - tag);
}

static const char *skip_qualifiers(const char *at)
{
	static const char *const qualifiers[] = { " ", "&", "const", "volatile", "noexcept" };

	for (size_t i = 0; i < G_N_ELEMENTS(qualifiers); i++) {
		if (g_str_has_prefix(at, qualifiers[i]))
			return skip_qualifiers(at + strlen(qualifiers[i]));
	}
	return at;
}

void kerf_name_drop_parameters(GString *name)
{
	if (!strchr(name->str, '('))
		return;

	g_autofree char *masked = g_strdup(name->str);
	size_t dropped = 0;

	kerf_name_mask(masked);
	for (const char *at = masked, *next; *at; at = next) {
		next = kerf_name_step(at);
		/* What is left are scopes, and types such as that of operator void (*)(). */
		if (*at != '(' || at == masked || next[-1] != ')' || strchr(":)", at[-1]) ||
		    g_str_has_prefix(at, "(anonymous "))
			continue;

		const char *end = skip_qualifiers(next);

		if (*end && !g_str_has_prefix(end, "::"))
			continue;
		while (at > masked + dropped + 1 && at[-1] == ' ')
			at--;
		g_string_erase(name, at - masked - dropped, end - at);
		dropped += end - at;
		next = end;
	}
}

void kerf_name_normalise(GString *name)
{
	char *out = name->str;

	kerf_name_mask(name->str);
	for (const char *in = name->str; *in; in++) {
		if (*in == ' ' && (out == name->str || !kerf_name_is_word_char(out[-1]) ||
				   !kerf_name_is_word_char(in[1])))
			continue;
		if (in[0] == ':' && in[1] == ':' && in[2] == '<')
			in += 2;
		*out++ = *in;
	}
	g_string_truncate(name, out - name->str);
}
