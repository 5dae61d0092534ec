#include "exchange/chrome/pen.h"

#include "profile/json_value.h"

#define BLOCK_BYTES 262144

KerfPen kerf_pen_open(FILE *out)
{
	return (KerfPen){ .out = out,
			  .text = g_string_new("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"),
			  .place = g_string_new(NULL) };
}

static void flush(KerfPen *pen)
{
	fwrite(pen->text->str, 1, pen->text->len, pen->out);
	g_string_truncate(pen->text, 0);
}

void kerf_pen_close(KerfPen *pen, bool is_whole)
{
	kerf_pen_put_literal(pen, "\n]}\n");
	if (is_whole)
		flush(pen);
	g_string_free(pen->text, TRUE);
	g_string_free(pen->place, TRUE);
}

GString *kerf_pen_make_head(const char *members, const char *name)
{
	GString *head = g_string_new(NULL);

	g_string_printf(head, "{%s,\"name\":", members);
	kerf_json_append_value(head, kerf_string(name));
	return g_string_append(head, ",\"pid\":");
}

void kerf_pen_free_head(gpointer head)
{
	if (head)
		g_string_free(head, TRUE);
}

void kerf_pen_put_number(KerfPen *pen, uint64_t number)
{
	char *end = kerf_room_reserve(pen->text, KERF_VALUE_TEXT_SIZE);

	kerf_room_end_at(pen->text, kerf_value_put(end, kerf_uint(number)));
}

void kerf_pen_put_time(KerfPen *pen, uint64_t ns)
{
	kerf_pen_put_number(pen, ns / 1000);
	/* A leading 1 keeps the zeros, and then becomes the point. */
	kerf_pen_put_number(pen, 1000 + ns % 1000);
	pen->text->str[pen->text->len - strlen(".000")] = '.';
}

static void put_place(KerfPen *pen, uint64_t pid, uint64_t tid)
{
	size_t start = pen->text->len;

	if (pen->place->len && pid == pen->pid && tid == pen->tid) {
		kerf_pen_put(pen, pen->place->str, pen->place->len);
		return;
	}
	kerf_pen_put_number(pen, pen->pid = pid);
	kerf_pen_put_literal(pen, ",\"tid\":");
	kerf_pen_put_number(pen, pen->tid = tid);
	kerf_pen_put_literal(pen, ",\"ts\":");
	g_string_assign(pen->place, pen->text->str + start);
}

void kerf_pen_begin(KerfPen *pen, const GString *head, uint64_t pid, uint64_t tid, uint64_t ns)
{
	if (pen->count++)
		kerf_pen_put_literal(pen, ",\n");
	kerf_pen_put(pen, head->str, head->len);
	put_place(pen, pid, tid);
	kerf_pen_put_time(pen, ns);
}

void kerf_pen_end(KerfPen *pen)
{
	kerf_pen_put_literal(pen, "}");
	if (pen->text->len >= BLOCK_BYTES)
		flush(pen);
}

void kerf_pen_put_argument(KerfPen *pen, const char *name, KerfValue value)
{
	kerf_pen_put_literal(pen, ",\"args\":{\"");
	kerf_pen_put(pen, name, strlen(name));
	kerf_pen_put_literal(pen, "\":");
	if (value.kind == KERF_VALUE_UINT)
		kerf_pen_put_number(pen, value.uint);
	else
		kerf_json_append_value(pen->text, value);
	kerf_pen_put_literal(pen, "}");
}
