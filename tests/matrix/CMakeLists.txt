ilium_test(matrix test_matrix.c samples.c)
