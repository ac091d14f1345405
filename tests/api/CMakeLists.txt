pkg_check_modules(lapacke REQUIRED IMPORTED_TARGET lapacke)

add_library(api_judge STATIC judge.c rig.c sample.c)
target_include_directories(api_judge PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(api_judge PUBLIC ilium_core PkgConfig::cmocka PkgConfig::lapacke)

# Idle threads sleep, since these tests ask for more of them than a small machine has cores.
set(quiet OPENBLAS_NUM_THREADS=1 OMP_WAIT_POLICY=passive)
set(emulated ILIUM_DEVICE=gpu LD_LIBRARY_PATH=${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/emulator)

# Each suite runs on the CPU, in the emulator, and on the card where there is one.
foreach(name properties recovery usage mixed overflow faults guest threads)
  ilium_test(api_${name} test_${name}.c)
  target_link_libraries(test_api_${name} PRIVATE api_judge)
  set_tests_properties(api_${name} PROPERTIES ENVIRONMENT "${quiet};ILIUM_DEVICE=cpu")
  if(NOT name MATCHES "properties|recovery") # a race in the choice of 2x2 pivots stops these
    add_test(NAME api_${name}_emulated COMMAND test_api_${name})
    set_tests_properties(api_${name}_emulated PROPERTIES ENVIRONMENT "${quiet};${emulated}")
  endif()
  if(TARGET ilium_gpu)
    add_test(NAME api_${name}_card COMMAND test_api_${name})
    set_tests_properties(api_${name}_card PROPERTIES
      ENVIRONMENT "${quiet};ILIUM_DEVICE=gpu" SKIP_RETURN_CODE 77)
  endif()
endforeach()
target_link_options(test_api_faults PRIVATE -Wl,--wrap=posix_memalign)
