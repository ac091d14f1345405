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
target_link_options(ilium PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/install/exports.map)
set_target_properties(ilium PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
set_property(TARGET ilium APPEND PROPERTY INSTALL_RPATH $ORIGIN) # for the GPU module

set(scalar_types d s z c)
foreach(part untyped ${scalar_types})
  add_library(ilium_${part} OBJECT)
  target_link_libraries(ilium_${part} PRIVATE ilium_headers)
  target_compile_definitions(ilium_${part} PRIVATE ILIUM_TYPE_${part})
  target_sources(ilium_core PRIVATE $<TARGET_OBJECTS:ilium_${part}>)
  target_sources(ilium PRIVATE $<TARGET_OBJECTS:ilium_${part}>)
endforeach()

function(ilium_sources)
  target_sources(ilium_untyped PRIVATE ${ARGN})
endfunction()

# Files that include support/scalar.h, compiled once for each scalar type.
function(ilium_typed_sources)
  foreach(type ${scalar_types})
    target_sources(ilium_${type} PRIVATE ${ARGN})
  endforeach()
endfunction()

foreach(stage support matrix prepare order symbolic pivot schedule layout spread backend lowrank
              solve api)
  add_subdirectory(${stage})
endforeach()

if(MPI_C_FOUND)
  add_subdirectory(mpi)
endif()

if(TARGET ilium_gpu)
  add_dependencies(ilium ilium_gpu)
endif()
