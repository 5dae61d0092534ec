/* The slowest transactions of each name, as the tables slowest and timelines. */
#pragma once

#include "analysis/latency/columns.h"

typedef struct KerfSlowest KerfSlowest;

/* @labels must outlive it. */
KerfSlowest *kerf_slowest_new(const KerfLabels *labels, unsigned wanted);
void kerf_slowest_free(KerfSlowest *slowest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfSlowest, kerf_slowest_free)

/* @transaction is the last that @digest got. */
void kerf_slowest_offer(KerfSlowest *slowest, KerfTransaction *transaction, KerfDigest *digest);

void kerf_slowest_report(const KerfSlowest *slowest, bool is_shown, KerfProfile *profile);
