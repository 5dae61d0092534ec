/* Memory that a replayer can map too, by its descriptor. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Zeroed, it is empty. */
typedef struct {
	uint8_t *bytes;
	size_t size;
	int fd;
} KerfShared;

/* If it @will_fill, all its pages are made at once, which is quicker than a fault for each. */
bool kerf_shared_init(KerfShared *shared, size_t size, bool will_fill, GError **error);
void kerf_shared_clear(KerfShared *shared);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KerfShared, kerf_shared_clear)
