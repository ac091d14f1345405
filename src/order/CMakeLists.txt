ilium_sources(blocks.c components.c counts.c graph.c libraries.c order.c peel.c reduce.c shape.c)
add_subdirectory(dissection)
