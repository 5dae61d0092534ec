/* The routes that longer ones are conflated into: a GPtrArray of GArray of labels. */
#pragma once

#include "timeline/txn/digest.h"

/* The one that @text lists, parted by commas or as in a route. */
GPtrArray *kerf_bases_parse(const char *text, KerfLabels *labels);

/* The routes of @digest that have no shorter one as a subsequence, the longest first. */
GPtrArray *kerf_bases_choose(const KerfDigest *digest);
