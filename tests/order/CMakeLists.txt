foreach(name graph order peel dissection separator memory)
  ilium_test(order_${name} test_${name}.c graphs.c)
endforeach()
target_link_libraries(test_order_memory PRIVATE failing_allocations)
