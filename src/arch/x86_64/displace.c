#include <glib.h>
#include <string.h>

#include "arch/cpu.h"
#include "arch/x86_64/decode.h"

/* Larger functions are not moved whole. */
#define MAX_MOVED_FUNCTION 4096
#define MAX_TABLE_ENTRIES 4096
#define MAX_STRAY_ENTRIES 8

static const char UNDECODABLE[] = "it holds bytes that are not instructions";
static const char LOOPS_TO_START[] = "a loop jumps into its first 5 bytes";

typedef struct {
	KerfCode function;
	uint64_t patch;      /* where the jump goes */
	uint64_t moved_end;  /* of the instructions that it overlaps */
	unsigned boundaries; /* a bit for each byte from the function's start that begins one */
	bool has_call, has_indirect_jump, loops_to_start, takes_start_label;
	GArray *tables; /* uint64_t: addresses that may be those of jump tables */
} Survey;

static const char *cover_patch(Survey *survey, size_t padding)
{
	KerfCode padded = survey->function;
	uint64_t function_end = padded.address + padded.size;
	KerfInstruction instruction;

	padded.size += padding;
	survey->patch = padded.address;
	survey->boundaries = 1;
	if (kerf_x86_decode(padded, survey->patch, &instruction) &&
	    instruction.form.operation == KERF_X86_ENDBR)
		survey->patch = instruction.end;
	for (survey->moved_end = survey->patch; survey->moved_end < survey->patch + KERF_PATCH_SIZE;
	     survey->moved_end = instruction.end) {
		bool decoded = kerf_x86_decode(padded, survey->moved_end, &instruction);

		if (survey->moved_end >= function_end &&
		    (!decoded || instruction.form.operation != KERF_X86_PADDING))
			return "it is shorter than 5 bytes, with no padding after it";
		if (!decoded)
			return UNDECODABLE;
		if (instruction.form.operation == KERF_X86_CALL &&
		    instruction.end < survey->patch + KERF_PATCH_SIZE)
			return "a call returns into its first 5 bytes";
		if (instruction.form.operation == KERF_X86_CALL && instruction.form.is_on_stack)
			return "it begins with a call through the stack";
		survey->boundaries |= 1U << (instruction.address - padded.address);
	}
	return NULL;
}

static bool is_in_start(const Survey *survey, uint64_t address)
{
	return address >= survey->function.address && address < survey->patch + KERF_PATCH_SIZE;
}

static void survey_instruction(Survey *survey, const KerfInstruction *instruction)
{
	const KerfX86Form *form = &instruction->form;
	KerfBranch branch;

	survey->has_call |= form->operation == KERF_X86_CALL;
	survey->has_indirect_jump |= form->operation == KERF_X86_JUMP && !form->is_direct_branch &&
				     !form->is_rip_relative;
	if (!kerf_x86_get_branch(instruction, &branch)) {
		/* Without PIC, a table is indexed at its absolute address. */
		if (form->is_indexed && !form->is_on_stack && form->field_size == sizeof(int32_t))
			g_array_append_val(survey->tables, instruction->field);
		return;
	}
	if (branch.kind == KERF_BRANCH_ADDRESS_TAKEN)
		g_array_append_val(survey->tables, branch.to);
	if (!is_in_start(survey, branch.to))
		return;
	if (branch.kind == KERF_BRANCH_CALL || branch.kind == KERF_BRANCH_ADDRESS_TAKEN)
		survey->takes_start_label |= branch.to > survey->patch;
	else
		survey->loops_to_start |= branch.from >= survey->moved_end;
}

/* A table's length is unknown, so it is read until its entries keep leading elsewhere. */
static bool table_leads_to_start(const Survey *survey, KerfCode table, size_t entry_size)
{
	unsigned strays = 0;

	for (size_t i = 0; i < MIN(table.size / entry_size, MAX_TABLE_ENTRIES); i++) {
		uint64_t target = 0;

		memcpy(&target, table.bytes + i * entry_size, entry_size);
		if (entry_size == sizeof(int32_t))
			target = table.address + (int32_t)target;
		/* An absolute table that holds the function's own address is one of functions. */
		if (is_in_start(survey, target) && target != survey->function.address &&
		    survey->boundaries >> (target - survey->function.address) & 1)
			return true;
		strays = target - survey->function.address < survey->function.size ? 0 : strays + 1;
		if (strays == MAX_STRAY_ENTRIES)
			return false;
	}
	return false;
}

static bool any_table_leads_to_start(const Survey *survey, KerfCodeReader read, void *data)
{
	for (guint i = 0; survey->has_indirect_jump && i < survey->tables->len; i++) {
		KerfCode table = read(g_array_index(survey->tables, uint64_t, i), data);

		if (table_leads_to_start(survey, table, sizeof(int32_t)) ||
		    table_leads_to_start(survey, table, sizeof(uint64_t)))
			return true;
	}
	return false;
}

/* Every branch within the moved code must land on one of its instructions. */
static bool branches_are_aligned(KerfCode moved)
{
	g_autofree uint8_t *begins_instruction = g_malloc0(moved.size);
	KerfInstruction instruction;

	for (uint64_t at = moved.address; kerf_x86_decode(moved, at, &instruction);
	     at = instruction.end)
		begins_instruction[at - moved.address] = true;
	for (uint64_t at = moved.address; kerf_x86_decode(moved, at, &instruction);
	     at = instruction.end) {
		uint64_t offset = kerf_x86_get_target(&instruction) - moved.address;

		if (instruction.form.is_direct_branch && offset < moved.size &&
		    !begins_instruction[offset])
			return false;
	}
	return true;
}

static bool loads_return_address(const KerfInstruction *instruction,
				 const struct kerf_wire_unwind_table *frames)
{
	const KerfX86Form *form = &instruction->form;
	const struct kerf_wire_unwind_row *row;

	if (!frames || form->operation != KERF_X86_LOAD || form->is_indexed ||
	    !(form->is_on_stack || form->is_on_frame))
		return false;
	row = kerf_wire_find_row(frames, instruction->address);
	return row && row->kind == KERF_UNWIND_OFFSET &&
	       row->cfa_register == (form->is_on_stack ? KERF_ARCH_SP : KERF_ARCH_FP) &&
	       instruction->field == row->cfa_offset - (int64_t)sizeof(uint64_t);
}

static bool is_entered_by_call(const KerfFunctionCode *function)
{
	const struct kerf_wire_unwind_row *row =
		function->frames ? kerf_wire_find_row(function->frames, function->code.address)
				 : NULL;

	return !row || (row->kind == KERF_UNWIND_OFFSET && row->cfa_register == KERF_ARCH_SP &&
			row->cfa_offset == sizeof(uint64_t));
}

const char *kerf_arch_displace(const KerfFunctionCode *whole, KerfDisplacement *displacement)
{
	KerfCode function = whole->code;
	g_autoptr(GArray) tables = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	Survey survey = { .function = function, .tables = tables };
	uint64_t end = function.address + function.size;
	const char *refusal = is_entered_by_call(whole) ? cover_patch(&survey, whole->padding)
							: "it is not entered by a call";
	KerfInstruction instruction;

	if (refusal)
		return refusal;
	displacement->reads_return_address = false;
	for (uint64_t at = function.address; at < end; at = instruction.end) {
		if (!kerf_x86_decode(function, at, &instruction))
			return UNDECODABLE;
		survey_instruction(&survey, &instruction);
		displacement->reads_return_address |=
			loads_return_address(&instruction, whole->frames);
	}
	if (survey.takes_start_label || any_table_leads_to_start(&survey, whole->read, whole->data))
		return "an indirect jump may land in its first 5 bytes";

	displacement->entry = function.address;
	displacement->guarded_end = survey.patch + KERF_PATCH_SIZE;
	if (survey.loops_to_start) {
		/* The loop can move too, unless a return or a table would lead back to the old one.
		 */
		if (survey.has_call || survey.has_indirect_jump ||
		    function.size > MAX_MOVED_FUNCTION)
			return LOOPS_TO_START;
		survey.moved_end = displacement->guarded_end = end;
	}
	displacement->moved = (KerfCode){ function.bytes + (survey.patch - function.address),
					  survey.patch, survey.moved_end - survey.patch };
	return branches_are_aligned(displacement->moved) ? NULL : LOOPS_TO_START;
}
