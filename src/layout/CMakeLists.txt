ilium_sources(estimates.c fronts.c labels.c plan.c sweeps.c tasks.c workspace.c)
add_subdirectory(blocks)
