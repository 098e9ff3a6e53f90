cmake_minimum_required(VERSION 3.25)

find_program(CCACHE ccache)
if(CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # Without this sloppiness, ccache gives up on files that use a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

project(dagward VERSION 0.1.0 LANGUAGES CXX)

option(DAGWARD_TESTS "Build the tests" OFF)
option(DAGWARD_FUZZ "Build the fuzz targets; takes Clang" OFF)
option(DAGWARD_WERROR "Treat compiler warnings as errors" OFF)
set(DAGWARD_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})

# Designated initialisers leave fields to their defaults on purpose.
add_compile_options(-pthread -Wall -Wextra -Wshadow -Wconversion -Wno-missing-field-initializers
                    -ffile-prefix-map=${CMAKE_SOURCE_DIR}/=)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
if(DAGWARD_WERROR)
  add_compile_options(-Werror)
endif()
if(DAGWARD_SANITIZE)
  add_compile_options(-fsanitize=${DAGWARD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${DAGWARD_SANITIZE})
endif()

if(DAGWARD_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(PostgreSQL REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
find_library(CCTZ cctz REQUIRED)
find_library(UTF8PROC utf8proc REQUIRED)

add_subdirectory(src)

if(DAGWARD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(DAGWARD_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
