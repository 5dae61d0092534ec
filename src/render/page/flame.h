/* The stacks of a flame table, merged into a tree of bounded size. */
#pragma once

#include "profile/table.h"

/* It needs the view flame, a column "stack" and an additive column. */
bool kerf_flame_can_be_made(const KerfTable *table);

/*
 * Appends {"columns": [NAME...], "names": [NAME...], "nodes": [[PARENT, NAME, SUM...]...]} in about
 * @max_bytes. The root is first, and a parent precedes its children. A sum includes the callees, so
 * it stays exact when the lightest nodes are left out.
 */
void kerf_flame_append(GString *json, const KerfTable *table, size_t max_bytes);
