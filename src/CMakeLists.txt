# The stages compile once, into objects that make both the shared library and ilium_core, a static
# library whose internals the command and the tests can reach.
add_library(ilium_headers INTERFACE)
target_include_directories(ilium_headers INTERFACE ${PROJECT_SOURCE_DIR}/include .)
target_compile_definitions(ilium_headers INTERFACE ILIUM_VERSION="${PROJECT_VERSION}")
target_link_libraries(ilium_headers INTERFACE ilium_dependencies)

add_library(ilium_core STATIC)
target_link_libraries(ilium_core PUBLIC ilium_headers)

add_library(ilium SHARED)
add_library(ilium::ilium ALIAS ilium)
target_include_directories(ilium INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(ilium PRIVATE ilium_dependencies)
# Binding each symbol at its first call would take longer than a small system's analysis.
target_link_options(ilium PRIVATE LINKER:-z,now
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/install/exports.map)
set_target_properties(ilium PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
set_property(TARGET ilium APPEND PROPERTY INSTALL_RPATH $ORIGIN) # for the GPU module

set(scalar_types d s z c)

function(add_stages library)
  foreach(part untyped ${scalar_types})
    add_library(${library}_${part} OBJECT)
    target_link_libraries(${library}_${part} PRIVATE ilium_headers ${ARGN})
    target_compile_definitions(${library}_${part} PRIVATE ILIUM_TYPE_${part})
    target_sources(${library}_core PRIVATE $<TARGET_OBJECTS:${library}_${part}>)
    target_sources(${library} PRIVATE $<TARGET_OBJECTS:${library}_${part}>)
  endforeach()
endfunction()
add_stages(ilium)

function(ilium_sources)
  target_sources(ilium_untyped PRIVATE ${ARGN})
endfunction()

function(ilium_mpi_sources)
  target_sources(ilium_mpi_untyped PRIVATE ${ARGN})
endfunction()

# Files that include support/scalar.h, compiled once for each scalar type.
function(ilium_typed_sources)
  foreach(type ${scalar_types})
    target_sources(ilium_${type} PRIVATE ${ARGN})
  endforeach()
endfunction()

function(ilium_mpi_typed_sources)
  foreach(type ${scalar_types})
    target_sources(ilium_mpi_${type} PRIVATE ${ARGN})
  endforeach()
endfunction()

# ilium_mpi holds its own copy of the stages, whose internals libilium does not export. The command
# and the tests link the same objects as ilium_mpi_core.
if(MPI_C_FOUND)
  add_library(ilium_mpi_core STATIC)
  target_link_libraries(ilium_mpi_core PUBLIC ilium_core MPI::MPI_C)

  add_library(ilium_mpi SHARED)
  add_library(ilium::mpi ALIAS ilium_mpi)
  target_link_libraries(ilium_mpi PRIVATE ilium_core PUBLIC ilium MPI::MPI_C)
  target_link_options(ilium_mpi PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/mpi/exports.map)
  set_target_properties(ilium_mpi PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 EXPORT_NAME mpi)
  set_property(TARGET ilium_mpi APPEND PROPERTY INSTALL_RPATH $ORIGIN)
  add_stages(ilium_mpi MPI::MPI_C)
endif()

# A folder includes only those before it. tests/structure reads this list.
set(folders support matrix prepare order symbolic pivot graph schedule format factors plan device
            report runtime solve driver api)
list(REMOVE_ITEM folders format) # it has only headers
foreach(folder ${folders})
  add_subdirectory(${folder})
endforeach()

if(TARGET ilium_gpu)
  add_dependencies(ilium ilium_gpu)
endif()
