ilium_test(cpu_factors test_factors.c rig.c)
ilium_test(cpu_executor test_executor.c rig.c)
