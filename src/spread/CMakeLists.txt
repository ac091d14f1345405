ilium_sources(foreman.c mapping.c share.c storage.c program.c views.c)
