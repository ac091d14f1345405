ilium_mpi_sources(assemble.c commands.c crew.c deal.c factor.c launcher.c load.c measure.c mover.c
                  progress.c runner.c substitute.c team.c timeline.c top.c)
ilium_mpi_typed_sources(packets.c sweep.c sweep_bands.c)
