/* The folder in which the other commands find what kerf advise has made. */
#include <glib/gstdio.h>
#include <unistd.h>

#include "advise/steps.h"
#include "base/file.h"
#include "extract/extract.h"
#include "profile/file.h"
#include "recording/directory.h"

/* It is there from the start, and marks the folder as Kerf's. */
#define RESULT_FILE "advice.json"

char *kerf_advise_locate_own(const KerfInquiry *inquiry, unsigned place, const char *kind)
{
	g_autofree char *name = g_strdup_printf("%u-%s", place + 1, kind);

	return kerf_inquiry_locate(inquiry, name);
}

bool kerf_advise_save(const KerfInquiry *inquiry, GError **error)
{
	g_autofree char *path = kerf_inquiry_locate(inquiry, RESULT_FILE);

	return kerf_profile_save(inquiry->profile, path, error);
}

static void discard_recording(char *dir)
{
	if (kerf_directory_is_recording(dir))
		kerf_directory_discard(dir, false);
	g_free(dir);
}

int kerf_advise_claim_folder(const KerfInquiry *inquiry, GError **error)
{
	g_autofree char *codelets = kerf_inquiry_locate(inquiry, KERF_CODELETS_DIR);
	int lock = kerf_folder_lock(inquiry->options->dir, RESULT_FILE, "kerf advise's", "--dir",
				    error);

	if (lock < 0)
		return -1;
	discard_recording(kerf_inquiry_locate(inquiry, KERF_SAMPLES_DIR));
	discard_recording(kerf_inquiry_locate(inquiry, KERF_CAUSAL_DIR));
	discard_recording(kerf_inquiry_locate(inquiry, KERF_DOUBTS_DIR));
	kerf_extract_discard(codelets);
	for (unsigned place = 0; place < KERF_MAX_TUNED; place++) {
		g_autofree char *tuned = kerf_advise_locate_own(inquiry, place, "tuned.json");

		g_unlink(tuned);
		discard_recording(kerf_advise_locate_own(inquiry, place, KERF_CAUSAL_DIR));
	}
	if (kerf_advise_save(inquiry, error))
		return lock;
	close(lock);
	return -1;
}
