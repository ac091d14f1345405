ilium_sources(delay.c)
ilium_typed_sources(assemble.c choose_lu.c choose_symmetric.c left_looking.c search.c trial.c)
