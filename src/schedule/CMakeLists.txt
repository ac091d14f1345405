ilium_sources(collector.c container.c graph.c heap.c prioritizer.c recorder.c)
