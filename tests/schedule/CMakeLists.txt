ilium_test(scheduler test_scheduler.c)
ilium_test(baselines test_baselines.c)
target_link_libraries(test_baselines PRIVATE api_judge)

set(quiet OPENBLAS_NUM_THREADS=1 OMP_WAIT_POLICY=passive)
add_test(NAME baselines_emulated COMMAND test_baselines)
set_tests_properties(baselines_emulated PROPERTIES
  ENVIRONMENT "${quiet};ILIUM_DEVICE=gpu;LD_LIBRARY_PATH=${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/emulator")

# The tests of the public interface, again under each other schedule and rule.
foreach(option schedule=level schedule=streams schedule=single priority=diagonal)
  foreach(suite properties recovery)
    string(REGEX REPLACE ".*=" api_${suite}_ name ${option})
    add_test(NAME ${name} COMMAND test_api_${suite})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${quiet};ILIUM_OPTIONS=${option}")
  endforeach()
endforeach()
