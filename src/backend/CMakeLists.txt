ilium_sources(device.c resident_blocks.c resident_matrix.c resident_plan.c rounded.c)
add_subdirectory(cpu)
add_subdirectory(cpu/blocks)
add_subdirectory(gpu)
