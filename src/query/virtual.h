/* The each_ tables as SQLite's virtual tables. Every cursor has a scan of its own. */
#pragma once

#include "query/database.h"

/* Returns SQLite's status. */
int kerf_virtual_add(KerfDatabase *database, const KerfEach *each);
