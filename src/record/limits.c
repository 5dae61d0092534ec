#include "record/limits.h"

void kerf_limits_note_refusals(KerfCollector *collector)
{
	static const char *const losses[KERF_SPARE_KINDS] = {
		[KERF_SPARE_THREADS] = "threads, so later ones have no name or CPU time",
		[KERF_SPARE_CALLERS] = "stacks, so new ones are cut to their innermost frame",
		[KERF_SPARE_LOCATIONS] =
			"addresses, so samples at new ones are " KERF_FRAME_UNKNOWN,
		[KERF_SPARE_SOURCES] = "source lines, so some are missing",
	};

	for (int kind = 0; kind < KERF_SPARE_KINDS; kind++)
		if (kerf_symbol_log_has_refused(collector->writer->symbols, kind))
			kerf_notes_add(&collector->notes, "--max-size had no room for more %s",
				       losses[kind]);
}

const char *kerf_limits_choose_fix(const KerfCollector *collector, const char *otherwise)
{
	return collector->writer->is_too_small ? "raise --max-size" : otherwise;
}
