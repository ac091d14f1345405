if(NOT ILIUM_SYCL)
  return()
endif()

# The runtime's own libstdc++ must come before an older one of the system's. Its cache spares each
# process the compilation of its kernels. Without a device, these tests fail. A crash leaves its
# queue locked, and so must end the test.
set(sycl ILIUM_DEVICE=gpu ILIUM_SMALL_TESTS=1 CMOCKA_TEST_ABORT=1
  LD_LIBRARY_PATH=${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/sycl:${ILIUM_SYCL_LIBRARIES}
  SYCL_CACHE_PERSISTENT=1 SYCL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/kernels)

add_custom_target(sycl_tests)
add_dependencies(sycl_tests ilium_gpu_sycl ilium_command)
foreach(suite small_card api_properties api_recovery batch lowrank hierarchy inverse schur
              baselines api_overflow)
  ilium_run(${suite}_sycl ${suite} ${sycl})
  add_dependencies(sycl_tests test_${suite})
endforeach()

add_test(NAME cases_sycl COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/cases.py)
set_property(TEST cases_sycl PROPERTY ENVIRONMENT ${quiet} ${sycl}
  ILIUM_COMMAND=$<TARGET_FILE:ilium_command> PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli)
