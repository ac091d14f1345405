foreach(name decimal market boeing write memory)
  ilium_test(files_${name} ${name}.c scratch.c)
endforeach()
target_link_options(test_files_memory PRIVATE -Wl,--wrap=posix_memalign)
