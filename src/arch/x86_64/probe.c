#include "arch/x86_64/probe.h"

#include <Zydis/Zydis.h>
#include <glib.h>

#include "arch/code.h"

const uint8_t kerf_x86_probe_nop[] = { 0x0f, 0x1f, 0x44, 0x00, 0x00 };

bool kerf_arch_is_probe(KerfCode code)
{
	return code.size >= KERF_PATCH_SIZE &&
	       memcmp(code.bytes, kerf_x86_probe_nop, KERF_PATCH_SIZE) == 0;
}

bool kerf_arch_parse_operand(const char *text, KerfOperand *operand)
{
	gint64 constant;

	text += *text == '%' || *text == '$';
	for (ZydisRegister name = ZYDIS_REGISTER_RAX; name <= ZYDIS_REGISTER_R15; name++) {
		*operand = (KerfOperand){ .number = name };
		if (g_str_equal(text, ZydisRegisterGetString(name)))
			return true;
	}
	if (!g_ascii_string_to_signed(text, 10, INT32_MIN, INT32_MAX, &constant, NULL))
		return false;
	*operand = (KerfOperand){ .is_constant = true, .number = (int32_t)constant };
	return true;
}
