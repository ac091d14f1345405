ilium_test(blocks test_blocks.c)
target_link_libraries(test_blocks PRIVATE api_judge)
ilium_gpu_test(blocks)

ilium_test(circuits test_circuits.c)
target_link_libraries(test_circuits PRIVATE api_judge)
