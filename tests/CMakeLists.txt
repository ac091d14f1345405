find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# ilium_test(NAME SOURCE...) builds the cmocka program test_NAME, and runs it as the test NAME.
function(ilium_test name)
  add_executable(test_${name} ${ARGN})
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(test_${name} PRIVATE ilium_core PkgConfig::cmocka)
  target_compile_definitions(test_${name} PRIVATE
    ILIUM_DATA="${ILIUM_DATA}" ILIUM_CASES="${PROJECT_SOURCE_DIR}/tests/cases")
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
