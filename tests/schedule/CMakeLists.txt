ilium_test(scheduler test_scheduler.c)
ilium_test(baselines test_baselines.c)
target_link_libraries(test_baselines PRIVATE api_judge)
ilium_gpu_test(baselines)

# The tests of the public interface, again under each other schedule and rule.
foreach(option schedule=level schedule=streams schedule=single priority=diagonal)
  foreach(suite properties recovery)
    string(REGEX REPLACE ".*=" api_${suite}_ name ${option})
    ilium_run(${name} api_${suite} ILIUM_OPTIONS=${option})
  endforeach()
endforeach()
