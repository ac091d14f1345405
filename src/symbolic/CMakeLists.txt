ilium_sources(amalgamate.c amend.c borders.c tree.c)
