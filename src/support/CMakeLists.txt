ilium_sources(available.c blas.c context.c memory.c)
ilium_typed_sources(convert.c)
