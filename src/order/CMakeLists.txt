ilium_sources(graph.c libraries.c order.c)
