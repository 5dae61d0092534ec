#include "binary/dwarf/scopes.h"

#define NO_PARENT UINT32_MAX

typedef struct {
	uint64_t position; /* the entry's addr, which grows in the order of the walk */
	uint32_t parent;
} Scope;

typedef struct {
	uint64_t start, end;
	Dwarf_Die die;
} Body;

struct KerfSurvey {
	GArray *scopes;
	GArray *bodies;
	GHashTable *copies;
	const char *program_name;
};

/* Where the walk is. */
typedef struct {
	unsigned depth;
	uint32_t scope;
	uint64_t body; /* an address in the enclosing function, or 0 if that has no code */
	void *origin;  /* of the innermost function, inlined or not */
} Place;

static void copies_free(void *data)
{
	KerfCopies *copies = data;

	g_array_unref(copies->inlined);
	g_free(copies);
}

void kerf_survey_free(KerfSurvey *survey)
{
	if (!survey)
		return;
	g_array_unref(survey->scopes);
	g_array_unref(survey->bodies);
	g_hash_table_unref(survey->copies);
	g_free(survey);
}

static KerfCopies *get_copies(KerfSurvey *survey, Dwarf_Die *die)
{
	Dwarf_Die origin = kerf_die_follow(die, DW_AT_abstract_origin);
	KerfCopies *copies = g_hash_table_lookup(survey->copies, origin.addr);

	if (!copies) {
		copies = g_new0(KerfCopies, 1);
		copies->origin = origin;
		copies->inlined = g_array_new(FALSE, FALSE, sizeof(uint64_t));
		g_hash_table_insert(survey->copies, origin.addr, copies);
	}
	return copies;
}

static void note_function(KerfBinary *binary, KerfSurvey *survey, Dwarf_Die *die, Place *place)
{
	Body body = { .die = *die };
	Dwarf_Addr base;
	ptrdiff_t next = 0;

	place->body = 0;
	while ((next = dwarf_ranges(die, next, &base, &body.start, &body.end)) > 0) {
		if (body.start < body.end && kerf_dwarf_is_live(binary, body.start)) {
			g_array_append_val(survey->bodies, body);
			place->body = place->body ?: body.start;
		}
	}
	if (place->body) {
		KerfCopies *copies = get_copies(survey, die);

		copies->address = place->body;
		place->origin = copies->origin.addr;
	}
	if (dwarf_hasattr(die, DW_AT_main_subprogram))
		survey->program_name = dwarf_diename(die);
}

static void note_inlined(KerfSurvey *survey, Dwarf_Die *die, Place *place)
{
	KerfCopies *copies = get_copies(survey, die);

	/* GCC splits a function, then often inlines the rest back, as a call from its own name. */
	if (copies->origin.addr != place->origin ||
	    kerf_die_get_number(die, DW_AT_call_line) != kerf_die_get_number(die, DW_AT_decl_line))
		g_array_append_val(copies->inlined, place->body);
	place->origin = copies->origin.addr;
}

static void walk(KerfBinary *binary, KerfSurvey *survey, Dwarf_Die *parent, Place outer)
{
	Dwarf_Die die;

	if (++outer.depth > KERF_DWARF_MAX_DEPTH)
		return;
	for (KERF_EACH_CHILD(die, parent)) {
		Scope scope = { (uintptr_t)die.addr, outer.scope };
		Place place = outer;

		switch (dwarf_tag(&die)) {
		case DW_TAG_subprogram:
			note_function(binary, survey, &die, &place);
			G_GNUC_FALLTHROUGH;
		case DW_TAG_namespace:
		case DW_TAG_module:
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
		case DW_TAG_union_type:
		case DW_TAG_enumeration_type:
			place.scope = survey->scopes->len;
			g_array_append_val(survey->scopes, scope);
			break;
		case DW_TAG_inlined_subroutine:
			if (place.body)
				note_inlined(survey, &die, &place);
			break;
		case DW_TAG_lexical_block:
			break;
		default:
			continue;
		}
		walk(binary, survey, &die, place);
	}
}

static KerfSurvey *get_survey(KerfBinary *binary, KerfUnit *unit)
{
	if (unit->survey)
		return unit->survey;

	KerfSurvey *survey = unit->survey = g_new0(KerfSurvey, 1);

	survey->scopes = g_array_new(FALSE, FALSE, sizeof(Scope));
	survey->bodies = g_array_new(FALSE, FALSE, sizeof(Body));
	survey->copies = g_hash_table_new_full(NULL, NULL, NULL, copies_free);
	walk(binary, survey, kerf_unit_get_root(binary, unit), (Place){ .scope = NO_PARENT });
	g_array_sort(survey->bodies, kerf_compare_by_address);
	return survey;
}

bool kerf_scopes_find_function(KerfBinary *binary, uint64_t address, Dwarf_Die *function)
{
	KerfUnit *unit = kerf_unit_find(binary, address);
	const Body *body =
		unit ? kerf_find_last_at(get_survey(binary, unit)->bodies, sizeof(Body), address)
		     : NULL;

	if (!body || address >= body->end)
		return false;
	*function = body->die;
	return true;
}

bool kerf_scopes_find_parent(KerfBinary *binary, Dwarf_Die *die, Dwarf_Die *parent)
{
	KerfUnit *unit = kerf_unit_get(binary, die->cu);

	if (!unit)
		return false;

	const GArray *scopes = get_survey(binary, unit)->scopes;
	const Scope *scope = kerf_find_last_at(scopes, sizeof(Scope), (uintptr_t)die->addr);

	if (!scope || scope->position != (uintptr_t)die->addr || scope->parent == NO_PARENT)
		return false;
	return dwarf_die_addr_die(dwarf_cu_getdwarf(die->cu),
				  (void *)g_array_index(scopes, Scope, scope->parent).position,
				  parent);
}

const char *kerf_scopes_find_program_name(KerfBinary *binary, uint64_t address)
{
	Dwarf_Die function;

	if (!kerf_scopes_find_function(binary, address, &function))
		return NULL;

	Dwarf_Die origin = kerf_die_follow(&function, DW_AT_abstract_origin);
	KerfUnit *unit = kerf_unit_get(binary, origin.cu);

	return unit ? get_survey(binary, unit)->program_name : NULL;
}

GHashTable *kerf_scopes_get_copies(KerfBinary *binary, KerfUnit *unit)
{
	return get_survey(binary, unit)->copies;
}
