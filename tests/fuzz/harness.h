/*
 * What the fuzz targets share. A target runs in an empty private directory, and aborts if Kerf
 * breaks a promise. Refusing the input with an error is no such break.
 */
#pragma once

#include <stdbool.h>

#include "profile/profile.h"

/* Parts one input into several files. seeds.py has it too. */
#define FUZZ_SEPARATOR "\n#PART\n"
/* Mutations put this into text, and it must not reach a page as it is. */
#define FUZZ_MARKUP "<x-fuzz>"

typedef struct {
	const char *name;
	/* @variant picks options and commands. A kept input is replayed with each. */
	void (*run)(GBytes *input, unsigned variant);
	unsigned variant_count;
} FuzzTarget;

extern const FuzzTarget fuzz_recording, fuzz_profile, fuzz_codelet, fuzz_binary, fuzz_measurements,
	fuzz_logs, fuzz_settings, fuzz_collector;

/* Exits if there is none. */
const FuzzTarget *fuzz_find_target(const char *name);
void fuzz_run(const FuzzTarget *target, const void *data, size_t size, unsigned variant);

/* An array of GByteArray, with empty ones added to make @least. */
GPtrArray *fuzz_split(GBytes *input, unsigned least);
void fuzz_write(const char *path, const void *data, size_t size);
void fuzz_write_bytes(const char *path, GBytes *bytes);
/* Up to the first NUL. */
char *fuzz_copy_text(GBytes *input);

/* Checks that there is an error just if the step failed, and clears it. Returns @succeeded. */
bool fuzz_check(bool succeeded, GError **error);

/* Takes over the result of a step, which may have failed, and shows it in every format. */
void fuzz_render(KerfProfile *profile, GError **error);
