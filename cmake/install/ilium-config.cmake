# Only a project that asks for the component mpi needs MPI.
include(${CMAKE_CURRENT_LIST_DIR}/ilium_targets.cmake)

if("mpi" IN_LIST ilium_FIND_COMPONENTS AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/ilium_mpi.cmake)
  find_package(MPI QUIET COMPONENTS C)
  if(MPI_C_FOUND)
    include(${CMAKE_CURRENT_LIST_DIR}/ilium_mpi.cmake)
    set(ilium_mpi_FOUND TRUE)
  endif()
endif()

foreach(ilium_component ${ilium_FIND_COMPONENTS})
  if(ilium_FIND_REQUIRED_${ilium_component} AND NOT ilium_${ilium_component}_FOUND)
    set(ilium_FOUND FALSE)
    string(CONCAT ilium_NOT_FOUND_MESSAGE "There is no component ${ilium_component}. The only one is "
      "mpi, which needs an Ilium that was built with MPI, and a project that enables C.")
  endif()
endforeach()
