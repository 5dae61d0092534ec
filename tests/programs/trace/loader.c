/* Follows its arguments: open PATH, isolate PATH, run, close, or a plugin's opener and a PATH. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
	void *library = dlopen(NULL, RTLD_NOW);

	while (library && *++argv) {
		if (!strcmp(*argv, "open")) {
			library = dlopen(*++argv, RTLD_LAZY);
		} else if (!strcmp(*argv, "isolate")) {
			library = dlmopen(LM_ID_NEWLM, *++argv, RTLD_NOW);
		} else if (!strcmp(*argv, "run")) {
			printf("%ld\n", ((long (*)(void))dlsym(library, "run_plugin"))());
		} else if (!strcmp(*argv, "close")) {
			dlclose(library);
		} else {
			void *(*open_library)(const char *) = dlsym(library, *argv);

			library = open_library(*++argv);
		}
	}
	if (!library)
		fprintf(stderr, "%s\n", dlerror());
	return !library;
}
