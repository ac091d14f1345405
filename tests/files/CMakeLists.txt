foreach(name decimal market boeing write memory)
  ilium_test(files_${name} ${name}.c scratch.c)
endforeach()
target_link_libraries(test_files_memory PRIVATE failing_allocations)
