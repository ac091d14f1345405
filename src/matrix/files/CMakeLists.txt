ilium_sources(
  boeing.c boeing_header.c decimal.c fortran.c input.c market.c market_header.c market_line.c
  output.c print.c read.c table.c triangle.c write.c)
