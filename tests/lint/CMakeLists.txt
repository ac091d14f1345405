# Scripts and users compile these programs. This target is never built: it gives clang-tidy their flags.
file(GLOB programs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bench/*/*.c
  ${PROJECT_SOURCE_DIR}/examples/first.c ${PROJECT_SOURCE_DIR}/tests/install/consumer/*.c)
add_library(linted_only OBJECT EXCLUDE_FROM_ALL ${programs})
target_link_libraries(linted_only PRIVATE ilium_headers $<TARGET_NAME_IF_EXISTS:MPI::MPI_C>)
target_compile_definitions(linted_only PRIVATE SOLVES_OWN_ROWS=1)

get_filename_component(python_programs ${Python3_EXECUTABLE} DIRECTORY)
foreach(header mkl superlu_ddefs)
  find_path(${header}_INCLUDE_DIR ${header}.h
    HINTS ${python_programs}/../include PATH_SUFFIXES mkl superlu-dist)
  if(${header}_INCLUDE_DIR)
    target_include_directories(linted_only SYSTEM PRIVATE ${${header}_INCLUDE_DIR})
  endif()
endforeach()
