/* Which code the user's sites name, and which is the system's. */
#pragma once

#include "binary/site.h"
#include "target/module.h"

/* One frame of a stack, real or inlined. */
typedef struct {
	KerfModule *module;
	KerfModule *program; /* of its process */
	bool is_inlined;
	KerfSourceFrame source; /* only its function is always known */
} KerfFrame;

typedef struct {
	KerfSite *site;
	bool is_line;
	bool has_matched;
	GHashTable *names; /* for each module, the set of the matching functions' names */
} KerfRule;

/* An array of KerfRule. @texts ends with NULL, or is NULL. */
GArray *kerf_rules_new(const char *const *texts, GError **error);

/* Whether it names any function of @module. */
bool kerf_rule_matches_module(KerfRule *rule, KerfModule *module);
/* A line stands for itself. */
bool kerf_rule_matches(KerfRule *rule, const KerfFrame *frame);

/* For --scope and --exclude, where a rule may also be a module's name or a glob on source files. */
bool kerf_rules_cover(GArray *rules, const KerfFrame *frame);

/* The same, but FILE:LINE stands for that line, and not for its whole function. */
bool kerf_rules_cover_line(GArray *rules, const KerfFrame *frame);

/* The C library, the languages' own and the like, which the user is not going to change. */
bool kerf_is_system_module(const KerfModule *module);
bool kerf_is_system_code(const KerfFrame *frame);
/* The same by names, of which @file may be NULL. */
bool kerf_is_system_function(const char *name, const char *module, const char *file);

/* Whether its own code does little but spin. */
bool kerf_is_spinning_module(const KerfModule *module);
bool kerf_is_spinning_library(const char *module);
