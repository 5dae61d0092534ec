# The targets of tests/fuzz: under libFuzzer, and as tests that replay what it found.
if(NOT KERF_FUZZ AND NOT KERF_BUILD_TESTS)
	return()
endif()

# Packed tightly, since it is also a seed.
add_executable(fuzz-subject tests/fuzz/subject.c)
target_include_directories(fuzz-subject PRIVATE include)
target_compile_options(fuzz-subject PRIVATE -O1 -g -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.)
target_link_options(fuzz-subject PRIVATE LINKER:-z,noseparate-code,-z,norelro)

file(GLOB fuzz_targets CONFIGURE_DEPENDS tests/fuzz/targets/*.c)
add_library(fuzz_harness STATIC tests/fuzz/harness.c tests/fuzz/commands.c ${fuzz_targets})
target_include_directories(fuzz_harness PUBLIC tests/fuzz)
target_compile_definitions(fuzz_harness PRIVATE FUZZ_SUBJECT="$<TARGET_FILE:fuzz-subject>")
target_link_libraries(fuzz_harness PUBLIC kerf_history kerf_tune kerf_query kerf_render)
add_dependencies(fuzz_harness fuzz-subject)

# Compiled in every build of the tests, so that it is linted.
add_library(fuzz_entry OBJECT tests/fuzz/fuzzer.c tests/fuzz/mutator.c)
target_link_libraries(fuzz_entry PUBLIC fuzz_harness)
if(KERF_FUZZ)
	add_executable(kerf-fuzzer)
	target_link_libraries(kerf-fuzzer fuzz_entry)
	target_link_options(kerf-fuzzer PRIVATE -fsanitize=fuzzer LINKER:--wrap=kerf_guard_start)
endif()

add_executable(fuzz-replay tests/fuzz/replay.c)
target_link_libraries(fuzz-replay fuzz_harness)
file(GLOB fuzz_names CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/tests/fuzz/findings
	tests/fuzz/findings/*)
foreach(name ${fuzz_names})
	file(GLOB inputs CONFIGURE_DEPENDS tests/fuzz/findings/${name}/*)
	if(KERF_SANITIZE)
		add_test(NAME fuzz_${name} COMMAND fuzz-replay ${name} ${inputs})
		set_tests_properties(fuzz_${name} PROPERTIES ENVIRONMENT
			"G_SLICE=always-malloc;ASAN_OPTIONS=max_allocation_size_mb=256:quarantine_size_mb=16")
	endif()
endforeach()
