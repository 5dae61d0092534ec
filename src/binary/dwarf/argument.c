#include "binary/dwarf/argument.h"

#include "base/error.h"
#include "binary/abi.h"
#include "binary/dwarf/scopes.h"
#include "binary/dwarf/types.h"
#include "binary/names/demangle.h"

#define CANNOT_READ "cannot read argument %u of %s" KERF_CAUSE

typedef struct {
	Dwarf_Die declared;
	Dwarf_Die actual; /* the entry that has its location in this copy of the function */
	bool has_actual;
} Parameter;

typedef struct {
	KerfBinary *binary;
	const KerfFunction *function;
	const KerfArgumentRequest *request;
	Dwarf_Die die;
	KerfLanguage language;
	GArray *parameters;
	bool is_variadic;
	KerfAbiCall call;
} Signature;

static void add_parameters(Signature *signature, Dwarf_Die *parent, GArray *parameters,
			   bool is_pack)
{
	Parameter parameter = { 0 };
	Dwarf_Die die;

	for (KERF_EACH_CHILD(die, parent)) {
		int tag = dwarf_tag(&die);

		parameter.declared = die;
		if (tag == DW_TAG_formal_parameter)
			g_array_append_val(parameters, parameter);
		else if (tag == DW_TAG_GNU_formal_parameter_pack && !is_pack)
			add_parameters(signature, &die, parameters, true);
		else if (tag == DW_TAG_unspecified_parameters)
			signature->is_variadic = true;
	}
}

/* The origin has every parameter in order, while a clone drops and shuffles them. */
static void read_parameters(Signature *signature)
{
	Dwarf_Die origin = kerf_die_follow(&signature->die, DW_AT_abstract_origin);
	g_autoptr(GArray) actuals = g_array_new(FALSE, FALSE, sizeof(Parameter));

	add_parameters(signature, &origin, signature->parameters, false);
	add_parameters(signature, &signature->die, actuals, false);
	for (size_t i = 0; i < actuals->len; i++) {
		Dwarf_Die *actual = &g_array_index(actuals, Parameter, i).declared;
		void *declared = kerf_die_follow(actual, DW_AT_abstract_origin).addr;

		for (size_t j = 0; j < signature->parameters->len; j++) {
			Parameter *parameter = &g_array_index(signature->parameters, Parameter, j);

			if (parameter->declared.addr == declared) {
				parameter->actual = *actual;
				parameter->has_actual = true;
			}
		}
	}
}

static bool describes_types(Dwarf_Die *parent, unsigned depth)
{
	Dwarf_Die die;

	for (KERF_EACH_CHILD(die, parent)) {
		if (dwarf_hasattr(&die, DW_AT_type) || dwarf_hasattr(&die, DW_AT_byte_size) ||
		    (dwarf_tag(&die) == DW_TAG_namespace && depth < 8 &&
		     describes_types(&die, depth + 1)))
			return true;
	}
	return false;
}

/* With -g1 or -gline-tables-only, and in assembly, every function seems to take nothing. */
static bool read_signature(Signature *signature)
{
	Dwarf_Die *die = &signature->die, root;

	if (!kerf_scopes_find_function(signature->binary, signature->function->address, die))
		return false;
	signature->language = kerf_die_get_language(die);
	read_parameters(signature);

	Dwarf_Die origin = kerf_die_follow(die, DW_AT_abstract_origin);

	return signature->language != KERF_LANGUAGE_ASSEMBLY &&
	       (signature->parameters->len || kerf_die_get_flag(die, DW_AT_prototyped) ||
		(dwarf_diecu(&origin, &root, NULL, NULL) && describes_types(&root, 0)));
}

/* The parameter's location at the function's first instruction. */
static bool find_entry_location(const Signature *signature, Parameter *parameter, Dwarf_Op **ops,
				size_t *count)
{
	uint64_t entry = signature->function->address;
	Dwarf_Attribute attribute;
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;

	if (!parameter->has_actual || !dwarf_attr(&parameter->actual, DW_AT_location, &attribute))
		return false;
	while ((next = dwarf_getlocations(&attribute, next, &base, &start, &end, ops, count)) > 0) {
		/* An empty range holds until the first statement, which is early enough. */
		if (*count && (start == entry || (start < entry && entry < end)))
			return true;
	}
	return false;
}

static bool has_frame_at_cfa(Signature *signature)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	return dwarf_attr(&signature->die, DW_AT_frame_base, &attribute) &&
	       dwarf_getlocation(&attribute, &ops, &count) == 0 && count == 1 &&
	       ops->atom == DW_OP_call_frame_cfa;
}

/* Sets the slot, and whether it holds the parameter's address, if DWARF puts it in one. */
static bool find_entry_slot(Signature *signature, Parameter *parameter, KerfArgument *argument)
{
	Dwarf_Op *ops;
	size_t count;
	unsigned slot;
	bool holds_address;

	if (!find_entry_location(signature, parameter, &ops, &count))
		return false;
	if (ops->atom >= DW_OP_reg0 && ops->atom <= DW_OP_reg31) {
		holds_address = false;
		if (!kerf_abi_find_register_slot(ops->atom - DW_OP_reg0, &slot))
			return false;
	} else if (ops->atom >= DW_OP_breg0 && ops->atom <= DW_OP_breg31) {
		holds_address = true;
		if (count != 1 || ops->number ||
		    !kerf_abi_find_register_slot(ops->atom - DW_OP_breg0, &slot))
			return false;
	} else {
		holds_address = count == 2 && ops[1].atom == DW_OP_deref;
		if (ops->atom != DW_OP_fbreg || count != 1u + holds_address ||
		    !has_frame_at_cfa(signature) || !kerf_abi_find_stack_slot(ops->number, &slot))
			return false;
	}
	argument->slot = slot;
	argument->by_reference = holds_address;
	return true;
}

/* gfortran gives a dummy argument the type that it points to, so only its location tells. */
static bool is_fortran_dummy(const Signature *signature, Parameter *parameter)
{
	Dwarf_Op *ops;
	size_t count;

	if (signature->language != KERF_LANGUAGE_FORTRAN ||
	    kerf_die_get_flag(&parameter->declared, DW_AT_artificial))
		return false;
	if (!find_entry_location(signature, parameter, &ops, &count))
		return true;

	unsigned last = ops[count - 1].atom;

	return !((last >= DW_OP_reg0 && last <= DW_OP_reg31) || last == DW_OP_regx ||
		 last == DW_OP_fbreg || last == DW_OP_piece || last == DW_OP_stack_value);
}

/* Passes the parameters in turn, up to the one asked for. Returns NULL if there are too few. */
static Parameter *pass_parameters(Signature *signature, KerfArgument *argument, unsigned *counted)
{
	Dwarf_Die type;

	signature->call = kerf_abi_begin_call(kerf_type_of(&signature->die, &type),
					      signature->language == KERF_LANGUAGE_RUST);

	for (size_t i = 0; i < signature->parameters->len; i++) {
		Parameter *parameter = &g_array_index(signature->parameters, Parameter, i);
		const char *name = dwarf_diename(&parameter->declared) ?: "";
		/* A Fortran result, or what GCC adds to the constructors of virtual bases. */
		bool is_hidden = kerf_die_get_flag(&parameter->declared, DW_AT_artificial) &&
				 (strstr(name, "__result") || g_str_equal(name, "__in_chrg") ||
				  g_str_equal(name, "__vtt_parm") || g_str_equal(name, "vtt"));

		if (is_hidden && !parameter->has_actual)
			continue;
		argument->by_reference = is_fortran_dummy(signature, parameter);

		bool is_word = argument->by_reference || is_hidden;

		if (kerf_abi_pass(&signature->call,
				  is_word ? NULL : kerf_type_of(&parameter->declared, &type),
				  &argument->slot) &&
		    !is_hidden && ++*counted == signature->request->number)
			return parameter;
	}
	argument->by_reference = false;
	for (; signature->is_variadic && *counted < signature->request->number; ++*counted)
		kerf_abi_pass(&signature->call, NULL, &argument->slot);
	return NULL;
}

/* LLVM changes the arguments of a function that it sees all callers of, and keeps its name. */
static bool may_differ_from_abi(Signature *signature)
{
	Dwarf_Die root;

	if (signature->language == KERF_LANGUAGE_RUST)
		return true;
	return !kerf_die_get_flag(&signature->die, DW_AT_external) &&
	       dwarf_diecu(&signature->die, &root, NULL, NULL) &&
	       !g_str_has_prefix(kerf_die_get_string(&root, DW_AT_producer) ?: "GNU", "GNU");
}

static bool is_clone(const KerfFunction *function)
{
	return function->symbol && kerf_symbol_split(function->symbol).has_own_signature;
}

/* Corrects the ABI's slot where the compiler was free to choose. False if it is not passed. */
static bool confirm_slot(Signature *signature, Parameter *parameter, KerfArgument *argument)
{
	Dwarf_Op *ops;
	size_t count;

	if (is_clone(signature->function) ||
	    kerf_die_get_number(&signature->die, DW_AT_calling_convention) == DW_CC_nocall)
		return find_entry_slot(signature, parameter, argument);
	if (!may_differ_from_abi(signature) || find_entry_slot(signature, parameter, argument))
		return true;
	/* Unoptimised code names the place to which the prologue copies it. */
	return find_entry_location(signature, parameter, &ops, &count) &&
	       ops[count - 1].atom != DW_OP_stack_value;
}

uint64_t kerf_source_measure_stack_arguments(KerfBinary *binary, const KerfFunction *function)
{
	g_autoptr(GArray) parameters = g_array_new(FALSE, FALSE, sizeof(Parameter));
	Signature signature = { binary, function, &(KerfArgumentRequest){ 0 },
				.parameters = parameters };

	if (is_clone(function) || !read_signature(&signature) || may_differ_from_abi(&signature))
		return 0;
	pass_parameters(&signature, &(KerfArgument){ 0 }, &(unsigned){ 0 });
	return signature.call.stack_words * sizeof(uint64_t);
}

static bool take_width(Dwarf_Die *type, KerfArgument *argument)
{
	uint64_t size = kerf_type_get_size(type);
	bool is_signed = false;

	if (!kerf_type_is_integer(type, &is_signed) && !kerf_type_is_pointer(type))
		return false;
	argument->bytes = size == 1 || size == 2 || size == 4 ? size : 8;
	argument->is_signed = is_signed;
	return true;
}

/* On entry, by_reference says whether the slot holds the address of something of @type. */
static bool apply_type(const KerfArgumentRequest *request, Dwarf_Die *type, KerfArgument *argument)
{
	Dwarf_Die target;
	bool is_signed;

	if (!argument->by_reference && kerf_type_is_pointer(type) &&
	    (request->follows_pointer || kerf_type_is_reference(type))) {
		argument->by_reference = true;
		type = kerf_type_of(type, &target);
	}
	if (argument->by_reference) {
		if (type && (request->follows_pointer || kerf_type_is_integer(type, &is_signed)))
			take_width(type, argument);
		else
			argument->by_reference = request->follows_pointer;
		return true;
	}

	uint64_t size = kerf_type_get_size(type);

	argument->by_reference = request->follows_pointer;
	if (request->follows_pointer)
		return size >= sizeof(uint64_t) || kerf_type_is_passed_by_address(type);
	/* The rest of a small struct's register is garbage. */
	if (!take_width(type, argument) && size && size < 8 &&
	    !kerf_type_is_passed_by_address(type))
		argument->bytes = size >= 4 ? 4 : size >= 2 ? 2 : 1;
	return true;
}

static bool find_declared(Signature *signature, KerfArgument *argument, GError **error)
{
	const KerfArgumentRequest *request = signature->request;
	const char *name = kerf_binary_get_function_name(signature->binary, signature->function);
	unsigned counted = 0;
	Parameter *parameter = pass_parameters(signature, argument, &counted);
	Dwarf_Die type;

	if (counted < request->number)
		return kerf_fail(error,
				 CANNOT_READ "it takes %u integer or pointer argument%s" KERF_FIX
					     "count from 1, with `this` and without floats",
				 request->number, name, counted, counted == 1 ? "" : "s");
	if (parameter && !confirm_slot(signature, parameter, argument))
		return kerf_fail(error,
				 CANNOT_READ "the compiler optimised it out of %s" KERF_FIX
					     "choose another argument, or mark the function "
					     "__attribute__((noipa)) in GCC, ((used)) in clang",
				 request->number, name, signature->function->symbol ?: name);
	if (!parameter || !kerf_type_of(&parameter->declared, &type))
		argument->by_reference = request->follows_pointer;
	else if (!apply_type(request, &type, argument))
		return kerf_fail(error, CANNOT_READ "it is not a pointer" KERF_FIX "leave out :ref",
				 request->number, name);
	return true;
}

bool kerf_argument_find(KerfBinary *binary, const KerfFunction *function,
			const KerfArgumentRequest *request, KerfArgument *argument, GError **error)
{
	g_autoptr(GArray) parameters = g_array_new(FALSE, FALSE, sizeof(Parameter));
	Signature signature = { binary, function, request, .parameters = parameters };

	*argument = (KerfArgument){
		.slot = request->number - 1,
		.bytes = request->follows_pointer ? 4 : 8,
		.is_signed = request->follows_pointer,
		.by_reference = request->follows_pointer,
	};
	if (read_signature(&signature)) {
		if (!find_declared(&signature, argument, error))
			return false;
	} else if (is_clone(function)) {
		return kerf_fail(error,
				 CANNOT_READ "the compiler changed the arguments of %s, and no "
					     "debug information says how" KERF_FIX "build with -g",
				 request->number, kerf_binary_get_function_name(binary, function),
				 function->symbol);
	}
	if (request->bytes) {
		argument->bytes = request->bytes;
		argument->is_signed = request->is_signed;
	}
	return true;
}
