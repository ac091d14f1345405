if(NOT TARGET ilium_petsc OR ILIUM_SANITIZE)
  return()
endif()

add_executable(petsc_program program.c)
target_link_libraries(petsc_program PRIVATE PkgConfig::PETSc MPI::MPI_C)

get_directory_property(crowded DIRECTORY ../mpi DEFINITION crowded)
add_test(NAME petsc
  COMMAND Python3::Interpreter -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_property(TEST petsc PROPERTY ENVIRONMENT ${crowded} ILIUM_MPIEXEC=${MPIEXEC_EXECUTABLE}
  ILIUM_PROGRAM=$<TARGET_FILE:petsc_program> ILIUM_PLUGIN=$<TARGET_FILE:ilium_petsc>)
