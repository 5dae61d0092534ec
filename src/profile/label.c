#include "profile/label.h"

#include "base/units.h"

typedef struct {
	const char *unit;
	const char *suffix; /* of a column's name; needless once the cells show the unit */
	KerfFormatted (*format)(double);
} ShownUnit;

static const ShownUnit shown_units[] = {
	{ "ns", "_ns", kerf_format_duration },
	{ "bytes", "_bytes", kerf_format_bytes },
	{ "%", "_pct", kerf_format_percent },
};

static const ShownUnit *find_unit(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(shown_units); i++) {
		if (g_strcmp0(name, shown_units[i].unit) == 0)
			return &shown_units[i];
	}
	return NULL;
}

char *kerf_label_column(const KerfColumn *column)
{
	if (column->heading)
		return g_strdup(column->heading);

	const ShownUnit *unit = find_unit(column->unit);
	char *label = g_strdup(column->name);

	if (unit && column->show != KERF_SHOW_BARE && g_str_has_suffix(label, unit->suffix))
		label[strlen(label) - strlen(unit->suffix)] = '\0';
	return g_strdelimit(label, "_", ' ');
}

char *kerf_label_number(const char *unit, KerfValue number)
{
	const ShownUnit *shown = find_unit(unit);

	if (shown)
		return g_strdup(shown->format(kerf_value_to_double(number)).text);
	if (number.kind == KERF_VALUE_REAL)
		return g_strdup(kerf_format_number(number.real).text);
	if (number.kind == KERF_VALUE_NEGATIVE)
		return g_strconcat("-", kerf_format_count(-number.uint).text, NULL);
	return g_strdup(kerf_format_count(number.uint).text);
}

char *kerf_label_change(const char *unit, KerfValue number)
{
	g_autofree char *text = kerf_label_number(unit, number);
	bool is_rise = kerf_value_to_double(number) > 0 && strpbrk(text, "123456789");

	return g_strconcat(is_rise ? "+" : "", text, NULL);
}

char *kerf_label_significant(const char *unit, KerfValue number)
{
	if (find_unit(unit) || number.kind != KERF_VALUE_REAL)
		return kerf_label_number(unit, number);
	return g_strdup(kerf_format_significant(number.real).text);
}

const char *kerf_label_guess_unit(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(shown_units); i++) {
		if (g_str_has_suffix(name, shown_units[i].suffix))
			return shown_units[i].unit;
	}
	return NULL;
}
