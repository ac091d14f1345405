ilium_sources(blocks.c lean.c)
