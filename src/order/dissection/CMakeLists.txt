ilium_sources(band.c branch.c coarsen.c components.c contest.c cut.c dissection.c landmarks.c leaf.c
              least_fill.c moves.c multilevel.c runs.c separator.c spectral.c split.c team.c)
