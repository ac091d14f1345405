ilium_sources(factors.c pace.c replay.c resident_inverse.c resident_matrix.c resident_plan.c
              sparse.c store.c substitute.c tasks.c)
if(MPI_C_FOUND)
  add_subdirectory(mpi)
endif()
add_subdirectory(parsec)
if(ILIUM_STARPU)
  add_subdirectory(starpu)
endif()
