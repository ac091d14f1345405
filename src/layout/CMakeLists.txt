ilium_sources(estimates.c fronts.c labels.c plan.c segments.c sweeps.c tasks.c workspace.c)
add_subdirectory(blocks)
