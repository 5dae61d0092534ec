/* Types are written in full wherever they are used, so no alias can clash with a field's name. */
#include "ctf/tsdl.h"

#include <inttypes.h>

#include "ctf/names.h"

static void write_type(FILE *out, const kerf_ctf_type *type, unsigned depth);

static void indent(FILE *out, unsigned depth)
{
	while (depth--)
		fputc('\t', out);
}

static void write_string(FILE *out, const char *text)
{
	fputc('"', out);
	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		if (*c == '"' || *c == '\\')
			fprintf(out, "\\%c", *c);
		else if (*c < ' ')
			fprintf(out, "\\%03o", *c);
		else
			fputc(*c, out);
	}
	fputc('"', out);
}

static void write_string_entry(FILE *out, const char *key, const char *text)
{
	fprintf(out, "\t%s = ", key);
	write_string(out, text);
	fputs(";\n", out);
}

static void write_uuid_entry(FILE *out, const uint8_t *uuid)
{
	fputs("\tuuid = \"", out);
	for (int i = 0; i < KERF_CTF_UUID_SIZE; i++)
		fprintf(out, "%s%02x", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", uuid[i]);
	fputs("\";\n", out);
}

static const char *escape(const char *field_name)
{
	return kerf_ctf_needs_escape(field_name) ? "_" : "";
}

static const char *byte_order_name(enum kerf_ctf_byte_order order)
{
	return order == KERF_CTF_BIG_ENDIAN ? "be" : "le";
}

static void write_placement(FILE *out, const kerf_ctf_type *type)
{
	fprintf(out, "align = %u; ", type->align);
	if (type->byte_order != KERF_CTF_NATIVE)
		fprintf(out, "byte_order = %s; ", byte_order_name(type->byte_order));
}

static void write_integer(FILE *out, const kerf_ctf_type *type)
{
	fprintf(out, "integer { size = %u; ", type->bits);
	write_placement(out, type);
	fprintf(out, "signed = %s; ", type->is_signed ? "true" : "false");
	if (type->base != 10)
		fprintf(out, "base = %u; ", type->base);
	if (type->clock)
		fprintf(out, "map = clock.%s.value; ", type->clock->name);
	fputc('}', out);
}

static void write_float(FILE *out, const kerf_ctf_type *type)
{
	unsigned exponent_bits = type->bits == 32 ? 8 : 11;

	fprintf(out, "floating_point { exp_dig = %u; mant_dig = %u; ", exponent_bits,
		type->bits - exponent_bits);
	write_placement(out, type);
	fputc('}', out);
}

static void write_enum(FILE *out, const kerf_ctf_type *type, unsigned depth)
{
	fputs("enum : ", out);
	write_integer(out, type->element);
	fputs(" {\n", out);
	for (size_t i = 0; i < type->count; i++) {
		const struct kerf_ctf_label *label = &type->labels[i];

		indent(out, depth + 1);
		write_string(out, label->name);
		if (type->element->is_signed)
			fprintf(out, " = %" PRId64 " ... %" PRId64 ",\n", label->first,
				label->last);
		else
			fprintf(out, " = %" PRIu64 " ... %" PRIu64 ",\n", (uint64_t)label->first,
				(uint64_t)label->last);
	}
	indent(out, depth);
	fputc('}', out);
}

/* As in C, the innermost element comes before the name and the lengths after it. */
static void write_field(FILE *out, const struct kerf_ctf_field *field, unsigned depth)
{
	indent(out, depth);
	write_type(out, field->type, depth);
	fprintf(out, " %s%s", escape(field->name), field->name);
	for (const kerf_ctf_type *type = field->type; type; type = type->element) {
		if (type->kind == KERF_CTF_TYPE_ARRAY)
			fprintf(out, "[%zu]", type->count);
		else if (type->kind == KERF_CTF_TYPE_SEQUENCE)
			fprintf(out, "[%s%s]", escape(type->reference), type->reference);
	}
	fputs(";\n", out);
}

static void write_fields(FILE *out, const kerf_ctf_type *type, unsigned depth)
{
	fputs("{\n", out);
	for (size_t i = 0; i < type->count; i++)
		write_field(out, &type->fields[i], depth + 1);
	indent(out, depth);
	fputc('}', out);
}

static void write_type(FILE *out, const kerf_ctf_type *type, unsigned depth)
{
	switch (type->kind) {
	case KERF_CTF_TYPE_INTEGER:
		write_integer(out, type);
		break;
	case KERF_CTF_TYPE_FLOAT:
		write_float(out, type);
		break;
	case KERF_CTF_TYPE_STRING:
		fputs("string", out);
		break;
	case KERF_CTF_TYPE_ENUM:
		write_enum(out, type, depth);
		break;
	case KERF_CTF_TYPE_STRUCT:
		fputs("struct ", out);
		write_fields(out, type, depth);
		if (type->align)
			fprintf(out, " align(%u)", type->align);
		break;
	case KERF_CTF_TYPE_ARRAY:
	case KERF_CTF_TYPE_SEQUENCE:
		write_type(out, type->element, depth);
		break;
	case KERF_CTF_TYPE_VARIANT:
		fprintf(out, "variant <%s%s> ", escape(type->reference), type->reference);
		write_fields(out, type, depth);
		break;
	}
}

static void write_scope(FILE *out, const char *key, const kerf_ctf_type *type)
{
	if (!type)
		return;
	fprintf(out, "\t%s := ", key);
	write_type(out, type, 1);
	fputs(";\n", out);
}

static void write_env(FILE *out, const struct kerf_ctf_env_entry *entry)
{
	fputs("\nenv {\n", out);
	for (; entry; entry = entry->next) {
		if (entry->string)
			write_string_entry(out, entry->name, entry->string);
		else
			fprintf(out, "\t%s = %" PRId64 ";\n", entry->name, entry->integer);
	}
	fputs("};\n", out);
}

static void write_clock(FILE *out, const kerf_ctf_clock *clock)
{
	const struct kerf_ctf_clock_options *options = &clock->options;

	fprintf(out, "\nclock {\n\tname = %s;\n", clock->name);
	if (options->description)
		write_string_entry(out, "description", options->description);
	if (options->uuid)
		write_uuid_entry(out, options->uuid);
	fprintf(out, "\tfreq = %" PRIu64 ";\n", options->frequency);
	fprintf(out, "\tprecision = %" PRIu64 ";\n", options->precision);
	/* Babeltrace 1.5 refuses a minus sign here, but both versions read two's complement. */
	fprintf(out, "\toffset_s = %" PRIu64 ";\n", (uint64_t)options->offset_seconds);
	fprintf(out, "\toffset = %" PRIu64 ";\n", options->offset_cycles);
	fprintf(out, "\tabsolute = %s;\n};\n", options->absolute ? "true" : "false");
}

static void write_event_class(FILE *out, const kerf_ctf_event_class *event, uint32_t stream_id)
{
	fputs("\nevent {\n", out);
	write_string_entry(out, "name", event->name);
	fprintf(out, "\tid = %" PRIu32 ";\n\tstream_id = %" PRIu32 ";\n", event->id, stream_id);
	if (event->log_level >= 0)
		fprintf(out, "\tloglevel = %d;\n", event->log_level);
	write_scope(out, "context", event->context);
	write_scope(out, "fields", event->payload);
	fputs("};\n", out);
}

static void write_stream_class(FILE *out, const kerf_ctf_stream_class *stream)
{
	fprintf(out, "\nstream {\n\tid = %" PRIu32 ";\n", stream->id);
	write_scope(out, "packet.context", stream->packet_context);
	write_scope(out, "event.header", stream->event_header);
	write_scope(out, "event.context", stream->event_context);
	fputs("};\n", out);
	for (const kerf_ctf_event_class *event = stream->events; event; event = event->next)
		write_event_class(out, event, stream->id);
}

void kerf_ctf_write_tsdl(FILE *out, const kerf_ctf_trace *trace)
{
	fputs("/* CTF 1.8 */\n\ntrace {\n\tmajor = 1;\n\tminor = 8;\n", out);
	fprintf(out, "\tbyte_order = %s;\n", byte_order_name(trace->byte_order));
	write_uuid_entry(out, trace->uuid);
	write_scope(out, "packet.header", trace->packet_header);
	fputs("};\n", out);
	if (trace->env)
		write_env(out, trace->env);
	for (const kerf_ctf_clock *clock = trace->clocks; clock; clock = clock->next)
		write_clock(out, clock);
	for (const kerf_ctf_stream_class *stream = trace->stream_classes; stream;
	     stream = stream->next)
		write_stream_class(out, stream);
}
