# It reads SuperLU_DIST's structures, so it is built for the headers found. It links none of the
# library, which is the program's own.
find_path(superlu_ddefs_INCLUDE_DIR superlu_ddefs.h PATH_SUFFIXES superlu-dist superlu_dist)
if(superlu_ddefs_INCLUDE_DIR)
  file(STRINGS ${superlu_ddefs_INCLUDE_DIR}/superlu_defs.h known_version
    REGEX "define +SUPERLU_DIST_MAJOR_VERSION +[89]$")
endif()
if(NOT known_version OR NOT TARGET ilium_mpi)
  message(STATUS "Building without the numeric phase for SuperLU_DIST")
  return()
endif()

add_library(superlu_headers INTERFACE)
target_include_directories(superlu_headers SYSTEM INTERFACE ${superlu_ddefs_INCLUDE_DIR})
target_link_libraries(superlu_headers INTERFACE MPI::MPI_C)

add_library(ilium_superlu SHARED blocks.c delivery.c engine.c exports.c phase.c settings.c)
foreach(type d z)
  add_library(ilium_superlu_${type} OBJECT values.c)
  target_compile_definitions(ilium_superlu_${type} PRIVATE ILIUM_TYPE_${type})
  target_link_libraries(ilium_superlu_${type} PRIVATE ilium_headers superlu_headers)
  target_link_libraries(ilium_superlu PRIVATE ilium_superlu_${type})
endforeach()
target_link_libraries(ilium_superlu PRIVATE ilium_mpi_core superlu_headers)

# A preloaded library must not stand in for libilium as well.
target_link_options(ilium_superlu PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(ilium_superlu PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
  INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
if(TARGET ilium_gpu)
  add_dependencies(ilium_superlu ilium_gpu)
endif()
install(TARGETS ilium_superlu)
