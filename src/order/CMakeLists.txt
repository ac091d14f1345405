ilium_sources(counts.c graph.c libraries.c order.c reduce.c)
add_subdirectory(dissection)
