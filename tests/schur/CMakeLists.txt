ilium_test(schur test_schur.c)
target_link_libraries(test_schur PRIVATE api_judge)
target_link_options(test_schur PRIVATE -Wl,--wrap=posix_memalign)
ilium_gpu_test(schur)
