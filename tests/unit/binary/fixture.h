/* Small programs, built at test time in a scratch directory that is also the working one. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "binary/site.h"
#include "expect.h"
#include "scratch.h"

static inline G_GNUC_PRINTF(1, 0) char *run_v(const char *format, va_list arguments)
{
	g_autofree char *command = g_strdup_vprintf(format, arguments);
	char *argv[] = { "/bin/sh", "-ec", command, NULL };
	char *output = NULL;
	int status = -1;

	g_spawn_sync(NULL, argv, NULL, 0, NULL, NULL, &output, NULL, &status, NULL);
	if (status != 0)
		fail_msg("this failed: %s", command);
	return output;
}

/* Runs a shell command, which must succeed, and returns what it printed. */
static inline G_GNUC_PRINTF(1, 2) char *capture(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *output = run_v(format, arguments);
	va_end(arguments);
	return output;
}

#define run(...) g_free(capture(__VA_ARGS__))

/* Skips the test unless the first word of @command is installed. */
static inline void require(const char *command)
{
	char *program = g_strndup(command, strcspn(command, " "));
	char *path = g_find_program_in_path(program);
	bool is_missing = !path;

	if (is_missing)
		print_message("%s is not installed\n", program);
	g_free(program);
	g_free(path);
	if (is_missing)
		skip();
}

static inline int enter_offline(void **state)
{
	g_unsetenv("DEBUGINFOD_URLS");
	return scratch_enter(state);
}

static inline void write_file(const char *path, const char *text)
{
	assert_true(g_file_set_contents(path, text, -1, NULL));
}

static inline KerfBinary *open_binary(const char *path)
{
	g_autoptr(GError) error = NULL;
	KerfBinary *binary = kerf_binary_open(path, NULL, NULL, &error);

	if (!binary)
		fail_msg("%s", error->message);
	return binary;
}

/* Compiles @source, saved as @file, into the program "app". */
static inline KerfBinary *build(const char *compiler, const char *file, const char *source)
{
	require(compiler);
	write_file(file, source);
	run("%s %s -o app", compiler, file);
	return open_binary("app");
}

static inline KerfBinary *open_library(const char *name)
{
	require("gcc");

	g_autofree char *path = capture("gcc -print-file-name=%s", name);

	return open_binary(g_strchomp(path));
}

static inline KerfSite *parse(const char *text)
{
	g_autoptr(GError) error = NULL;
	KerfSite *site = kerf_site_parse(text, &error);

	if (!site)
		fail_msg("%s", error->message);
	return site;
}

static inline GPtrArray *match(KerfBinary *binary, const char *text)
{
	g_autoptr(KerfSite) site = parse(text);

	return kerf_site_match(site, binary, NULL);
}

static inline const KerfFunction *match_one(KerfBinary *binary, const char *text)
{
	g_autoptr(GPtrArray) functions = match(binary, text);

	if (functions->len != 1)
		fail_msg("%s matches %u functions", text, functions->len);
	return functions->pdata[0];
}

static inline int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* @expected lists the name of each match, sorted and joined by " | ". */
static inline void assert_matches(KerfBinary *binary, const char *text, const char *expected)
{
	g_autoptr(GPtrArray) names = match(binary, text);

	for (size_t i = 0; i < names->len; i++)
		names->pdata[i] = (char *)kerf_binary_get_function_name(binary, names->pdata[i]);
	g_ptr_array_sort(names, compare_strings);
	g_ptr_array_add(names, NULL);

	g_autofree char *found = g_strjoinv(" | ", (char **)names->pdata);

	if (!g_str_equal(found, expected))
		fail_msg("%s matches \"%s\", not \"%s\"", text, found, expected);
}

static inline void assert_hint(KerfBinary *binary, const char *text, const char *part)
{
	g_autoptr(KerfSite) site = parse(text);
	g_autofree char *hint = kerf_site_explain_miss(site, &binary, 1);

	assert_matches(binary, text, "");
	assert_non_null(hint);
	assert_contains(hint, part);
}
