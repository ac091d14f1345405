ilium_sources(decimal.c input.c market.c market_header.c market_line.c read.c table.c triangle.c)
