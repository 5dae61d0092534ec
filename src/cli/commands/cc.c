#include "tune/cc.h"
#include "cli/command.h"

static int run(const KerfArguments *arguments, GError **error)
{
	return kerf_cc((const char *const *)arguments->program, error) ? KERF_EXIT_OK
								       : KERF_EXIT_CHECK_FAILED;
}

const KerfCommand kerf_command_cc = {
	.name = "cc",
	.summary = "Compile with clang, making a function of each outer loop",
	.usage = "ARGUMENT...",
	.description = "Takes clang's arguments. Each outer loop of a source file becomes a "
		       "function that is named "
		       "after the file and the line, as loop_solver_c_42, so that it can be "
		       "listed, traced, "
		       "captured and tuned like any other. It needs clang and LLVM's opt.",
	.examples = KERF_EXAMPLES(
		{ "kerf cc -O2 solver.c -o solver", "Build a program whose loops are functions." }),
	.takes_all_words = true,
	.has_check = true,
	.run = run,
};
