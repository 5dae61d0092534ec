#pragma once

/* Each list ends with NULL, or is NULL. */
typedef struct {
	const char **wrappers;       /* sites, besides those that the recording names */
	const char **excluded;       /* sites */
	const char **excluded_files; /* globs on a path, or on its end */
} KerfHeapOptions;
