/* The constants of the dissection. Figures are operations against METIS's, on the graphs of
 * bench/workloads.py or, for "applications", on the 47 application matrices with the most fill. */
#ifndef ILIUM_ORDER_DISSECTION_TUNING_H
#define ILIUM_ORDER_DISSECTION_TUNING_H

/* Sharing work. These follow from the cost of a task, tens of microseconds. The pieces shape the
 * clusters, so their number must not depend on the threads'. */
enum { MAX_PIECES = 16, MOST_TASKS = 512, SMALLEST_TASK = 1000, SMALLEST_HALF = 100 };
enum { STEPS_PER_ENTRY = 12, PREFETCH_DISTANCE = 8 };
#define PIECE_SIZE 4096

/* A branch takes a few milliseconds from this size on, and a sleeping process a tenth of one to
 * wake. */
enum { SMALLEST_BRANCH = 2000 };

/* Leaves of 120 vertices save 0.2% of the operations for a tenth more time; 300 cost 0.2% more.
 * The depth is reached only if separators keep cutting off slivers. */
#define LEAF_SIZE 200
enum { MAX_DEPTH = 100 };

/* A leaf's hub has over this many times its mean degree. At 2.5 the worst application needs 18%
 * more operations, in a tree that a GPU takes 70% longer for. */
enum { LEAF_HUB = 2 };

/* At 1, a separator's cost is its weight over the product of the sides'. The applications need 2%
 * more operations at 0.7, and 4% more at 1.4. */
#define IMBALANCE_PENALTY 1.1

/* Coarsening. Clusters of 8 are as good as 4 on meshes, and faster. Within trials, 8 would make the
 * worst application 1.58 instead of 1.20. No cluster outweighs 1 / FEWEST_CLUSTERS of the graph. */
#define CLUSTER_SIZE 8
#define TRIAL_CLUSTER_SIZE 4
#define FEWEST_CLUSTERS 20
#define COARSEST_SIZE 100
#define STALLED_COARSENING 0.8
#define SCATTERED_COARSENING 0.25 /* meshes stay below this */

/* The first separator. Five attempts are no better than two, and one costs 0.5%. */
#define GROWTH_ATTEMPTS 2
#define GROWN_SHARE 0.55

/* Trials, by a part's share of the largest component. Eight are no better than four, and trials in
 * smaller parts gain under 0.2%. In a small component they start from the graph itself, and
 * are dear. So the effort is light unless the cost of the separator above, cubed, is HIGH_STAKES
 * times the part's entries. That costs the applications under 2%. */
enum { MAX_TRIALS = 4 };
#define TOP_SHARE 0.1
#define TOP_TRIALS 4
#define UPPER_SHARE 0.02
#define UPPER_TRIALS 2
#define TRIAL_SHRINKAGE 10
#define TOP_TRIAL_SIZE 3000
#define SMALL_COMPONENT 25000
#define HIGH_STAKES 2000.0
#define LIGHT_TOP_SHARE 0.3
#define LIGHT_TRIALS 2

/* Moves. A pass ends after this many moves without a new best, or at a hopeless multiple of the
 * best cost. The applications need 3% more operations at half a move for each vertex of the
 * separator, and 2% more if 1.3 is hopeless; 400 moves gain nothing over 100. */
#define PATIENCE_PER_VERTEX 2
#define MAX_PATIENCE 100
#define HOPELESS_COST 2.0
#define MAX_PASSES 10
#define WORTHWHILE_GAIN 0.002

/* Minimum cuts. Each side of a band weighs BAND_WIDTH separators, or in a wide band WIDE_BAND_WIDTH
 * up to WIDE_BAND_SIZE vertices, and never more than BAND_SHARE of that side. One narrow cut saves
 * Delaunay meshes 16% in two dimensions and 23% in three, and a wide one in the top parts a further
 * 14% in two. It must be WIDENING times the narrow one, which large solids' would not be: they
 * forgo up to 3% of the operations for a fifth of the time. Heights are measured anew after
 * REMEASURE_WORK passes' worth of pushes; from 0.5 to 1.5 the time is flat. */
#define TOP_CUTS 2
#define WORTHWHILE_CUT 0.02
#define BAND_WIDTH 5.0
#define WIDE_BAND_WIDTH 30.0
#define WIDE_BAND_SIZE 30000
#define BAND_SHARE 0.4
#define WIDENING 4.0
#define NARROWING 0.5
#define REMEASURE_WORK 0.7

/* Levels, which take a seven-point cube from 0.83 to 0.51. Eight distances fill one vector
 * register. A level is smooth if moves leave this much of it. Small parts below smooth levels
 * alone are spared the moves. */
enum { LANDMARKS = 8 };
#define SMALLEST_SURVEY 1000
#define SMOOTH_LEVEL 0.995

/* The contest, in ratios of two costs. A credit of 5 gains the applications 1% for a tenth more
 * time. A cube cut into tetrahedra needs 1.24 instead of 1.06 if a defeat is 1.1 and a separator is
 * suspect only at 1.2 times its parent's cost. */
#define FULL_CREDIT 2
#define TIE 1.005
#define CLEAR_LOSS 1.1
#define DEFEAT 1.2
#define PLAIN_DEFEAT 1.05 /* by smooth levels, at low stakes */
#define ROUT 1.5
#define CONTEST_SHARE 0.02
#define SUSPECT_GROWTH 0.9
#define SLIVER 0.05

/* Steps towards the Fiedler vector, on the coarsest level and on each other. Thirty instead of ten
 * gain Delaunay meshes 4% for half as much time again. */
#define FIRST_SPECTRAL_STEPS 50
#define SPECTRAL_STEPS 10

#endif
