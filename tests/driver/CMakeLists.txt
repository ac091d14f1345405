ilium_test(driver_steps test_steps.c)

foreach(name factors precision values)
  ilium_test(driver_${name} test_${name}.c)
  target_link_libraries(test_driver_${name} PRIVATE api_judge)
  ilium_gpu_test(driver_${name})
endforeach()
