ilium_sources(counts.c graph.c libraries.c order.c)
