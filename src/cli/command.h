/*
 * A command of kerf. Each is one file that defines a KerfCommand, listed in table.c; parsing, help,
 * man pages and completion all read that and nothing else.
 */
#pragma once

#include "cli/option.h"

enum {
	KERF_EXIT_OK = 0,
	KERF_EXIT_CHECK_FAILED = 1,
	KERF_EXIT_ERROR = 2,
	KERF_EXIT_WRAPPER_ERROR = 125, /* for a command that passes on its program's status */
	KERF_EXIT_PROGRAM_NOT_RUNNABLE = 126,
	KERF_EXIT_PROGRAM_MISSING = 127,
};

#define KERF_DEFAULT_RECORDING "run.kerf"
#define KERF_UNLIMITED G_MAXUINT

/* The words of a command line that are not options. */
typedef struct {
	const char *name; /* as the usage spells them, for errors */
	unsigned minimum, maximum;
	KerfCompletion completion;
	const char *const *choices; /* if set, the only words that the first operand may be */
} KerfOperands;

typedef struct {
	const char *command; /* a whole command line */
	const char *purpose; /* a sentence */
} KerfExample;

typedef struct {
	const char **operands; /* ends with NULL */
	unsigned operand_count;
	char **words;   /* all that follows the command's name */
	char **program; /* the end of argv, untouched; NULL unless the command runs a program */
} KerfArguments;

typedef struct {
	const char *name;
	const char *summary; /* a phrase with a capital and no full stop; NULL hides the command */
	const char *usage;   /* what follows "kerf NAME"; one form a line */
	/* Paragraphs, parted by blank lines and refilled. One that is indented stays as it is. */
	const char *description;
	const KerfOptionGroup *const *groups; /* see KERF_GROUPS */
	const KerfExample *examples;          /* see KERF_EXAMPLES */
	KerfOperands operands;
	/* A program is required. It starts after "--", or at the first word past the operands. */
	bool runs_program;
	bool takes_all_words;    /* as the program, unless the first is --help */
	const bool *has_process; /* if this becomes true, a running process stands in for it */
	/*
	 * The status for Kerf's own failure; KERF_EXIT_ERROR if left out. KERF_EXIT_WRAPPER_ERROR
	 * also turns the errors of a program that cannot start into 126 and 127.
	 */
	int failure_status;
	bool refuses_ranks; /* it reruns programs, which one rank of a job cannot do */
	bool has_check;     /* it may exit with KERF_EXIT_CHECK_FAILED */
	/* Returns the exit status, which is ignored if it sets @error. */
	int (*run)(const KerfArguments *arguments, GError **error);
} KerfCommand;

#define KERF_GROUPS(...) ((const KerfOptionGroup *const[]){ __VA_ARGS__, NULL })
#define KERF_EXAMPLES(...) ((const KerfExample[]){ __VA_ARGS__, { NULL, NULL } })

/* Every command's --help, which the parser handles itself. */
extern const KerfOption kerf_help_option;

/* All the options of @command, as const KerfOption *, ending with kerf_help_option. */
GPtrArray *kerf_command_list_options(const KerfCommand *command);

/* The status with which @command exits after @error. */
int kerf_command_get_failure_status(const KerfCommand *command, const GError *error);
/* A paragraph on what its exit statuses mean. */
const char *kerf_command_describe_statuses(const KerfCommand *command);
