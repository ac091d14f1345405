"""SuperLU_DIST, with and without Ilium's numeric phase."""
