/* What DWARF says for compiling a function again. */
#include "binary/abi.h"
#include "binary/dwarf/scopes.h"
#include "binary/dwarf/types.h"
#include "binary/source.h"

bool kerf_source_find_build(KerfBinary *binary, const KerfFunction *function, KerfBuild *build)
{
	KerfUnit *unit = kerf_unit_find(binary, function->address);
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
