#include "causal/atlas.h"

#include "target/plan/hookable.h"

/* Instructions that belong to the same pieces. */
typedef struct {
	uint64_t start;
	GPtrArray *pieces; /* innermost first */
	bool is_idle;
} Span;

/* A function's code. */
typedef struct {
	KerfFrame frame;
	const KerfFunction *function;
	bool is_in_scope;
	bool wants_source, has_source;
	bool shows_inlined; /* what is inlined in it counts for itself */
	GArray *spans;      /* by address; NULL until it is learnt */
	KerfPiece *as_outsider;
} Body;

/* The instructions of one module that are being described. */
typedef struct {
	KerfAtlas *atlas;
	GPtrArray *bodies;
	Span *spans;
} Batch;

static KerfPiece *piece_new(const char *name)
{
	KerfPiece *piece = g_new0(KerfPiece, 1);

	piece->name = g_strdup(name);
	piece->ranges = g_array_new(FALSE, FALSE, sizeof(struct kerf_wire_range));
	piece->callers = g_hash_table_new(NULL, NULL);
	return piece;
}

static void piece_free(gpointer data)
{
	KerfPiece *piece = data;

	g_free(piece->name);
	g_array_unref(piece->ranges);
	g_hash_table_unref(piece->callers);
	g_free(piece);
}

static void span_clear(gpointer span)
{
	g_ptr_array_unref(((Span *)span)->pieces);
}

static void body_free(gpointer data)
{
	g_clear_pointer(&((Body *)data)->spans, g_array_unref);
	g_free(data);
}

KerfAtlas *kerf_atlas_new(const KerfCausalOptions *options, GError **error)
{
	KerfAtlas *atlas = g_new0(KerfAtlas, 1);
	g_autofree char *folder = g_get_current_dir();

	atlas->folder = g_strconcat(folder, "/", NULL);
	atlas->is_by_line = options->is_by_line;
	atlas->pieces = g_ptr_array_new_with_free_func(piece_free);
	atlas->idling = piece_new("");
	atlas->by_name = g_hash_table_new(g_str_hash, g_str_equal);
	atlas->bodies = g_hash_table_new_full(NULL, NULL, NULL, body_free);
	if ((atlas->targets = kerf_rules_new(options->targets, error)) &&
	    (atlas->scope = kerf_rules_new(options->scope, error)) &&
	    (atlas->excluded = kerf_rules_new(options->excluded, error)) &&
	    (atlas->idle = kerf_rules_new(options->idle, error)))
		return atlas;
	kerf_atlas_free(atlas);
	return NULL;
}

void kerf_atlas_free(KerfAtlas *atlas)
{
	if (!atlas)
		return;
	g_clear_pointer(&atlas->targets, g_array_unref);
	g_clear_pointer(&atlas->scope, g_array_unref);
	g_clear_pointer(&atlas->excluded, g_array_unref);
	g_clear_pointer(&atlas->idle, g_array_unref);
	g_hash_table_unref(atlas->bodies);
	g_hash_table_unref(atlas->by_name);
	g_ptr_array_unref(atlas->pieces);
	piece_free(atlas->idling);
	g_free(atlas->folder);
	g_free(atlas);
}

static void add_piece(KerfAtlas *atlas, Span *span, const char *name, const KerfFrame *frame)
{
	KerfPiece *piece = g_hash_table_lookup(atlas->by_name, name);

	if (!piece) {
		piece = piece_new(name);
		g_ptr_array_add(atlas->pieces, piece);
		g_hash_table_insert(atlas->by_name, piece->name, piece);
	}
	piece->is_excluded |= atlas->is_by_line ? kerf_rules_cover_line(atlas->excluded, frame)
						: kerf_rules_cover(atlas->excluded, frame);
	if (!g_ptr_array_find(span->pieces, piece, NULL))
		g_ptr_array_add(span->pieces, piece);
}

static bool is_in_scope(KerfAtlas *atlas, const KerfFrame *frame)
{
	return atlas->scope->len ? kerf_rules_cover(atlas->scope, frame)
				 : !kerf_is_system_code(frame);
}

static void add_own_piece(KerfAtlas *atlas, Span *span, const KerfFrame *frame)
{
	const char *file = atlas->is_by_line ? frame->source.file : NULL;
	g_autofree char *line = NULL;

	if (file && g_str_has_prefix(file, atlas->folder))
		file += strlen(atlas->folder);
	if (file)
		line = g_strdup_printf("%s:%u", file, frame->source.line);
	add_piece(atlas, span, line ?: frame->source.function, frame);
}

/* An alias, or an indirect function, goes by the name that the user knows it by. */
static const char *name_target(const KerfRule *rule, const KerfFrame *frame)
{
	return !rule->is_line && (kerf_site_is_glob(rule->site) ||
				  kerf_site_matches_name(rule->site, frame->source.function, NULL))
		       ? frame->source.function
		       : kerf_site_get_text(rule->site);
}

static void add_frame(KerfAtlas *atlas, const Body *body, Span *span, const KerfFrame *frame)
{
	bool is_candidate = !atlas->targets->len;

	for (guint i = 0; i < atlas->idle->len; i++)
		span->is_idle |= kerf_rule_matches(&g_array_index(atlas->idle, KerfRule, i), frame);
	for (guint i = 0; i < atlas->targets->len; i++) {
		KerfRule *rule = &g_array_index(atlas->targets, KerfRule, i);

		if (!kerf_rule_matches(rule, frame))
			continue;
		if (atlas->is_by_line && !rule->is_line)
			add_own_piece(atlas, span, frame);
		else
			add_piece(atlas, span, name_target(rule, frame), frame);
	}
	if (is_candidate && frame->is_inlined && !atlas->is_by_line && !body->shows_inlined)
		is_candidate = kerf_rules_cover(atlas->scope, frame) && !body->is_in_scope;
	if (is_candidate && is_in_scope(atlas, frame))
		add_own_piece(atlas, span, frame);
}

static void add_range(KerfPiece *piece, const KerfModule *module, uint64_t start, uint64_t end)
{
	struct kerf_wire_range range = { kerf_wire_place(module->index, start),
					 kerf_wire_place(module->index, end) };

	g_array_append_val(piece->ranges, range);
	piece->published = 0;
}

static bool is_same_span(const Span *a, const Span *b)
{
	return a->is_idle == b->is_idle && a->pieces->len == b->pieces->len &&
	       (!a->pieces->len ||
		memcmp(a->pieces->pdata, b->pieces->pdata, a->pieces->len * sizeof(gpointer)) == 0);
}

/* Takes over @spans, one for each instruction. Those that DWARF did not describe have no pieces. */
static void map_body(KerfAtlas *atlas, Body *body, Span *spans, size_t count)
{
	uint64_t end = body->function->address + body->function->size;

	g_clear_pointer(&body->spans, g_array_unref);
	body->spans = g_array_new(FALSE, FALSE, sizeof(Span));
	g_array_set_clear_func(body->spans, span_clear);
	for (Span *span = spans; span < spans + count; span++) {
		if (!span->pieces) {
			span->pieces = g_ptr_array_new();
			add_frame(atlas, body, span, &body->frame);
			atlas->lacks_lines |=
				atlas->is_by_line && span == spans && span->pieces->len;
		}
		if (span > spans &&
		    is_same_span(span, &g_array_index(body->spans, Span, body->spans->len - 1)))
			span_clear(span);
		else
			g_array_append_val(body->spans, *span);
	}
	for (guint i = body->spans->len; i--;) {
		const Span *span = &g_array_index(body->spans, Span, i);

		for (guint j = 0; j < span->pieces->len; j++)
			add_range(span->pieces->pdata[j], body->frame.module, span->start, end);
		if (span->is_idle)
			add_range(atlas->idling, body->frame.module, span->start, end);
		end = span->start;
	}
}

static void take_source(size_t index, const KerfSourceFrame *frames, size_t count, void *data)
{
	Batch *batch = data;
	const Body *body = batch->bodies->pdata[index];
	Span *span = &batch->spans[index];

	span->pieces = g_ptr_array_new();
	for (size_t i = 0; i < count; i++) {
		KerfFrame frame = { body->frame.module, body->frame.program, i + 1 < count,
				    frames[i] };

		if (!frame.is_inlined)
			frame.source.function = body->frame.source.function;
		add_frame(batch->atlas, body, span, &frame);
	}
}

static void describe_bodies(KerfAtlas *atlas, KerfBinary *binary, const GPtrArray *bodies)
{
	g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autoptr(GPtrArray) owners = g_ptr_array_new();
	g_autofree Span *spans = NULL;

	for (guint i = 0; i < bodies->len; i++) {
		const Body *body = bodies->pdata[i];
		KerfCode code = kerf_hookable_read(binary, body->function);

		if (code.size)
			kerf_arch_list_instructions(code, starts);
		else
			g_array_append_val(starts, code.address);
		while (owners->len < starts->len)
			g_ptr_array_add(owners, bodies->pdata[i]);
	}
	spans = g_new0(Span, starts->len);
	for (guint i = 0; i < starts->len; i++)
		spans[i].start = g_array_index(starts, uint64_t, i);
	kerf_source_describe(binary, (const uint64_t *)starts->data, starts->len, take_source,
			     &(Batch){ atlas, owners, spans });
	for (guint first = 0, end = 0; first < starts->len; first = end) {
		while (end < starts->len && owners->pdata[end] == owners->pdata[first])
			end++;
		map_body(atlas, owners->pdata[first], spans + first, end - first);
	}
}

static bool has_rules(const KerfAtlas *atlas)
{
	return atlas->targets->len || atlas->scope->len || atlas->excluded->len || atlas->idle->len;
}

static Body *get_body(KerfAtlas *atlas, const KerfCodeStack *stack, size_t index)
{
	const KerfLocatedCode *code = &stack->frames[index];
	Body *body;

	if (!code->module || !code->function)
		return NULL;
	body = g_hash_table_lookup(atlas->bodies, code->function);
	if (body)
		return body;
	body = g_new0(Body, 1);
	body->function = code->function;
	body->frame = (KerfFrame){ code->module, stack->program,
				   .source.function = kerf_binary_get_function_name(
					   code->module->binary, code->function) };
	body->is_in_scope = is_in_scope(atlas, &body->frame);
	/* The user's code may be inlined in the system's, as in std::thread. */
	body->shows_inlined = !atlas->scope->len && !body->is_in_scope;
	body->wants_source = kerf_is_system_module(code->module)
				     ? atlas->is_by_line && body->is_in_scope
				     : atlas->is_by_line || has_rules(atlas) || body->shows_inlined;
	g_hash_table_insert(atlas->bodies, (gpointer)code->function, body);
	return body;
}

static bool is_main(const char *name)
{
	return g_str_equal(name, "main") || g_str_has_suffix(name, "::main");
}

/* "Make main faster" helps nobody, so in a thread's first function the inlined ones count. */
static void open_roots(KerfAtlas *atlas, const KerfCodeStack *stack)
{
	bool is_outermost = true;

	for (size_t i = stack->count; i--;) {
		Body *body = get_body(atlas, stack, i);

		if (!body || !body->is_in_scope)
			continue;
		if (!body->shows_inlined &&
		    (is_outermost || is_main(body->frame.source.function))) {
			body->shows_inlined = body->wants_source = true;
			body->has_source = false;
		}
		is_outermost = false;
	}
}

void kerf_atlas_learn(KerfAtlas *atlas, const KerfCodeStack *const *stacks, size_t count)
{
	g_autoptr(GHashTable) by_binary =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	GHashTableIter each;
	gpointer key, value;

	for (size_t i = 0; i < count; i++)
		open_roots(atlas, stacks[i]);
	g_hash_table_iter_init(&each, atlas->bodies);
	while (g_hash_table_iter_next(&each, NULL, &value)) {
		Body *body = value;
		KerfBinary *binary = body->frame.module->binary;

		if (!body->wants_source && !body->spans)
			map_body(atlas, body, &(Span){ .start = body->function->address }, 1);
		if (!body->wants_source || body->has_source)
			continue;
		body->has_source = true;
		if (!g_hash_table_contains(by_binary, binary))
			g_hash_table_insert(by_binary, binary, g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(by_binary, binary), body);
	}
	g_hash_table_iter_init(&each, by_binary);
	while (g_hash_table_iter_next(&each, &key, &value))
		describe_bodies(atlas, key, value);
}

static const Span *find_span(const Body *body, uint64_t address)
{
	guint low = 0, high = body->spans->len;

	while (high - low > 1) {
		guint middle = low + (high - low) / 2;

		*(g_array_index(body->spans, Span, middle).start <= address ? &low : &high) =
			middle;
	}
	return &g_array_index(body->spans, Span, low);
}

/* Makes a function that is out of scope a piece all the same, and the innermost of @pieces. */
static KerfPiece *add_outsider(KerfAtlas *atlas, Body *body, GPtrArray *pieces)
{
	if (!body->as_outsider) {
		g_autoptr(GPtrArray) one = g_ptr_array_new();

		add_piece(atlas, &(Span){ .pieces = one }, body->frame.source.function,
			  &body->frame);
		body->as_outsider = one->pdata[0];
		add_range(body->as_outsider, body->frame.module, body->function->address,
			  body->function->address + body->function->size);
	}
	if (!g_ptr_array_find(pieces, body->as_outsider, NULL))
		g_ptr_array_insert(pieces, 0, body->as_outsider);
	return body->as_outsider;
}

/* Without debug information, a thread's closure may show only as the system's function. */
static void add_stand_in(KerfAtlas *atlas, const KerfCodeStack *stack, GPtrArray *pieces)
{
	for (size_t i = 0; i < stack->count && !pieces->len; i++) {
		Body *body = get_body(atlas, stack, i);

		if (body && !kerf_is_system_module(body->frame.module) &&
		    !g_str_equal(body->frame.source.function, "_start"))
			add_outsider(atlas, body, pieces);
	}
}

/* An address says little, so in a stripped module the time goes to a caller that has a name. */
static bool hides_behind_caller(KerfAtlas *atlas, const KerfCodeStack *stack, size_t index)
{
	const KerfLocatedCode *code = &stack->frames[index];

	for (size_t i = index + 1; i < stack->count && !code->function->symbol; i++) {
		const Body *caller = get_body(atlas, stack, i);

		if (caller && caller->frame.module == code->module && caller->function->symbol)
			return !caller->shows_inlined;
	}
	return false;
}

/* Returns how many frames there are below the system's code that starts a thread. */
static size_t count_inner_frames(KerfAtlas *atlas, const KerfCodeStack *stack)
{
	for (size_t i = stack->count; i--;) {
		const KerfModule *module = stack->frames[i].module;
		const Body *body = get_body(atlas, stack, i);

		/* The program's entry point is outermost, and may have lost its name. */
		if (i + 1 == stack->count && i && stack->frames[i - 1].module &&
		    kerf_is_system_module(stack->frames[i - 1].module) && body &&
		    !body->function->symbol)
			continue;
		if (module && !kerf_is_system_module(module) &&
		    !(body && g_str_equal(body->frame.source.function, "_start")))
			return i + 1;
	}
	return stack->count;
}

GPtrArray *kerf_atlas_follow(KerfAtlas *atlas, const KerfCodeStack *stack)
{
	g_autoptr(GPtrArray) pieces = g_ptr_array_new();
	bool is_unguided = !atlas->targets->len && !atlas->scope->len;
	size_t count = atlas->scope->len ? count_inner_frames(atlas, stack) : stack->count;
	Body *entered = NULL; /* the system's function that the program's own code has called */

	if (stack->count && stack->frames[0].module &&
	    kerf_is_spinning_module(stack->frames[0].module))
		return NULL;
	for (size_t i = 0; i < count; i++) {
		Body *body = get_body(atlas, stack, i);
		const Span *span = body ? find_span(body, stack->frames[i].address) : NULL;

		if (span && span->is_idle)
			return NULL;
		if (!span || (is_unguided && hides_behind_caller(atlas, stack, i)))
			continue;
		if (!pieces->len && !span->pieces->len &&
		    !(body->function->flags & KERF_FUNCTION_PLT))
			entered = body;
		for (guint j = 0; j < span->pieces->len; j++)
			if (!g_ptr_array_find(pieces, span->pieces->pdata[j], NULL))
				g_ptr_array_add(pieces, span->pieces->pdata[j]);
	}
	if (is_unguided && !pieces->len)
		add_stand_in(atlas, stack, pieces);
	else if (is_unguided && entered && !atlas->is_by_line)
		add_outsider(atlas, entered, pieces)->is_system = true;
	return g_steal_pointer(&pieces);
}

static int compare_ranges(const void *a, const void *b)
{
	const struct kerf_wire_range *first = a, *second = b;

	return (first->start > second->start) - (first->start < second->start);
}

GBytes *kerf_piece_pack(KerfPiece *piece)
{
	struct kerf_wire_places *places =
		g_malloc(sizeof(*places) + piece->ranges->len * sizeof(*places->ranges));
	struct kerf_wire_range *last = NULL;

	g_array_sort(piece->ranges, compare_ranges);
	places->count = 0;
	for (guint i = 0; i < piece->ranges->len; i++) {
		struct kerf_wire_range range =
			g_array_index(piece->ranges, struct kerf_wire_range, i);

		if (last && range.start <= last->end)
			last->end = MAX(last->end, range.end);
		else
			*(last = &places->ranges[places->count++]) = range;
	}
	return g_bytes_new_take(places, sizeof(*places) + places->count * sizeof(*places->ranges));
}
