#include "base/error.h"

G_DEFINE_QUARK(kerf_error, kerf_error)
