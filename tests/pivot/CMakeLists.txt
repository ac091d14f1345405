ilium_test(pivot test_pivot.c replay.c ../symbolic/tree_check.c ../matrix/samples.c)

ilium_test(pivot_memory test_memory.c ../matrix/samples.c)
target_link_options(test_pivot_memory PRIVATE -Wl,--wrap=posix_memalign)
