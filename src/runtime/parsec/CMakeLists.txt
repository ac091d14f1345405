# Built where pkg-config finds PaRSEC 4. One that was built with MPI has mpi.h in its headers.
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_search_module(parsec QUIET IMPORTED_TARGET GLOBAL parsec>=4.1)
endif()
if(NOT parsec_FOUND)
  message(STATUS "Building without the PaRSEC executor")
  return()
endif()

add_library(ilium_parsec MODULE module.c)
target_include_directories(ilium_parsec PRIVATE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(ilium_parsec PRIVATE
  PkgConfig::parsec Threads::Threads m $<TARGET_NAME_IF_EXISTS:MPI::MPI_C>)
target_link_options(ilium_parsec PRIVATE LINKER:--as-needed)
set_target_properties(ilium_parsec PROPERTIES
  SUFFIX .so.${PROJECT_VERSION} INSTALL_RPATH_USE_LINK_PATH ON)
add_dependencies(ilium_core ilium_parsec)
add_dependencies(ilium ilium_parsec)
install(TARGETS ilium_parsec LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
