/* Kerf's own files. They are found relative to the executable, so an installation can be moved. */
#pragma once

#include <glib.h>

/* The absolute path of libkerf-rt.so. It may hold spaces and colons, which LD_PRELOAD cannot. */
char *kerf_install_find_runtime(GError **error);

char *kerf_install_find_replayer(GError **error);
char *kerf_install_find_launcher(GError **error);
