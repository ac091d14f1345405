if(NOT TARGET superlu_real OR ILIUM_SANITIZE)
  return()
endif()
set_target_properties(superlu_real superlu_complex PROPERTIES EXCLUDE_FROM_ALL OFF)

add_library(superlu_disguise MODULE disguise.c)
target_link_libraries(superlu_disguise PRIVATE MPI::MPI_C ${CMAKE_DL_LIBS})
set_target_properties(superlu_disguise PROPERTIES C_VISIBILITY_PRESET default)

get_directory_property(crowded DIRECTORY ../mpi DEFINITION crowded)
add_test(NAME superlu
  COMMAND Python3::Interpreter -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_property(TEST superlu PROPERTY ENVIRONMENT ${crowded} ILIUM_MPIEXEC=${MPIEXEC_EXECUTABLE}
  ILIUM_BUILD=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_SOURCE_DIR}/bench)
