#include "binary/source.h"

#include "binary/dwarf/lines.h"
#include "binary/dwarf/origin.h"
#include "binary/dwarf/scopes.h"

#define NO_NODE UINT32_MAX

typedef struct {
	uint64_t address;
	size_t index;
	uint32_t node; /* the innermost function around it */
	unsigned line;
	const char *file;
} Query;

/* A function, real or inlined, that holds at least one of the addresses. */
typedef struct {
	uint32_t caller; /* NO_NODE for a real function */
	Dwarf_Die die;
	KerfSourceFrame frame; /* its file and line are those of the call */
} Node;

/* The work on one unit. */
typedef struct {
	KerfBinary *binary;
	KerfUnit *unit;
	GArray *queries; /* by address */
	GArray *nodes;
	size_t unplaced;
	bool looks_for_nested;
} Batch;

bool kerf_source_is_available(KerfBinary *binary)
{
	return kerf_dwarf_get(binary);
}

/* The first query in the range, or NULL. */
static Query *find_first(const Batch *batch, uint64_t start, uint64_t end)
{
	size_t index = kerf_count_below(batch->queries, sizeof(Query), start);
	Query *query = (Query *)batch->queries->data + index;

	return index < batch->queries->len && query->address < end ? query : NULL;
}

static Query *find_next(const Batch *batch, Query *query, uint64_t end)
{
	query++;
	return query < (Query *)batch->queries->data + batch->queries->len && query->address < end
		       ? query
		       : NULL;
}

static void place_row(const KerfLineRow *row, void *data)
{
	Batch *batch = data;

	for (Query *query = find_first(batch, row->start, row->end); query;
	     query = find_next(batch, query, row->end)) {
		if (query->file || !row->line)
			continue;
		query->file = kerf_lines_get_file(batch->binary, batch->unit, row->file);
		query->line = query->file ? row->line : 0;
	}
}

/* Moves the queries of @caller that lie in @die to a new node. Returns it, or NO_NODE. */
static uint32_t claim(Batch *batch, Dwarf_Die *die, uint32_t caller)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;
	size_t claimed = 0;

	while ((next = dwarf_ranges(die, next, &base, &start, &end)) > 0) {
		if (!kerf_dwarf_is_live(batch->binary, start))
			continue;
		for (Query *query = find_first(batch, start, end); query;
		     query = find_next(batch, query, end)) {
			if (query->node == caller) {
				query->node = batch->nodes->len;
				claimed++;
			}
		}
	}
	if (!claimed)
		return NO_NODE;
	if (caller == NO_NODE)
		batch->unplaced -= claimed;

	Node node = { .caller = caller, .die = *die };

	g_array_append_val(batch->nodes, node);
	return batch->nodes->len - 1;
}

static void place_inlined(Batch *batch, Dwarf_Die *parent, uint32_t caller, unsigned depth)
{
	Dwarf_Die die;
	uint32_t node;

	if (depth > KERF_DWARF_MAX_DEPTH)
		return;
	for (KERF_EACH_CHILD(die, parent)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_lexical_block)
			place_inlined(batch, &die, caller, depth + 1);
		else if (tag == DW_TAG_inlined_subroutine &&
			 (node = claim(batch, &die, caller)) != NO_NODE)
			place_inlined(batch, &die, node, depth + 1);
	}
}

static void place_functions(Batch *batch, Dwarf_Die *parent, unsigned depth)
{
	Dwarf_Die die;
	uint32_t node;

	if (depth > KERF_DWARF_MAX_DEPTH)
		return;
	for (KERF_EACH_CHILD(die, parent)) {
		switch (dwarf_tag(&die)) {
		case DW_TAG_subprogram:
			if ((node = claim(batch, &die, NO_NODE)) != NO_NODE)
				place_inlined(batch, &die, node, depth);
			G_GNUC_FALLTHROUGH;
		case DW_TAG_lexical_block:
		case DW_TAG_inlined_subroutine:
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
		case DW_TAG_union_type:
		case DW_TAG_enumeration_type:
			if (!batch->looks_for_nested)
				break;
			G_GNUC_FALLTHROUGH;
		case DW_TAG_namespace:
		case DW_TAG_module:
			place_functions(batch, &die, depth + 1);
		}
		if (!batch->unplaced)
			return;
	}
}

static void describe_node(Batch *batch, Node *node)
{
	KerfSourceFrame *frame = &node->frame;
	Dwarf_Attribute file;

	frame->function_file =
		kerf_origin_get_definition(batch->binary, &node->die, &frame->function_line);
	if (node->caller == NO_NODE)
		return;
	frame->function = kerf_origin_get_name(batch->binary, batch->unit, &node->die);
	frame->line = kerf_die_get_number(&node->die, DW_AT_call_line);
	if (frame->line)
		frame->file = kerf_lines_get_attribute_file(
			batch->binary, dwarf_attr(&node->die, DW_AT_call_file, &file));
}

static bool collect_frames(Batch *batch, const Query *query, GArray *frames)
{
	const KerfFunction *function = kerf_binary_find_function(batch->binary, query->address);
	KerfSourceFrame frame = { .file = query->file, .line = query->line };
	Node *node = NULL;

	g_array_set_size(frames, 0);
	for (uint32_t index = query->node; index != NO_NODE; index = node->caller) {
		node = &g_array_index(batch->nodes, Node, index);
		frame.function = node->frame.function;
		frame.function_file = node->frame.function_file;
		frame.function_line = node->frame.function_line;
		if (node->caller == NO_NODE)
			break;
		g_array_append_val(frames, frame);
		frame.file = node->frame.file;
		frame.line = node->frame.line;
	}
	if (function && (node || query->file))
		frame.function = kerf_binary_get_function_name(batch->binary, function);
	else if (node)
		frame.function = kerf_origin_get_name(batch->binary, batch->unit, &node->die);
	else
		return false;
	g_array_append_val(frames, frame);
	return true;
}

static void describe_unit(KerfBinary *binary, KerfUnit *unit, GArray *queries,
			  KerfSourceVisitor visit, void *data)
{
	g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(Node));
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(KerfSourceFrame));
	Batch batch = { binary, unit, queries, nodes, .unplaced = queries->len };
	Dwarf_Die *root = kerf_unit_get_root(binary, unit);

	g_array_sort(queries, kerf_compare_by_address);
	kerf_lines_visit(binary, unit, place_row, &batch);

	/* A lambda or a contained procedure is nested in a function that does not hold its code. */
	place_functions(&batch, root, 0);
	batch.looks_for_nested = true;
	if (batch.unplaced)
		place_functions(&batch, root, 0);

	for (size_t i = 0; i < nodes->len; i++)
		describe_node(&batch, &g_array_index(nodes, Node, i));
	for (size_t i = 0; i < queries->len; i++) {
		const Query *query = &g_array_index(queries, Query, i);

		if (collect_frames(&batch, query, frames))
			visit(query->index, (KerfSourceFrame *)frames->data, frames->len, data);
	}
}

void kerf_source_describe(KerfBinary *binary, const uint64_t *addresses, size_t count,
			  KerfSourceVisitor visit, void *data)
{
	g_autoptr(GHashTable) batches =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	g_autoptr(GPtrArray) units = g_ptr_array_new();

	for (size_t i = 0; i < count; i++) {
		Query query = { .address = addresses[i], .index = i, .node = NO_NODE };
		KerfUnit *unit = kerf_unit_find(binary, query.address);

		if (!unit)
			continue;

		GArray *queries = g_hash_table_lookup(batches, unit);

		if (!queries) {
			queries = g_array_new(FALSE, FALSE, sizeof(Query));
			g_hash_table_insert(batches, unit, queries);
			g_ptr_array_add(units, unit);
		}
		g_array_append_val(queries, query);
	}
	for (size_t i = 0; i < units->len; i++)
		describe_unit(binary, units->pdata[i],
			      g_hash_table_lookup(batches, units->pdata[i]), visit, data);
}

unsigned kerf_source_count_inlined(KerfBinary *binary, const KerfFunction *function)
{
	Dwarf_Die die;

	if (!kerf_scopes_find_function(binary, function->address, &die))
		return 0;

	KerfUnit *unit = kerf_unit_find(binary, function->address);
	const KerfCopies *copies =
		g_hash_table_lookup(kerf_scopes_get_copies(binary, unit),
				    kerf_die_follow(&die, DW_AT_abstract_origin).addr);

	return copies ? copies->inlined->len : 0;
}
