ilium_sources(cluster.c entries.c launches.c mosaics.c store.c tasks.c)
ilium_typed_sources(cpu/build.c cpu/compress.c cpu/sweep.c)
