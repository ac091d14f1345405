ilium_sources(amalgamate.c amend.c borders.c fill.c tree.c)
