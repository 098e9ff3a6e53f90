# The standard headers take longer to parse than most of our files take to compile.
add_library(dagward_precompiled OBJECT precompiled.cpp)
target_precompile_headers(dagward_precompiled PRIVATE
  <algorithm> <chrono> <deque> <expected> <filesystem> <functional> <map> <memory> <optional> <set> <span> <string>
  <unordered_map> <vector>)

# A module is a library of the files in its folder and the rooms below it, but for a main.cpp.
function(dagward_module name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(dagward_${name} STATIC ${sources})
  target_include_directories(dagward_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(dagward_${name} PUBLIC ${ARGN})
  target_precompile_headers(dagward_${name} REUSE_FROM dagward_precompiled)
  # A worker must stay small, and the linker can leave out only whole objects.
  if(NOT name MATCHES "^(model|os|logscan|worker)$")
    dagward_compile_folders_whole(dagward_${name})
  endif()
endfunction()

dagward_module(model Boost::headers fmt::fmt nlohmann_json::nlohmann_json PkgConfig::RE2 ${UTF8PROC})
dagward_module(os dagward_model Threads::Threads)
dagward_module(schedule dagward_model ${CCTZ})
dagward_module(logscan dagward_os)
dagward_module(dagfile dagward_logscan dagward_schedule yaml-cpp)
dagward_module(crontab dagward_dagfile)
dagward_module(engine dagward_model dagward_schedule)
dagward_module(worker dagward_logscan)

include(worker/pod/program.cmake)
add_executable(dagward-worker worker/main.cpp)
add_executable(dagward-tasks worker/service/main.cpp)
foreach(program dagward-worker dagward-tasks)
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR}/src
                                                $<TARGET_PROPERTY:dagward_worker,INTERFACE_INCLUDE_DIRECTORIES>)
endforeach()
target_link_libraries(dagward-tasks PRIVATE dagward_worker)
if(DAGWARD_SANITIZE OR DAGWARD_FUZZ)
  target_link_libraries(dagward-worker PRIVATE dagward_worker)
else()
  # A static worker starts sooner, takes less memory, and has less to copy for each task in a cgroup of version 2.
  dagward_link_statically(dagward-worker)
endif()

# libpq and libcurl are loaded when they are first needed, so only their headers count here.
dagward_module(store dagward_os)
target_include_directories(dagward_store SYSTEM PUBLIC ${PostgreSQL_INCLUDE_DIRS})
file(GLOB migration_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/migrations/*.sql)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${migration_files})
foreach(file IN LISTS migration_files)
  file(READ ${file} sql)
  string(APPEND MIGRATIONS "R\"migration(${sql})migration\",\n")
endforeach()
configure_file(store/migrations.cpp.in migrations.cpp @ONLY)
target_sources(dagward_store PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/migrations.cpp)

set_source_files_properties(model/version.cpp PROPERTIES COMPILE_DEFINITIONS DAGWARD_VERSION="${PROJECT_VERSION}"
                                                         SKIP_PRECOMPILE_HEADERS ON)

dagward_module(alert dagward_logscan dagward_schedule)
target_include_directories(dagward_alert SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
dagward_module(kubernetes dagward_worker OpenSSL::SSL yaml-cpp)

add_subdirectory(ui)
dagward_module(api dagward_os dagward_ui OpenSSL::Crypto PkgConfig::PROMETHEUS)
file(GLOB openapi_parts CONFIGURE_DEPENDS api/openapi/*.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${openapi_parts})
foreach(file IN LISTS openapi_parts)
  file(READ ${file} json)
  string(APPEND OPENAPI "R\"openapi(${json})openapi\",\n")
endforeach()
configure_file(api/openapi/openapi.cpp.in openapi.cpp @ONLY)
target_sources(dagward_api PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/openapi.cpp)

dagward_module(daemon dagward_alert dagward_api dagward_dagfile dagward_engine dagward_kubernetes dagward_store
               dagward_worker spdlog::spdlog)
dagward_module(cli dagward_crontab dagward_daemon CLI11::CLI11)

add_executable(dagward cli/main.cpp)
target_link_libraries(dagward PRIVATE dagward_cli)
# What the linker leaves out or packs is neither read at each command's start nor kept in the daemon's memory.
target_link_options(dagward PRIVATE -Wl,--gc-sections,-z,pack-relative-relocs)
add_subdirectory(airflow)
add_dependencies(dagward dagward-worker dagward-tasks dagward-pod airflow_program)
