/* What DWARF says for compiling a function again. */
#include "binary/abi.h"
#include "binary/dwarf/scopes.h"
#include "binary/dwarf/types.h"
#include "binary/source.h"

#define LINK_TIME_UNIT "<artificial>"

typedef struct {
	Dwarf_CU *unit;
	GHashTable *owners;
} Census;

/* Under LTO, a function's code is in another unit than its source. */
static KerfUnit *find_source_unit(KerfBinary *binary, uint64_t address)
{
	KerfUnit *unit = kerf_unit_find(binary, address);
	Dwarf_Die *root = unit ? kerf_unit_get_root(binary, unit) : NULL, function;

	if (root && !g_strcmp0(kerf_die_get_string(root, DW_AT_name), LINK_TIME_UNIT) &&
	    kerf_scopes_find_function(binary, address, &function))
		return kerf_unit_get(binary, kerf_die_follow(&function, DW_AT_abstract_origin).cu);
	return unit;
}

bool kerf_source_find_build(KerfBinary *binary, const KerfFunction *function, KerfBuild *build)
{
	KerfUnit *unit = find_source_unit(binary, function->address);
	Dwarf_Die *root = unit ? kerf_unit_get_root(binary, unit) : NULL;

	if (!root)
		return false;
	build->file = kerf_die_get_string(root, DW_AT_name);
	build->directory = kerf_die_get_string(&unit->skeleton, DW_AT_comp_dir);
	build->producer = kerf_die_get_string(root, DW_AT_producer);
	return build->file && build->producer;
}

bool kerf_source_find_result(KerfBinary *binary, uint64_t address, KerfResultBytes *result)
{
	Dwarf_Die function, type;

	if (!kerf_scopes_find_function(binary, address, &function))
		return false;
	*result = kerf_abi_locate_result(kerf_type_of(&function, &type));
	return true;
}

static uint64_t locate_variable(Dwarf_Die *variable)
{
	Dwarf_Attribute location, indexed;
	Dwarf_Addr address = 0;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_attr(variable, DW_AT_location, &location) ||
	    dwarf_getlocation(&location, &ops, &count) != 0 || count != 1)
		return 0;
	if (ops->atom == DW_OP_addrx && dwarf_getlocation_attr(&location, ops, &indexed) == 0)
		dwarf_formaddr(&indexed, &address);
	return ops->atom == DW_OP_addr ? ops->number : address;
}

static void add_statics(const Census *census, Dwarf_Die *parent, const char *owner, unsigned depth)
{
	Dwarf_Die die;

	for (KERF_EACH_CHILD(die, parent)) {
		int tag = dwarf_tag(&die);
		uint64_t address = tag == DW_TAG_variable ? locate_variable(&die) : 0;

		if (address && !kerf_die_get_flag(&die, DW_AT_external) &&
		    kerf_die_follow(&die, DW_AT_abstract_origin).cu == census->unit)
			g_hash_table_insert(census->owners, GSIZE_TO_POINTER(address),
					    (gpointer)owner);
		if (depth < KERF_DWARF_MAX_DEPTH && tag == DW_TAG_subprogram)
			add_statics(census, &die, kerf_die_get_string(&die, DW_AT_name) ?: "",
				    depth + 1);
		else if (depth < KERF_DWARF_MAX_DEPTH &&
			 (tag == DW_TAG_lexical_block || tag == DW_TAG_namespace ||
			  tag == DW_TAG_module))
			add_statics(census, &die, owner, depth + 1);
	}
}

GHashTable *kerf_source_list_statics(KerfBinary *binary, uint64_t address)
{
	KerfUnit *source = find_source_unit(binary, address);
	Dwarf_Die *root = source ? kerf_unit_get_root(binary, source) : NULL;
	Census census = { root ? root->cu : NULL, g_hash_table_new(NULL, NULL) };
	g_autoptr(GPtrArray) units = NULL;

	if (root && source == kerf_unit_find(binary, address))
		add_statics(&census, root, "", 0);
	else if (root)
		units = kerf_unit_list(binary);
	for (guint i = 0; units && i < units->len; i++)
		if ((root = kerf_unit_get_root(binary, units->pdata[i])))
			add_statics(&census, root, "", 0);
	return census.owners;
}
