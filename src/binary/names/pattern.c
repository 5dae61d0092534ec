#include "binary/names/pattern.h"

#include <string.h>

#include "binary/names/syntax.h"

#define ANONYMOUS_SCOPE "(anonymous namespace)::"

/* Words that a demangler prints although the symbol does not spell them out. */
static const char implied_words[] =
	"std allocator basic_string basic_istream basic_ostream basic_iostream char_traits "
	"operator new delete co_await anonymous namespace lambda unnamed type default arg auto "
	"non virtual thunk to covariant return transaction clone TLS init wrapper function for "
	"void bool wchar_t char8_t char16_t char32_t unsigned short long __int128 __float128 "
	"double const volatile restrict decltype nullptr true false noexcept sizeof _Complex "
	"__vector closure shim vtable dyn mut unsafe extern fn as isize usize "
	"i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64";

bool kerf_glob_matches(const char *glob, const char *text)
{
	const char *after_star = NULL, *resume = NULL;

	while (*text) {
		if (*glob == '*') {
			after_star = ++glob;
			resume = text;
			if (!*glob)
				return true;
		} else if (*glob == '?' || *glob == *text) {
			glob++;
			text++;
		} else if (after_star) {
			glob = after_star;
			text = ++resume;
		} else {
			return false;
		}
	}
	return glob[strspn(glob, "*")] == '\0';
}

static char *find_last_word(const char *masked, bool must_be_spelled)
{
	char *last = g_strdup("");

	for (const char *at = masked; *at && !kerf_name_is_operator(masked, at);) {
		const char *start = at;

		while (kerf_name_is_word_char(*at))
			at++;
		if (at == start) {
			at = kerf_name_step(at);
			continue;
		}

		g_autofree char *word = g_strndup(start, at - start);

		if (g_ascii_isdigit(*word) ||
		    (must_be_spelled && (strstr(implied_words, word) || !g_str_is_ascii(word))))
			continue;
		g_free(last);
		last = g_steal_pointer(&word);
	}
	return last;
}

char *kerf_name_get_last_word(const char *name)
{
	g_autofree char *masked = g_strdup(name);

	kerf_name_mask(masked);
	return find_last_word(masked, false);
}

KerfPattern *kerf_pattern_new(const char *text)
{
	KerfPattern *pattern = g_new0(KerfPattern, 1);

	pattern->text = g_strdup(text);
	pattern->is_anchored = g_str_has_prefix(text, "::");

	GString *normal = g_string_new(pattern->is_anchored ? text + 2 : text);

	kerf_name_drop_abi_tags(normal);
	kerf_name_drop_parameters(normal);
	kerf_name_normalise(normal);
	pattern->normal = g_string_free(normal, FALSE);
	pattern->needle = find_last_word(pattern->normal, true);
	pattern->has_wildcards = strpbrk(pattern->normal, "*?");
	return pattern;
}

void kerf_pattern_free(KerfPattern *pattern)
{
	if (!pattern)
		return;
	g_free(pattern->text);
	g_free(pattern->normal);
	g_free(pattern->needle);
	g_free(pattern);
}

/* Compares from here to the end, passing over what the pattern may leave out. */
static bool matches_literally(const char *wanted, const char *name)
{
	while (*name) {
		if (*name == *wanted) {
			name++;
			wanted++;
		} else if (*name == '<') {
			name = kerf_name_step(name);
		} else if (*name == '(' && g_str_has_prefix(name, ANONYMOUS_SCOPE)) {
			name += strlen(ANONYMOUS_SCOPE);
		} else {
			return false;
		}
	}
	return !*wanted;
}

static bool matches_in_any_scope(const KerfPattern *pattern, const char *name, bool as_glob)
{
	const char *at = name;

	while (!(as_glob ? kerf_glob_matches : matches_literally)(pattern->normal, at)) {
		if (pattern->is_anchored)
			return false;
		for (; !(at[0] == ':' && at[1] == ':'); at = kerf_name_step(at)) {
			/* Neither "thunk to A::f" nor "operator std::string" is a scope. */
			if (!*at || *at == ' ')
				return false;
		}
		at += 2;
	}
	return true;
}

static bool matches_normal(const KerfPattern *pattern, const char *name, bool as_glob)
{
	if (matches_in_any_scope(pattern, name, as_glob))
		return true;
	if (!as_glob || !strchr(name, '<'))
		return false;

	g_autoptr(GString) plain = g_string_new(NULL);

	for (const char *at = name, *next; *at; at = next) {
		next = kerf_name_step(at);
		if (*at != '<' || at == name)
			g_string_append_len(plain, at, next - at);
	}
	return matches_in_any_scope(pattern, plain->str, true);
}

static bool matches_as_member(const KerfPattern *pattern, const char *owner, const char *owner_end,
			      const char *member, bool as_glob)
{
	g_autofree char *name = g_strdup_printf("%.*s%s", (int)(owner_end - owner), owner, member);

	return matches_normal(pattern, name, as_glob);
}

/* Rust's <Type as Trait>::f is also Type::f and Trait::f, and <Type>::f is Type::f. */
static bool matches_rust_method(const KerfPattern *pattern, const char *name, bool as_glob)
{
	const char *member = kerf_name_step(name), *end = member - 1;
	const char *type = name + 1, *at = type;

	if (end <= type)
		return false;
	/* Normalising keeps a space only between two words. */
	while (at < end && !(g_str_has_prefix(at, "as ") && !kerf_name_is_word_char(at[-1])))
		at = kerf_name_step(at);
	if (at >= end)
		return matches_as_member(pattern, type, end, member, as_glob);
	return matches_as_member(pattern, type, at - (at[-1] == ' '), member, as_glob) ||
	       matches_as_member(pattern, MIN(at + strlen("as "), end), end, member, as_glob);
}

bool kerf_pattern_matches(const KerfPattern *pattern, const char *name, bool as_glob)
{
	if (g_str_equal(pattern->text, name))
		return true;
	if (!strpbrk(name, " <>("))
		return matches_in_any_scope(pattern, name, as_glob);

	g_autoptr(GString) normal = g_string_new(name);

	kerf_name_normalise(normal);
	return matches_normal(pattern, normal->str, as_glob) ||
	       (normal->str[0] == '<' && matches_rust_method(pattern, normal->str, as_glob));
}
