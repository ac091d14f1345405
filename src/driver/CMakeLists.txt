ilium_sources(analyze.c annex.c approximate.c blocks.c cards.c choices.c clearance.c diagnosis.c
              driver.c export.c factor.c faithful.c forecast.c half.c null_space.c placement.c
              precision.c recovery.c repair.c sharing.c simulation.c solve.c sparse.c sparse_sides.c
              static.c statistics.c treeless.c twin.c values.c verdict.c view.c)
add_subdirectory(batch)
add_subdirectory(inverse)
add_subdirectory(saved)
add_subdirectory(schur)
add_subdirectory(update)
