ilium_sources(blocks.c components.c counts.c etree.c graph.c libraries.c order.c peel.c
              postorder.c reduce.c shape.c)
add_subdirectory(dissection)
