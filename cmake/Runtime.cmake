# The runtime runs between any two instructions of the program: no vector registers, no calls that
# the compiler invents, and every symbol bound before it starts.
file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS src/runtime/*.c)
add_library(kerf-rt MODULE ${runtime_sources} src/arch/x86_64/walk.c src/arch/x86_64/hooks.S
	src/arch/x86_64/system_call.S)
target_link_libraries(kerf-rt PRIVATE kerf_common_settings)
target_compile_options(kerf-rt PRIVATE
	$<$<COMPILE_LANGUAGE:C>:-O2 -ffreestanding -mgeneral-regs-only -fno-stack-protector
		-fasynchronous-unwind-tables -fvisibility=hidden -U_FORTIFY_SOURCE>
	$<$<COMPILE_LANGUAGE:ASM>:-g0>)
# The entry point is how Kerf finds the structure of wire/attach.h in a running program.
target_link_options(kerf-rt PRIVATE -nostartfiles LINKER:-z,now,-z,initfirst,-z,nodelete,-z,defs
	LINKER:-e,kerf_rt_control)
set_target_properties(kerf-rt PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kerf)
install(TARGETS kerf-rt LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/kerf)

# The replayer has no libc, and lives at KERF_REPLAYER_START of src/arch/replay.h.
file(GLOB replayer_sources CONFIGURE_DEPENDS src/replayer/*.c)
add_executable(kerf-replayer ${replayer_sources} src/arch/x86_64/replay.S)
target_link_libraries(kerf-replayer PRIVATE kerf_common_settings)
target_compile_options(kerf-replayer PRIVATE
	$<$<COMPILE_LANGUAGE:C>:-O3 -fPIE -ffreestanding -fno-stack-protector -U_FORTIFY_SOURCE>)
target_link_options(kerf-replayer PRIVATE -static -nostdlib -no-pie
	LINKER:-Ttext-segment=0x200000000000,--no-relax)
set_target_properties(kerf-replayer PROPERTIES
	RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kerf)
install(TARGETS kerf-replayer RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR}/kerf)

add_executable(kerf-launcher src/launcher/main.c)
target_link_libraries(kerf-launcher PRIVATE kerf_common_settings)
target_link_options(kerf-launcher PRIVATE LINKER:-z,now)
set_target_properties(kerf-launcher PROPERTIES
	RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kerf)
install(TARGETS kerf-launcher RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR}/kerf)
