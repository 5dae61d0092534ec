/*
 * Patching and restoring a program whose threads are all stopped. Kerf does it from outside, and
 * the program can run after each step, so Kerf may be killed at any of them.
 */
#pragma once

#include "target/attach/image.h"
#include "target/attach/tracer.h"

/* Where a patch would displace the code that @tracee goes on with, moves it to the stub's copy. */
bool kerf_patches_make_way(const KerfImage *image, KerfTracee *tracee);
/* Once the code is restored, moves it back. Returns false if it is still in Kerf's code. */
bool kerf_patches_bring_back(const KerfImage *image, KerfTracee *tracee);

/* @skipped gets the number of places that held other bytes. These fail with errno set. */
bool kerf_patches_apply(const KerfImage *image, unsigned *skipped);
bool kerf_patches_revert(const KerfImage *image);
