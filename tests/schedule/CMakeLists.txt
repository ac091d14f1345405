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

# StarPU's idle workers spin, so these have the machine to themselves.
function(ilium_starpu_test name options)
  ilium_test(${name} ${ARGN})
  target_link_libraries(test_${name} PRIVATE api_judge PkgConfig::starpu)
  set_property(TEST ${name} PROPERTY RUN_SERIAL ON)
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT
    STARPU_SILENT=1 STARPU_HOME=${CMAKE_CURRENT_BINARY_DIR} ILIUM_OPTIONS=${options})
endfunction()

if(ILIUM_STARPU)
  ilium_starpu_test(starpu "" test_starpu.c)
  foreach(suite properties recovery)
    ilium_starpu_test(api_${suite}_starpu executor=starpu ../api/test_${suite}.c starpu_application.c)
  endforeach()
endif()

ilium_test(pinned test_pinned.c)
target_link_libraries(test_pinned PRIVATE api_judge)
ilium_gpu_test(pinned)

# Each task runtime that was built, on each device.
add_executable(test_executors test_executors.c)
target_link_libraries(test_executors PRIVATE api_judge)
add_dependencies(test_executors ilium_gpu_emulated)
foreach(runtime starpu parsec)
  if(NOT TARGET ilium_${runtime})
    continue()
  endif()
  set(own ILIUM_EXECUTOR=${runtime} STARPU_SILENT=1 STARPU_HOME=${CMAKE_CURRENT_BINARY_DIR})
  ilium_run(executor_${runtime} executors ${own} ILIUM_DEVICE=cpu)
  ilium_run(executor_${runtime}_emulated executors ${own} ${emulated})
  set_tests_properties(executor_${runtime} PROPERTIES RUN_SERIAL ON)
  if(TARGET ilium_gpu)
    ilium_run(executor_${runtime}_card executors ${own} ILIUM_DEVICE=gpu)
    set_tests_properties(executor_${runtime}_card PROPERTIES SKIP_RETURN_CODE 77)
  endif()
endforeach()

# Sanitizers make the kernels slow to compile, so they get the main emulator alone.
if(ILIUM_SANITIZE)
  set_target_properties(ilium_gpu_wavefronts PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()

# The kernels in the shapes of AMD's cards and of Turing, on emulated wavefronts of 64 lanes.
add_executable(test_small_card test_small_card.c)
target_link_libraries(test_small_card PRIVATE api_judge)
add_dependencies(test_small_card ilium_gpu_wavefronts)
foreach(suite small_card api_properties api_recovery batch lowrank)
  ilium_run(${suite}_wavefronts ${suite}
    ILIUM_DEVICE=gpu LD_LIBRARY_PATH=${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/wavefronts)
endforeach()

# Those in the compact shapes of compute capability 8.6, which only `ctest -C compact` runs.
add_custom_target(compact_tests)
add_dependencies(compact_tests ilium_gpu_compact)
foreach(suite api_properties api_recovery batch inverse lowrank)
  add_dependencies(compact_tests test_${suite})
  add_test(NAME ${suite}_compact COMMAND test_${suite} CONFIGURATIONS compact)
  set_property(TEST ${suite}_compact PROPERTY ENVIRONMENT
    ${quiet} ILIUM_DEVICE=gpu LD_LIBRARY_PATH=${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/compact)
endforeach()
