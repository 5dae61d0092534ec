/* The files of a codelet. docs/codelet-format.md describes them. */
#pragma once

#include "codelet/store.h"

#define KERF_CODELET_MANIFEST "codelet.json"
#define KERF_CODELET_STATE "state.zst"
#define KERF_CODELET_PAGES "pages.zst"
#define KERF_CODELET_SPARE "spare.zst"
#define KERF_CODELET_SCOPE "scope.zst"
#define KERF_CODELET_LOG "log.zst"
#define KERF_CODELET_EXPECTED "expected.bin"

#define KERF_STATE_ARRAYS(codelet)                                                                 \
	{                                                                                          \
		(codelet)->mappings, (codelet)->final_mappings, (codelet)->remapped,               \
			(codelet)->pages.list, (codelet)->spare.list                               \
	}

_Static_assert(sizeof(struct kerf_wire_mapping) == 24 && sizeof(struct kerf_wire_page) == 16 &&
		       sizeof(struct kerf_wire_logged_call) == 96 &&
		       sizeof(struct kerf_wire_span) == 16,
	       "stored codelets have these sizes");
