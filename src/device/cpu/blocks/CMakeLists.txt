ilium_sources(executor.c)
ilium_typed_sources(bounds.c grid.c lean.c substitute.c)
