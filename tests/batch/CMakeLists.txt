ilium_test(batch test_batch.c systems.c)
add_dependencies(test_batch ilium_gpu_emulated)

# The same tests on the GPU's kernels. On a card: ILIUM_DEVICE=gpu bin/test_batch
add_test(NAME batch_emulated COMMAND test_batch)
set_tests_properties(batch_emulated PROPERTIES
  ENVIRONMENT "ILIUM_DEVICE=gpu;LD_LIBRARY_PATH=${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/emulator")
