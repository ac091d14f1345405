ilium_test(pivot test_pivot.c replay.c ../symbolic/tree_check.c ../matrix/samples.c)

ilium_test(pivot_memory test_memory.c ../matrix/samples.c)
target_link_libraries(test_pivot_memory PRIVATE failing_allocations)
