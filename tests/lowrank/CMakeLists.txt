ilium_test(lowrank test_lowrank.c)
target_link_libraries(test_lowrank PRIVATE api_judge failing_allocations)
ilium_gpu_test(lowrank)
