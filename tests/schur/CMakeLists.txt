ilium_test(schur test_schur.c)
target_link_libraries(test_schur PRIVATE api_judge failing_allocations)
ilium_gpu_test(schur)
