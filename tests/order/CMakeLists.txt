foreach(name graph order peel dissection separator memory)
  ilium_test(order_${name} test_${name}.c graphs.c)
endforeach()
target_link_options(test_order_memory PRIVATE -Wl,--wrap=posix_memalign)
