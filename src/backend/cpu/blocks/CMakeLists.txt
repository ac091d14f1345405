ilium_sources(executor.c)
ilium_typed_sources(lean.c substitute.c)
