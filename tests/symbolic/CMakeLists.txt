ilium_test(tree test_tree.c tree_check.c ../matrix/samples.c)
