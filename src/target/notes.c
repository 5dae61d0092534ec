#include "target/notes.h"

#include <stdbool.h>

#define MAX_NOTES 50

static G_GNUC_PRINTF(3, 0) void add(KerfNotes *notes, bool warns, const char *format,
				    va_list arguments)
{
	g_autofree char *text = g_strdup_vprintf(format, arguments);

	if (g_ptr_array_find_with_equal_func(notes->kept, text, g_str_equal, NULL))
		return;
	if (warns && notes->kept->len < MAX_NOTES)
		notes->warn(text);
	if (notes->kept->len < MAX_NOTES)
		g_ptr_array_add(notes->kept, g_steal_pointer(&text));
	else if (notes->kept->len == MAX_NOTES)
		g_ptr_array_add(notes->kept,
				g_strdup("further notes about this run were left out"));
}

void kerf_notes_add(KerfNotes *notes, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add(notes, false, format, arguments);
	va_end(arguments);
}

void kerf_notes_warn(KerfNotes *notes, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add(notes, true, format, arguments);
	va_end(arguments);
}

void kerf_notes_ignore(const char *text G_GNUC_UNUSED)
{
}
