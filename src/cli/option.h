/*
 * Options, declared once for parsing, help, man pages and completion. Each names the variable that
 * takes its value; what the variable holds beforehand is the default.
 *
 *   static const KerfOption options[] = {
 *           { "delay", "T", "Start measuring late", KERF_DURATION(&delay_ns) },
 *           { "output", "DIR", "Where to write", KERF_PATH(&output), .letter = 'o' },
 *           { "sample", "HZ", "Take stacks", KERF_INTEGER(&hz, 1, 50000), .implied = "999" },
 *           { NULL },
 *   };
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
	KERF_OPTION_FLAG,
	KERF_OPTION_STRING,
	KERF_OPTION_STRINGS,
	KERF_OPTION_DURATION,
	KERF_OPTION_BYTES,
	KERF_OPTION_INTEGER,
	KERF_OPTION_CHOICE,
} KerfOptionType;

/* What a shell offers for a value. */
typedef enum {
	KERF_COMPLETE_NOTHING,
	KERF_COMPLETE_PATH,
	KERF_COMPLETE_DIRECTORY,
	KERF_COMPLETE_COMMAND_NAME,
} KerfCompletion;

typedef struct {
	const char *name;       /* without the dashes */
	const char *value_name; /* NULL for a flag, and for a choice, which lists its words */
	const char *help;       /* a phrase with a capital and no full stop */
	KerfOptionType type;
	union {
		bool *flag;
		const char **string;
		const char ***strings;
		uint64_t *amount;
		int64_t *integer;
		int *choice;
	} to;
	KerfCompletion completion;
	int64_t minimum, maximum;
	const char *const *choices;
	char letter;         /* the short form, if any */
	const char *implied; /* if set, the value is optional and binds only with '=' */
	bool *given;         /* if set, becomes true when the option is used */
} KerfOption;

/* Strings are the bytes of argv, in any encoding. Paths may not be empty. */
#define KERF_FLAG(variable) .type = KERF_OPTION_FLAG, .to.flag = (variable)
#define KERF_STRING(variable) .type = KERF_OPTION_STRING, .to.string = (variable)
#define KERF_PATH(variable) KERF_STRING(variable), .completion = KERF_COMPLETE_PATH
#define KERF_DIRECTORY(variable) KERF_STRING(variable), .completion = KERF_COMPLETE_DIRECTORY
/* Repeatable: a NULL-terminated array, itself NULL until the option is used. */
#define KERF_STRINGS(variable) .type = KERF_OPTION_STRINGS, .to.strings = (variable)
#define KERF_DIRECTORIES(variable) KERF_STRINGS(variable), .completion = KERF_COMPLETE_DIRECTORY
/* In nanoseconds. */
#define KERF_DURATION(variable) .type = KERF_OPTION_DURATION, .to.amount = (variable)
#define KERF_BYTES(variable) .type = KERF_OPTION_BYTES, .to.amount = (variable)
#define KERF_INTEGER(variable, least, most)                                                        \
	.type = KERF_OPTION_INTEGER, .to.integer = (variable), .minimum = (least), .maximum = (most)
/* The index of the chosen one of @words, which end with NULL. */
#define KERF_CHOICE(variable, words)                                                               \
	.type = KERF_OPTION_CHOICE, .to.choice = (variable), .choices = (words)

typedef struct {
	const char *title;         /* neighbours with the same title share one heading */
	const KerfOption *options; /* ends with { NULL } */
} KerfOptionGroup;

/* Whether the option takes the next word as its value when it has no '='. */
bool kerf_option_needs_value(const KerfOption *option);

/* Checks @text, which must outlive the option, and stores it. A flag takes NULL. */
bool kerf_option_set(const KerfOption *option, const char *text, GError **error);

/* The option as manuals show it: "-o, --output FILE", "--sample[=HZ]". */
char *kerf_option_format_synopsis(const KerfOption *option);
/* Its help, with what the declaration adds: that it repeats, and its implied value. */
char *kerf_option_format_help(const KerfOption *option);
