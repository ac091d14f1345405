# A user's project. It takes an installed Ilium, or the sources in ILIUM_SOURCE.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C)

if(ILIUM_SOURCE)
  include(FetchContent)
  FetchContent_Declare(ilium SOURCE_DIR ${ILIUM_SOURCE})
  FetchContent_MakeAvailable(ilium)
else()
  find_package(ilium 0.1 REQUIRED OPTIONAL_COMPONENTS mpi)
endif()

add_executable(with_shared main.c)
target_link_libraries(with_shared PRIVATE ilium::ilium)

add_executable(with_static main.c)
target_link_libraries(with_static PRIVATE ilium::static)

if(TARGET ilium::mpi)
  add_executable(with_ranks ranks.c)
  target_link_libraries(with_ranks PRIVATE ilium::mpi)
endif()
