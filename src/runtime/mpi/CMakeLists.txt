ilium_mpi_sources(assemble.c commands.c crew.c deal.c factor.c halo.c launcher.c load.c mailbox.c
                  measure.c mover.c nccl.c pivots.c progress.c runner.c script.c slice.c
                  slices.c substitute.c team.c timeline.c top.c ways.c)
ilium_mpi_typed_sources(packets.c slice_numbers.c sweep.c sweep_bands.c)
