ilium_sources(gmres.c pivots.c refine.c system.c)
ilium_typed_sources(condition.c)
