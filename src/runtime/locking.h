/* mlockall, less Kerf's own memory, which would break the program's limit or pin a gigabyte. */
#pragma once

int kerf_rt_mlockall(int flags);
