# dagward-pod runs in any image, so it is linked statically. It takes the modules' archives by their paths, because
# their targets would bring in the shared libraries.
set(pod_modules dagward_worker dagward_logscan dagward_os dagward_model)
add_executable(dagward-pod worker/pod/main.cpp)

configure_file(worker/pod/static_fmt.cpp.in static_fmt.cpp COPYONLY)
add_library(dagward_static_fmt STATIC ${CMAKE_CURRENT_BINARY_DIR}/static_fmt.cpp)
# Without optimisation, each template that it uses is there for the modules too.
target_compile_options(dagward_static_fmt PRIVATE -O0)
set(pod_targets dagward-pod dagward_static_fmt)

# A sanitizer cannot be linked statically. So such a build compiles the code a second time, without it.
if(DAGWARD_SANITIZE OR DAGWARD_FUZZ)
  add_library(dagward_unsanitized STATIC)
  get_target_property(standard_headers dagward_precompiled PRECOMPILE_HEADERS)
  target_precompile_headers(dagward_unsanitized PRIVATE ${standard_headers})
  foreach(module IN LISTS pod_modules)
    get_target_property(sources ${module} SOURCES)
    list(FILTER sources EXCLUDE REGEX "/worker/(container|pool|service)/[^/]*$|/os/loop\\.cpp$")
    target_sources(dagward_unsanitized PRIVATE ${sources})
  endforeach()
  set(pod_modules dagward_unsanitized)
  list(APPEND pod_targets dagward_unsanitized)
endif()

foreach(target IN LISTS pod_targets)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src
                                               $<TARGET_PROPERTY:dagward_worker,INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
endforeach()

list(TRANSFORM pod_modules REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE pod_archives)
function(dagward_link_statically program)
  add_dependencies(${program} ${pod_modules})
  target_link_options(${program} PRIVATE -fno-sanitize=all -static -Wl,--gc-sections)
  target_link_libraries(${program} PRIVATE ${pod_archives} dagward_static_fmt utf8proc
                                           -Wl,--start-group ${RE2_STATIC_LDFLAGS} -Wl,--end-group)
endfunction()

dagward_link_statically(dagward-pod)
# Each pod is sent the whole program, so it has no symbols.
target_link_options(dagward-pod PRIVATE -s)
