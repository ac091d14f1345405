ilium_sources(auction.c balance.c frontier.c matching.c pairs.c prepare.c scaling.c sequence.c)
ilium_typed_sources(sizes.c)
