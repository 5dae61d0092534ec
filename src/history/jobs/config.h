/* kerf.ini, as docs/check.md describes it. */
#pragma once

#include "bench/sweep.h"
#include "bench/trial.h"
#include "history/build/repository.h"

#define KERF_CONFIG_FILE "kerf.ini"
#define KERF_RESULTS_ON_STDOUT "stdout"

typedef enum {
	KERF_COLLECT_TIME,
	KERF_COLLECT_SAMPLE,
	KERF_COLLECT_TRACE,
	KERF_COLLECT_TRANSACTIONS,
	KERF_COLLECT_HEAP,
	KERF_COLLECT_RESULTS,
	KERF_COLLECT_COUNT,
} KerfCollect;

typedef struct {
	char *name, *command;
	char *setup, *prepare, *results, *trace, *txn; /* or NULL */
	unsigned collects;                             /* a bit for each KerfCollect */
	KerfSweep *sweep;
	GPtrArray *workloads;   /* names and recipes, in turn */
	GHashTable *directions; /* KerfBetter, by metric */
	KerfRules rules;
	GString *settings; /* its commands, sites and workloads */
	unsigned line;
} KerfConfigJob;

typedef struct {
	char *build;     /* or NULL */
	GPtrArray *jobs; /* of KerfConfigJob */
} KerfConfig;

/* An error names the line. */
KerfConfig *kerf_config_parse(const char *text, GError **error);
void kerf_config_free(KerfConfig *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfConfig, kerf_config_free)

KerfConfigJob *kerf_config_find_job(const KerfConfig *config, const char *name);

/* That of @version. With NULL, the one in the work tree, or else in HEAD. */
KerfConfig *kerf_config_load(const KerfRepository *repository, const KerfVersion *version,
			     GError **error);
bool kerf_config_is_in(const KerfRepository *repository, const KerfVersion *version);

/* Writes a commented one, unless there is one. Returns its path. */
char *kerf_config_create(const KerfRepository *repository, GError **error);
