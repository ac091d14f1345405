ilium_sources(amalgamate.c amend.c borders.c fill.c row_fill.c tree.c)
