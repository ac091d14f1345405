ilium_test(prepare test_prepare.c ../matrix/samples.c)
