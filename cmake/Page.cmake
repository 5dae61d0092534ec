# The HTML report's script and style, bundled from web/ and compiled into kerf_render.
if(NOT KERF_HTML)
	return()
endif()
find_program(NPM npm)
if(NOT NPM)
	message(FATAL_ERROR "The HTML report needs npm. Install it, or configure with -DKERF_HTML=OFF.")
endif()
find_program(COMPILE_RESOURCES glib-compile-resources REQUIRED)

set(web ${PROJECT_SOURCE_DIR}/web)
set(stage ${PROJECT_BINARY_DIR}/page)
file(MAKE_DIRECTORY ${stage})
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS ${web}/src/*)

# The packages go into the build folder, so that a build leaves the sources alone.
add_custom_command(OUTPUT ${stage}/licences.txt
	COMMAND ${CMAKE_COMMAND} -E copy ${web}/package.json ${web}/package-lock.json .
	COMMAND ${NPM} ci --omit=dev --ignore-scripts --prefer-offline --no-audit --no-fund
		--loglevel=error
	COMMAND sh -c "cd node_modules && tail -v -n +1 uplot/LICENSE d3-*/LICENSE internmap/LICENSE > ../licences.txt"
	DEPENDS ${web}/package-lock.json WORKING_DIRECTORY ${stage}
	COMMENT "Installing the page's packages" VERBATIM)
add_custom_command(OUTPUT ${stage}/resources.c
	COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${stage}/node_modules
		node_modules/.bin/esbuild ${web}/src/main.ts --bundle --minify --target=es2022
		--log-level=warning --outfile=page.js
	COMMAND ${COMPILE_RESOURCES} --generate-source --c-name kerf_page
		--target resources.c ${web}/resources.xml
	DEPENDS ${stage}/licences.txt ${page_sources} ${web}/resources.xml
	WORKING_DIRECTORY ${stage} COMMENT "Bundling the page" VERBATIM)

target_sources(kerf_render PRIVATE ${stage}/resources.c)
set_source_files_properties(${stage}/resources.c PROPERTIES COMPILE_OPTIONS -Wno-missing-prototypes)
set_source_files_properties(src/render/page/assets.c PROPERTIES COMPILE_DEFINITIONS KERF_HAS_PAGE)
