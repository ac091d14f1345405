ilium_test(pivot test_pivot.c replay.c ../symbolic/tree_check.c ../matrix/samples.c)
