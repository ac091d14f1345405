ilium_test(batch test_batch.c systems.c)
ilium_gpu_test(batch)
