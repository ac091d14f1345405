ilium_test(blocks test_blocks.c)
target_link_libraries(test_blocks PRIVATE api_judge)
set_tests_properties(blocks PROPERTIES ENVIRONMENT "OPENBLAS_NUM_THREADS=1;OMP_WAIT_POLICY=passive")
add_dependencies(test_blocks ilium_gpu_emulated)

# The same tests on the GPU's kernels. On a card: ILIUM_DEVICE=gpu bin/test_blocks
add_test(NAME blocks_emulated COMMAND test_blocks)
set_tests_properties(blocks_emulated PROPERTIES
  ENVIRONMENT "ILIUM_DEVICE=gpu;LD_LIBRARY_PATH=${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/emulator")
