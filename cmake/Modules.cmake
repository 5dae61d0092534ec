# Settings for all of Kerf's code, and for the part that runs in the kerf process.
add_library(kerf_common_settings INTERFACE)
target_include_directories(kerf_common_settings INTERFACE src include)
target_compile_definitions(kerf_common_settings INTERFACE
	_GNU_SOURCE KERF_VERSION="${PROJECT_VERSION}")
target_compile_options(kerf_common_settings INTERFACE
	-Wall -Wextra $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes -Wshadow>
	$<$<BOOL:${KERF_WERROR}>:-Werror> -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)

add_library(kerf_host_settings INTERFACE)
target_link_libraries(kerf_host_settings INTERFACE kerf_common_settings)
if(KERF_FUZZ)
	# UBSAN_OPTIONS says whether a run goes on after undefined behaviour.
	set(sanitizers -fsanitize=address,undefined,fuzzer-no-link)
	target_compile_options(kerf_host_settings INTERFACE
		-Wno-missing-field-initializers -Wno-string-concatenation -Wno-unused-variable)
elseif(KERF_SANITIZE)
	set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
endif()
if(sanitizers)
	target_compile_options(kerf_host_settings INTERFACE ${sanitizers})
	target_link_options(kerf_host_settings INTERFACE ${sanitizers})
endif()

# kerf_module(NAME LIBRARY...) builds src/NAME as kerf_NAME, and each tests/unit/NAME/X_test.c
# as the test NAME_X_test.
function(kerf_module name)
	file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.c)
	if(NOT sources)
		add_library(kerf_${name} INTERFACE)
		return()
	endif()
	add_library(kerf_${name} STATIC ${sources})
	target_link_libraries(kerf_${name} PUBLIC kerf_host_settings ${ARGN})
	if(NOT KERF_BUILD_TESTS)
		return()
	endif()
	file(GLOB tests CONFIGURE_DEPENDS tests/unit/${name}/*_test.c)
	foreach(source ${tests})
		get_filename_component(test ${source} NAME_WE)
		add_executable(${name}_${test} ${source})
		set_target_properties(${name}_${test} PROPERTIES RUNTIME_OUTPUT_DIRECTORY unit)
		target_include_directories(${name}_${test} PRIVATE tests/unit)
		target_link_libraries(${name}_${test} kerf_${name} kerf_base PkgConfig::CMOCKA)
		add_test(NAME ${name}_${test} COMMAND ${name}_${test})
	endforeach()
endfunction()
