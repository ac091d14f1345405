if(NOT TARGET ilium_mpi)
  return()
endif()

# Open MPI's settings for more ranks than cores, and for containers. A failed assertion must end its
# rank, or the others would wait for it.
set(crowded OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
  OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_pml=ob1
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  OPENBLAS_NUM_THREADS=1 OMP_WAIT_POLICY=passive CMOCKA_TEST_ABORT=1)

add_executable(test_mpi test_mpi.c answers.c dissection.c failures.c mailbox.c party.c rows.c
  traffic.c ../pairs/pairs.c)
target_link_libraries(test_mpi PRIVATE ilium_mpi_core api_judge failing_allocations)
target_link_options(test_mpi PRIVATE -Wl,--export-dynamic-symbol=MPIX_*)

# One library under the names of NCCL and of NVIDIA's driver.
set(stand_ins ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/nccl)
add_library(emulated_nccl MODULE nccl.c)
target_link_libraries(emulated_nccl PRIVATE MPI::MPI_C)
set_target_properties(emulated_nccl PROPERTIES
  OUTPUT_NAME nccl SUFFIX .so.2 LIBRARY_OUTPUT_DIRECTORY ${stand_ins})
add_custom_command(TARGET emulated_nccl POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink libnccl.so.2 ${stand_ins}/libcuda.so.1)
add_dependencies(test_mpi emulated_nccl)

# Ranks that wait yield their core, so beside another test they would crawl.
function(ilium_mpi_test name)
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 4 $<TARGET_FILE:test_mpi>)
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "${crowded};${ARGN}" PROCESSORS 4 TIMEOUT 600 SKIP_RETURN_CODE 77)
endfunction()

ilium_mpi_test(mpi ILIUM_DEVICE=cpu)
ilium_mpi_test(mpi_emulated ILIUM_DEVICE=gpu
  LD_LIBRARY_PATH=${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/emulator:${stand_ins})
if(TARGET ilium_gpu)
  ilium_mpi_test(mpi_card ILIUM_DEVICE=gpu)
endif()

add_test(NAME mpi_command COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_command.py)
set_tests_properties(mpi_command PROPERTIES ENVIRONMENT
  "${crowded};ILIUM_MPIEXEC=${MPIEXEC_EXECUTABLE};ILIUM_COMMAND=$<TARGET_FILE:ilium_mpi_command>;ILIUM_DATA=${ILIUM_DATA};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli")
