ilium_test(lowrank test_lowrank.c)
target_link_libraries(test_lowrank PRIVATE api_judge)
target_link_options(test_lowrank PRIVATE -Wl,--wrap=posix_memalign)
ilium_gpu_test(lowrank)
