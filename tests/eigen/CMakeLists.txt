# Eigen's templates are slow to compile with sanitizers.
if(ILIUM_SANITIZE)
  return()
endif()
enable_language(CXX)

# Eigen's package takes a requested version to rule out later major versions.
find_package(Eigen3 REQUIRED NO_MODULE)
if(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "The tests need Eigen 3.4 or later, and found ${Eigen3_VERSION}")
endif()

ilium_test(eigen test_eigen.cpp)
target_link_libraries(test_eigen PRIVATE Eigen3::Eigen)

add_executable(example_eigen ${PROJECT_SOURCE_DIR}/examples/eigen.cpp)
target_link_libraries(example_eigen PRIVATE ilium::ilium Eigen3::Eigen)
add_test(NAME example_eigen COMMAND example_eigen)
set_tests_properties(example_eigen PROPERTIES PASS_REGULAR_EXPRESSION "^x = 1 2 3\n$")

# Eigen's templates take long to optimize and to vectorize.
target_compile_definitions(test_eigen PRIVATE EIGEN_DONT_VECTORIZE)
target_compile_options(test_eigen PRIVATE -O0 -UNDEBUG)
target_compile_options(example_eigen PRIVATE -O0)

# The example shows that the header needs only C++11.
set_target_properties(example_eigen PROPERTIES CXX_STANDARD 11)
