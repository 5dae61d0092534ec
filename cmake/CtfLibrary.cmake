# libkerf-ctf as other programs get it. The command links its own copy, which may be sanitized.
file(GLOB_RECURSE ctf_sources CONFIGURE_DEPENDS src/ctf/*.c)
add_library(kerf-ctf-objects OBJECT EXCLUDE_FROM_ALL ${ctf_sources})
target_link_libraries(kerf-ctf-objects PRIVATE kerf_common_settings)
set_target_properties(kerf-ctf-objects PROPERTIES
	POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

add_library(kerf-ctf SHARED $<TARGET_OBJECTS:kerf-ctf-objects>)
add_library(kerf-ctf-static STATIC $<TARGET_OBJECTS:kerf-ctf-objects>)
foreach(library kerf-ctf kerf-ctf-static)
	target_include_directories(${library} INTERFACE
		$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
		$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
	set_target_properties(${library} PROPERTIES OUTPUT_NAME kerf-ctf LINKER_LANGUAGE C)
endforeach()

set(version_script ${PROJECT_SOURCE_DIR}/src/ctf/libkerf-ctf.map)
target_link_options(kerf-ctf PRIVATE "-Wl,--version-script=${version_script}")
set_target_properties(kerf-ctf PROPERTIES
	VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${version_script} EXPORT_NAME ctf)
set_target_properties(kerf-ctf-static PROPERTIES EXPORT_NAME ctf_static)
if(top_level)
	set_target_properties(kerf-ctf kerf-ctf-static PROPERTIES
		LIBRARY_OUTPUT_DIRECTORY lib ARCHIVE_OUTPUT_DIRECTORY lib)
endif()

# A project that embeds Kerf has no library to ship unless it asks for shared ones.
add_library(kerf::ctf_static ALIAS kerf-ctf-static)
if(BUILD_SHARED_LIBS)
	add_library(kerf::ctf ALIAS kerf-ctf)
else()
	add_library(kerf::ctf ALIAS kerf-ctf-static)
endif()

if(NOT KERF_INSTALL_LIBRARY)
	set_target_properties(kerf-ctf kerf-ctf-static PROPERTIES EXCLUDE_FROM_ALL ON)
	return()
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/kerf)
install(TARGETS kerf-ctf kerf-ctf-static EXPORT kerf)
install(FILES include/kerf/ctf.h include/kerf/ctf_value.h
	DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/kerf)
install(EXPORT kerf NAMESPACE kerf:: FILE kerf-targets.cmake DESTINATION ${package_dir})
include(CMakePackageConfigHelpers)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/kerf-config-version.cmake
	COMPATIBILITY SameMajorVersion)
install(FILES cmake/kerf-config.cmake ${PROJECT_BINARY_DIR}/kerf-config-version.cmake
	DESTINATION ${package_dir})

# The paths start from the .pc file, so that the prefix can be chosen at install time, or moved.
file(RELATIVE_PATH pc_to_include
	${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/kerf-ctf.pc.in kerf-ctf.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/kerf-ctf.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
