# The kerf command, and the man pages and completion scripts that go with it.

# Where the installed runtime is, seen from the installed command.
file(RELATIVE_PATH private_dir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/kerf)
set_source_files_properties(src/base/system/install.c PROPERTIES
	COMPILE_DEFINITIONS KERF_PRIVATE_DIR="${private_dir}")

# kerf_embed_text(PATH) writes the file as a C string literal, to be included as "NAME.inc".
function(kerf_embed_text path)
	get_filename_component(name ${path} NAME)
	file(READ ${path} hex HEX)
	string(REGEX REPLACE "(..)" "\\\\x\\1" escaped ${hex})
	file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "\"@escaped@\"\n" @ONLY)
	set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
endfunction()

kerf_embed_text(src/cli/shell/kerf.bash)
kerf_embed_text(src/cli/shell/kerf.zsh)

# A library, so that unit tests can link with it. They bring their own main().
kerf_module(cli kerf_advise kerf_history kerf_bench kerf_causal kerf_extract kerf_tune kerf_exchange kerf_analysis kerf_record kerf_render
	kerf_query kerf_target kerf_profile)
target_include_directories(kerf_cli PRIVATE ${PROJECT_BINARY_DIR}/embedded)
get_target_property(cli_sources kerf_cli SOURCES)
list(FILTER cli_sources EXCLUDE REGEX "/src/cli/main\\.c$")
set_target_properties(kerf_cli PROPERTIES SOURCES "${cli_sources}")

add_executable(kerf src/cli/main.c)
target_link_libraries(kerf kerf_cli)
set_target_properties(kerf PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)
if(TARGET kerf-rt)
	add_dependencies(kerf kerf-rt kerf-replayer kerf-launcher)
endif()

add_custom_command(OUTPUT man1/kerf.1
	COMMAND ${CMAKE_COMMAND} -E rm -rf man1
	COMMAND ${CMAKE_COMMAND} -E make_directory man1
	COMMAND kerf __manual man1
	DEPENDS kerf COMMENT "Writing the man pages" VERBATIM)
add_custom_target(manual ALL DEPENDS man1/kerf.1)

install(TARGETS kerf)
install(FILES include/kerf/probe.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/kerf)
install(DIRECTORY ${PROJECT_BINARY_DIR}/man1 TYPE MAN)
install(FILES src/cli/shell/kerf.bash RENAME kerf
	DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
set(KERF_ZSH_COMPLETION_DIR ${CMAKE_INSTALL_DATADIR}/zsh/site-functions CACHE STRING
	"Where zsh's completion function is installed")
install(FILES src/cli/shell/kerf.zsh RENAME _kerf DESTINATION ${KERF_ZSH_COMPLETION_DIR})
install(FILES README.md TYPE DOC OPTIONAL)
install(DIRECTORY docs TYPE DOC)

include(cmake/Package.cmake)
