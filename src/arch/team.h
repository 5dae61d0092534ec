/*
 * The functions of libgomp that the replayer stands in for. In a codelet's pages each jumps to its
 * service's slot in a table, so the numbers and the table's place must not change.
 */
#pragma once

#include "arch/replay.h"

#define KERF_TEAM_TABLE (KERF_REPLAYER_START + (UINT64_C(1) << 31))
#define KERF_TEAM_SLOT_SIZE 16

enum kerf_wire_team_service {
	KERF_TEAM_PARALLEL,
	KERF_TEAM_PARALLEL_DYNAMIC,
	KERF_TEAM_PARALLEL_GUIDED,
	KERF_TEAM_START_DYNAMIC,
	KERF_TEAM_START_GUIDED,
	KERF_TEAM_START_UNSIGNED_DYNAMIC,
	KERF_TEAM_START_UNSIGNED_GUIDED,
	KERF_TEAM_NEXT,
	KERF_TEAM_BARRIER,
	KERF_TEAM_NOTHING,
	KERF_TEAM_SINGLE,
	KERF_TEAM_LOCK,
	KERF_TEAM_UNLOCK,
	KERF_TEAM_NUMBER,
	KERF_TEAM_SIZE,
	KERF_TEAM_SERVICE_COUNT,
};
