ilium_sources(forecast.c foreman.c mapping.c share.c storage.c program.c views.c)
