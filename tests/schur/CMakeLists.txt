ilium_test(schur test_schur.c)
target_link_libraries(test_schur PRIVATE api_judge)
target_link_options(test_schur PRIVATE -Wl,--wrap=posix_memalign)
set_tests_properties(schur PROPERTIES ENVIRONMENT OPENBLAS_NUM_THREADS=1)

add_test(NAME schur_emulated COMMAND test_schur)
set_tests_properties(schur_emulated PROPERTIES
  ENVIRONMENT "ILIUM_DEVICE=gpu;LD_LIBRARY_PATH=${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/emulator")
