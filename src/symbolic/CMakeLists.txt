ilium_sources(../order/counts.c)
