/* Other code for the captured function: placing it, and judging results that need only be close. */
#include "replayer/replayer.h"
#include "wire/floats.h"

void kerf_variant_load(void)
{
	const struct kerf_wire_variant *variant = &kerf_job->variant;

	if (kerf_job->tolerance > 0)
		kerf_memory_map(KERF_REFERENCE_PLACE, (kerf_job->hashes.count + 1) * PAGE,
				PROT_READ | PROT_WRITE);
	if (!variant->bytes.count)
		return;
	kerf_memory_map(variant->address, variant->bytes.count, PROT_READ | PROT_WRITE);
	memcpy((void *)variant->address, KERF_ITEMS(variant.bytes), variant->code_size);
	kerf_require(kerf_syscall(SYS_mprotect, variant->address, variant->code_size,
				  PROT_READ | PROT_EXEC),
		     variant->address);
}

void kerf_variant_choose(bool is_variant)
{
	const struct kerf_wire_variant *variant = &kerf_job->variant;
	unsigned holder = variant->is_body ? KERF_ARCH_FIRST_ARGUMENT : KERF_ARCH_PC;

	kerf_arch_before.registers.value[holder] =
		is_variant ? variant->entry : kerf_job->context.registers.value[holder];
	if (is_variant)
		memcpy((uint8_t *)variant->address + variant->code_size,
		       (uint8_t *)KERF_ITEMS(variant.bytes) + variant->code_size,
		       variant->bytes.count - variant->code_size);
}

bool kerf_variant_is_close(const void *first, const void *second, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		const uint8_t *a = (const uint8_t *)first + at, *b = (const uint8_t *)second + at;
		double difference = kerf_is_same(a, b, sizeof(uint64_t))
					    ? 0
					    : kerf_wire_get_difference(a, b, kerf_job->tolerance);

		if (difference > kerf_job->tolerance)
			return false;
		if (difference > kerf_job->result.difference)
			kerf_job->result.difference = difference;
	}
	return true;
}
