# The standard headers take longer to parse than most of our files take to compile.
add_library(dagward_precompiled OBJECT precompiled.cpp)
target_precompile_headers(dagward_precompiled PRIVATE
  <algorithm> <chrono> <deque> <expected> <filesystem> <functional> <map> <memory> <optional> <set> <span> <string>
  <unordered_map> <vector>)

# A module is a library of the files in its folder, but for a main.cpp.
function(dagward_module name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(dagward_${name} STATIC ${sources})
  target_include_directories(dagward_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(dagward_${name} PUBLIC ${ARGN})
  target_precompile_headers(dagward_${name} REUSE_FROM dagward_precompiled)
endfunction()

dagward_module(model fmt::fmt nlohmann_json::nlohmann_json ${UTF8PROC})
dagward_module(os dagward_model Boost::headers Threads::Threads)
dagward_module(schedule dagward_model ${CCTZ})
dagward_module(dagfile dagward_os dagward_schedule yaml-cpp)
dagward_module(engine dagward_model dagward_schedule)
