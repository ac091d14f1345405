/* Checks a tree against all that symbolic/tree.h promises. */
#ifndef ILIUM_TESTS_SYMBOLIC_TREE_CHECK_H
#define ILIUM_TESTS_SYMBOLIC_TREE_CHECK_H

#include "symbolic/tree.h"

/* Each border must hold just what the matrix's entries and the children's borders call for. */
void assert_tree_fits(const struct tree *tree, const struct pattern *rows);

void assert_trees_equal(const struct tree *a, const struct tree *b);

#endif
