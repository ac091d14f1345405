ilium_sources(auction.c balance.c diagonal.c frontier.c matching.c pairs.c prepare.c regions.c
              scaling.c sequence.c)
ilium_typed_sources(definite.c dense_rows.c sizes.c)
