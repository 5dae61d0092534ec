/* Writes random values of random types, and compares all that Babeltrace 2 prints. */
#include <inttypes.h>

#include "ctf/model.h"
#include "readers.h"

#define SEEDS 30
#define CLASSES 12
#define EVENTS 120

static GRand *dice;
static kerf_ctf_trace *trace;
static GArray *values;
static GString *expected;

/* Each with how Babeltrace 2 prints it. For an empty string, 2.0.4 may print an earlier value. */
static const char *const texts[][2] = {
	{ " ", " " },
	{ "plain", "plain" },
	{ "say \"hi\"", "say \\\"hi\\\"" },
	{ "two\nlines\\", "two\\nlines\\\\" },
	{ "naïve 日本語 🙂", "naïve 日本語 🙂" },
};
static const char *const field_names[] = { "a",      "event", "1x", "_b",
					   "struct", "id",    "Z9", "timestamp" };
static const char *const choice_names[] = { "x", "y", "z" };

static unsigned roll(unsigned sides)
{
	return g_rand_int_range(dice, 0, (int)sides);
}

/* Depth 0 gives whole, unpadded bytes, which is what a plan takes. */
static const kerf_ctf_type *random_integer(unsigned least_bits, bool is_signed, int depth)
{
	struct kerf_ctf_integer_options options = { .size = sizeof(options),
						    .is_signed = is_signed };

	if (depth == 0 || roll(3) == 0) {
		options.bits = 8 * (roll(2) ? 1 : 1 + roll(8));
		options.byte_order = roll(3);
		options.align = depth ? 8 << roll(3) : 8;
	} else {
		options.bits = roll(4) ? least_bits + roll(65 - least_bits) : 8;
		options.align = roll(2) ? 1 : 1 << roll(10);
	}
	return kerf_ctf_integer(trace, &options);
}

static const kerf_ctf_type *random_tag(int depth)
{
	bool is_signed = roll(2);
	int64_t first = is_signed ? -2 : 0;

	return kerf_ctf_enum(trace, random_integer(3, is_signed, depth),
			     KERF_CTF_LABELS({ "z", first, first }, { "x", first + 1, first + 3 },
					     { "y", first + 4, first + 5 }));
}

static const kerf_ctf_type *random_struct(int depth);

static const kerf_ctf_type *random_type(int depth)
{
	switch (roll(depth > 1 ? 8 : 5)) {
	case 0:
		return kerf_ctf_string(trace);
	case 1:
		return kerf_ctf_float(trace, KERF_CTF_OPTIONS(float, .bits = roll(2) ? 32 : 64,
							      .align = depth ? 1 << roll(7) : 8));
	case 2:
		return random_tag(depth);
	case 5:
		return kerf_ctf_array(trace, random_type(depth - 1), roll(4));
	case 6:
	case 7:
		return random_struct(depth - 1);
	default:
		return random_integer(1, roll(2), depth);
	}
}

/* A sequence or variant comes last, so that other fields lie between it and its length or tag. */
static const kerf_ctf_type *random_struct(int depth)
{
	struct kerf_ctf_field fields[G_N_ELEMENTS(field_names)],
		choices[G_N_ELEMENTS(choice_names)];
	size_t count = roll(5), name = roll(G_N_ELEMENTS(field_names));

	for (size_t i = 0; i < count; i++)
		fields[i] = (struct kerf_ctf_field){ field_names[(name + i) % G_N_ELEMENTS(fields)],
						     random_type(depth) };
	if (!count || depth < 2 || roll(3) == 0)
		return kerf_ctf_struct(trace, fields, count);

	struct kerf_ctf_field *key = &fields[roll(count)], *last = &fields[count];

	last->name = "last";
	if (roll(2)) {
		key->type = random_integer(2, false, depth);
		last->type = kerf_ctf_sequence(trace, random_type(depth - 1), key->name);
	} else {
		for (size_t i = 0; i < G_N_ELEMENTS(choices); i++)
			choices[i] =
				(struct kerf_ctf_field){ choice_names[i], random_type(depth - 1) };
		key->type = random_tag(depth);
		last->type = kerf_ctf_variant(trace, key->name, choices, G_N_ELEMENTS(choices));
	}
	return kerf_ctf_struct(trace, fields, count + 1);
}

static void add(struct kerf_ctf_value value)
{
	g_array_append_val(values, value);
}

/* Extremes are as likely as the rest. */
static uint64_t random_bits(void)
{
	static const uint64_t extremes[] = { 0, UINT64_MAX, INT64_MAX, (uint64_t)INT64_MIN };
	uint64_t high = g_rand_int(dice);

	return roll(2) ? extremes[roll(4)] : high << 32 | g_rand_int(dice);
}

static void add_integer(const kerf_ctf_type *type)
{
	if (type->is_signed) {
		int64_t value = (int64_t)random_bits() >> (64 - type->bits);

		add(kerf_ctf_i(value));
		g_string_append_printf(expected, "%" PRId64, value);
	} else {
		uint64_t value = random_bits() >> (64 - type->bits);

		add(kerf_ctf_u(value));
		g_string_append_printf(expected, "%" PRIu64, value);
	}
}

static const char *add_enum(const kerf_ctf_type *type)
{
	const struct kerf_ctf_label *label = &type->labels[roll(type->count)];
	int64_t value = roll(2) ? label->first : label->last;

	add(kerf_ctf_i(value));
	g_string_append_printf(expected, "( \"%s\" : container = %" PRId64 " )", label->name,
			       value);
	return label->name;
}

static void add_value(const kerf_ctf_type *type);

static void add_elements(const kerf_ctf_type *element, size_t length)
{
	static const uint8_t bytes[] = { 0x81, 0, 0x7e };
	bool in_bulk = element->kind == KERF_CTF_TYPE_INTEGER && element->bits == 8 && roll(2);

	g_assert(length <= sizeof(bytes));
	if (in_bulk)
		add(kerf_ctf_bytes(bytes, length));
	g_string_append(expected, "[");
	for (size_t i = 0; i < length; i++) {
		g_string_append_printf(expected, "%s [%zu] = ", i ? "," : "", i);
		if (in_bulk)
			g_string_append_printf(expected, "%d",
					       element->is_signed ? (int8_t)bytes[i] : bytes[i]);
		else
			add_value(element);
	}
	g_string_append(expected, " ]");
}

static void add_struct(const kerf_ctf_type *type)
{
	const kerf_ctf_type *last = type->count ? type->fields[type->count - 1].type : type;
	size_t length = roll(4), choice = 0;

	g_string_append(expected, "{");
	for (size_t i = 0; i < type->count; i++) {
		const struct kerf_ctf_field *field = &type->fields[i];
		bool is_key = g_strcmp0(field->name, last->reference) == 0;

		g_string_append_printf(expected, "%s %s = ", i ? "," : "", field->name);
		if (is_key && last->kind == KERF_CTF_TYPE_VARIANT) {
			choice = add_enum(field->type)[0] - 'x';
		} else if (is_key) {
			add(kerf_ctf_u(length));
			g_string_append_printf(expected, "%zu", length);
		} else if (field->type->kind == KERF_CTF_TYPE_SEQUENCE) {
			add_elements(field->type->element, length);
		} else if (field->type->kind == KERF_CTF_TYPE_VARIANT) {
			g_string_append(expected, "{ ");
			add_value(field->type->fields[choice].type);
			g_string_append(expected, " }");
		} else {
			add_value(field->type);
		}
	}
	g_string_append(expected, " }");
}

static void add_value(const kerf_ctf_type *type)
{
	const char *const *text = texts[roll(G_N_ELEMENTS(texts))];
	double real = g_rand_double_range(dice, -1e6, 1e6);

	switch (type->kind) {
	case KERF_CTF_TYPE_INTEGER:
		add_integer(type);
		break;
	case KERF_CTF_TYPE_FLOAT:
		add(kerf_ctf_f(real));
		g_string_append_printf(expected, "%g", type->bits == 32 ? (float)real : real);
		break;
	case KERF_CTF_TYPE_STRING:
		add(kerf_ctf_s(text[0]));
		g_string_append_printf(expected, "\"%s\"", text[1]);
		break;
	case KERF_CTF_TYPE_ENUM:
		add_enum(type);
		break;
	case KERF_CTF_TYPE_ARRAY:
		add_elements(type->element, type->count);
		break;
	default:
		add_struct(type);
	}
}

static kerf_ctf_event_class *random_class(kerf_ctf_stream_class *stream_class)
{
	int depth = (int)roll(5);
	const kerf_ctf_type *payload = random_struct(depth);
	g_autofree char *name = g_strdup_printf("e %s", texts[roll(G_N_ELEMENTS(texts))][0]);

	assert_non_null(payload);
	return kerf_ctf_event_class_new(
		stream_class, name, payload->fields, payload->count,
		KERF_CTF_OPTIONS(event_class, .context = roll(2) ? random_struct(roll(2)) : NULL));
}

static void write_event(kerf_ctf_stream *stream, const kerf_ctf_event_class *event, int time,
			const char *packet_text)
{
	const kerf_ctf_type *scopes[] = { event->stream_class->event_context, event->context,
					  event->payload };

	g_array_set_size(values, 0);
	g_string_append_printf(expected, "[%020d] %s: %s", time, event->name, packet_text);
	for (size_t i = 0; i < G_N_ELEMENTS(scopes); i++) {
		if (scopes[i]) {
			g_string_append(expected, ", ");
			add_value(scopes[i]);
		}
	}
	g_string_append_c(expected, '\n');
	assert_ok(kerf_ctf_stream_write(stream, event, time, (void *)values->data, values->len));
}

static void write_trace(enum kerf_ctf_byte_order order)
{
	trace = kerf_ctf_trace_new("trace",
				   KERF_CTF_OPTIONS(trace, .byte_order = order, .replace = true));

	const kerf_ctf_type *packet_fields =
		kerf_ctf_struct(trace, KERF_CTF_FIELDS({ "extra", random_type(2) }));
	kerf_ctf_stream_class *stream_class = kerf_ctf_stream_class_new(
		trace, KERF_CTF_OPTIONS(stream_class, .clock = kerf_ctf_clock_new(trace, "c", NULL),
					.packet_fields = packet_fields,
					.event_context = roll(2) ? random_struct(roll(3)) : NULL));
	kerf_ctf_stream *stream = kerf_ctf_stream_new(
		stream_class, KERF_CTF_OPTIONS(stream, .packet_bytes = 100 + roll(3000)));
	kerf_ctf_event_class *events[CLASSES] = { 0 };

	add_value(packet_fields);
	assert_ok(kerf_ctf_stream_set_packet_fields(stream, (void *)values->data, values->len));

	g_autofree char *packet_text = g_strdup(expected->str);

	g_string_truncate(expected, 0);
	for (int time = 0; time < EVENTS; time++) {
		kerf_ctf_event_class **event = &events[roll(CLASSES)];

		if (!*event)
			*event = random_class(stream_class);
		g_assert(*event);
		write_event(stream, *event, time, packet_text);
	}
	close_trace(trace);
}

static void check_seed(unsigned seed, enum kerf_ctf_byte_order order)
{
	dice = g_rand_new_with_seed(seed);
	values = g_array_new(false, false, sizeof(struct kerf_ctf_value));
	expected = g_string_new("");
	write_trace(order);

	g_autofree char *output = run("babeltrace2 --clock-cycles --no-delta trace");
	g_auto(GStrv) got = g_strsplit(output, "\n", -1);
	g_auto(GStrv) wanted = g_strsplit(expected->str, "\n", -1);

	for (size_t i = 0; got[i] || wanted[i]; i++) {
		if (g_strcmp0(got[i], wanted[i]) != 0)
			fail_msg("seed %u: read\n%s\nbut wrote\n%s", seed, got[i], wanted[i]);
	}
	g_string_free(expected, true);
	g_array_unref(values);
	g_rand_free(dice);
}

static void little_endian(void **state G_GNUC_UNUSED)
{
	for (unsigned seed = 0; seed < SEEDS; seed++)
		check_seed(seed, KERF_CTF_LITTLE_ENDIAN);
}

static void big_endian(void **state G_GNUC_UNUSED)
{
	for (unsigned seed = SEEDS; seed < 2 * SEEDS; seed++)
		check_seed(seed, KERF_CTF_BIG_ENDIAN);
}

int main(void)
{
	const struct CMUnitTest tests[] = { scratch_test(little_endian), scratch_test(big_endian) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
