cmake_minimum_required(VERSION 3.22)
project(ilium VERSION 0.1.0 LANGUAGES C DESCRIPTION "A sparse direct solver for GPUs and CPUs")

option(ILIUM_GPU "Build the GPU module where CUDA is found" ON)
set(ILIUM_HIP "" CACHE STRING "AMD cards to build the GPU module for, such as gfx906,gfx90a")
option(ILIUM_HIP_CHECK "Only check that the kernels compile for those cards" OFF)
option(ILIUM_STARPU "Build the StarPU executor" OFF)
option(ILIUM_TESTS "Build the tests" OFF)
option(ILIUM_WERROR "Treat compiler warnings as errors" OFF)
set(ILIUM_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
set(ILIUM_DATA "" CACHE PATH "A folder with matrices/ and formats/, for the tests that read them")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
elseif(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  add_compile_options(-O3) # inside a project that names no build type
endif()

include(GNUInstallDirs)
include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(src)
add_subdirectory(cli)
if(SKBUILD_PROJECT_NAME STREQUAL "ilium")
  include(cmake/Wheel.cmake)
  return()
endif()
include(cmake/Install.cmake)

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(integrations/petsc)
  add_subdirectory(bench)
endif()

if(ILIUM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
