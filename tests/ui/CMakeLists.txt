find_program(NODE node REQUIRED)

dagward_npm_packages()

# Node 18 cannot read TypeScript, so each test file is bundled first.
file(GLOB test_files CONFIGURE_DEPENDS *.test.ts)
file(GLOB test_sources CONFIGURE_DEPENDS *.ts)
add_custom_command(
  OUTPUT bundled
  COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=node_modules node_modules/.bin/esbuild ${test_files} --outdir=.
          --out-extension:.js=.mjs --bundle --external:playwright-core --platform=node --target=node18 --format=esm
          --sourcemap --log-level=warning
  COMMAND ${CMAKE_COMMAND} -E touch bundled
  DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/node_modules/.package-lock.json ${test_sources} dagward_ui
  COMMENT "Bundling the web page's tests"
  VERBATIM)
add_custom_target(ui_tests ALL DEPENDS bundled)
add_dependencies(ui_tests dagward)

function(add_page_test name file)
  add_test(NAME Page.${name} COMMAND ${NODE} --enable-source-maps ${file}.test.mjs)
  set_tests_properties(Page.${name} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77 ENVIRONMENT
                       "TESTED_DAGWARD=$<TARGET_FILE:dagward>;TESTED_SOURCE=${PROJECT_SOURCE_DIR};${ARGN}")
endfunction()

# A file that drives a browser is run once for each.
foreach(file IN LISTS test_files)
  get_filename_component(name ${file} NAME_WE)
  file(STRINGS ${file} uses_browser REGEX "describePage\\(")
  if(uses_browser)
    add_page_test(${name}.chromium ${name} TESTED_BROWSER=chromium)
    add_page_test(${name}.firefox ${name} TESTED_BROWSER=firefox)
  else()
    add_page_test(${name} ${name})
  endif()
endforeach()
