# A sanitized library cannot be linked by a plain program.
if(ILIUM_SANITIZE)
  return()
endif()

add_test(NAME install COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_install.py)
set_tests_properties(install PROPERTIES ENVIRONMENT "ILIUM_BUILD=${PROJECT_BINARY_DIR}")
