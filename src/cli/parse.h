/* Reads the words after a command's name, by that command's declaration. */
#pragma once

#include "cli/command.h"

typedef enum {
	KERF_WORD_END,
	KERF_WORD_OPTION,
	KERF_WORD_OPERAND,
	KERF_WORD_PROGRAM, /* the scanner stays on it: all that follows is the program's */
} KerfWordKind;

typedef struct {
	KerfWordKind kind;
	const char *text;
	const KerfOption *option; /* NULL if the command has no such option */
	const char *value;        /* NULL if the option was given none */
} KerfWord;

/* Tells options from operands and the program. Set the first two fields and zero the rest. */
typedef struct {
	const KerfCommand *command;
	char **next;
	unsigned operand_count;
	bool options_ended;
} KerfScanner;

KerfWord kerf_scanner_next(KerfScanner *scanner);

/*
 * Stores the options among @words in their variables and the rest in @arguments. It stops early,
 * with @wants_help set, at --help. Free @arguments->operands, even after a failure.
 */
bool kerf_parse(const KerfCommand *command, char **words, KerfArguments *arguments,
		bool *wants_help, GError **error);
