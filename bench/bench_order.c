/* Times the orderings on the graphs of matrix files, and counts the operations that each leaves. */
#include "files/files.h"
#include "order/counts.h"
#include "order/order.h"
#include "support/memory.h"
#include "support/numbers.h"

#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const char USAGE[] =
    "usage: bench_order [-t THREADS] [-r REPEATS] [-o ORDERINGS] [-p] [-v] FILE...\n"
    "  -t  threads to use (default: all)\n"
    "  -r  runs of each ordering but METIS, of which the median is shown (default: 3)\n"
    "  -o  any of metis,amd,dissection,spectral,auto (default: all)\n"
    "  -p  pair unknown i with n/2 + i, as in a saddle-point matrix\n"
    "  -v  show the dissection's time by phase and by depth\n";

static const struct {
  const char *name;
  enum ordering ordering;
  enum bisection bisection;
} CHOICES[] = {{"metis", ORDERING_METIS, BISECTION_MULTILEVEL},
               {"amd", ORDERING_AMD, BISECTION_MULTILEVEL},
               {"dissection", ORDERING_DISSECTION, BISECTION_MULTILEVEL},
               {"spectral", ORDERING_DISSECTION, BISECTION_SPECTRAL},
               {"auto", ORDERING_AUTO, BISECTION_MULTILEVEL}};

enum { METIS, AMD, DISSECTION }; /* their places above */
enum { MAX_REPEATS = 99 };

struct settings {
  int threads, repeats;
  const char *orderings; /* NULL for all */
  bool paired, verbose;
};

struct measurement {
  double seconds, cpu_seconds, megabytes, operations;
};

/* Ratios over the files, of which the larger is the worse. */
struct tally {
  int count;
  double logarithms, worst;
};

static struct {
  struct tally operations, seconds; /* against METIS's */
  struct tally excess;              /* operations against the fewer of AMD's and the dissection's */
} tallies[COUNT_OF(CHOICES)];

static void add_ratio(struct tally *tally, double ratio) {
  if (isnan(ratio)) return;
  *tally =
      (struct tally){tally->count + 1, tally->logarithms + log(ratio), fmax(tally->worst, ratio)};
}

static double mean_of(struct tally tally) { return exp(tally.logarithms / tally.count); }

static void tally_file(const struct measurement *results) {
  const double amd = results[AMD].operations, dissection = results[DISSECTION].operations;
  const double better = isnan(amd + dissection) ? NAN : fmin(amd, dissection);
  for (int c = 0; c < COUNT_OF(CHOICES); c++) {
    add_ratio(&tallies[c].operations, results[c].operations / results[METIS].operations);
    add_ratio(&tallies[c].seconds, results[c].seconds / results[METIS].seconds);
    add_ratio(&tallies[c].excess, results[c].operations / better);
  }
}

static void show_tallies(void) {
  puts("geometric mean (worst)");
  for (int c = AMD; c < COUNT_OF(CHOICES); c++) {
    if (tallies[c].operations.count > 0)
      printf("  %-10s operations / METIS's %.3f (%.3f), speed / METIS's %.2f (%.2f)\n",
             CHOICES[c].name, mean_of(tallies[c].operations), tallies[c].operations.worst,
             1 / mean_of(tallies[c].seconds), 1 / tallies[c].seconds.worst);
    if (tallies[c].excess.count > 0)
      printf("  %-10s operations / the better of amd and dissection %.3f (%.3f)\n", CHOICES[c].name,
             mean_of(tallies[c].excess), tallies[c].excess.worst);
  }
}

static int compare_times(const void *a, const void *b) {
  const struct measurement *first = a, *second = b;
  return (first->seconds > second->seconds) - (first->seconds < second->seconds);
}

static ilium_status measure(struct context *context, const struct pattern *graph,
                            const struct order_request *request, int repeats, int32_t *order,
                            struct measurement *median) {
  struct measurement runs[MAX_REPEATS];
  for (int r = 0; r < repeats; r++) {
    enum ordering used;
    const int64_t bytes = context->peak_bytes = context->bytes;
    const clock_t cpu_start = clock();
    const double start = seconds_now();
    TRY(order_graph(context, graph, request, order, &used));
    runs[r] = (struct measurement){.seconds = seconds_now() - start,
                                   .cpu_seconds = (double)(clock() - cpu_start) / CLOCKS_PER_SEC,
                                   .megabytes = 1e-6 * (double)(context->peak_bytes - bytes)};
  }
  qsort(runs, (size_t)repeats, sizeof *runs, compare_times);
  *median = runs[repeats / 2];
  return order_cost(context, graph, order, &median->operations);
}

static ilium_status show_profile(struct context *context, const struct pattern *graph,
                                 struct order_request request, int32_t *order) {
  struct order_profile profile = {0};
  enum ordering used;
  request.profile = &profile;
  TRY(order_graph(context, graph, &request, order, &used));
  printf("    reduce %.4f s, label %.4f s, dissect %.4f s, sort %.4f s\n", profile.reduce,
         profile.label, profile.dissect, profile.sort);
  puts("    depth    parts separators   levels bisection    split   leaves  done at");
  for (int depth = 0; depth < PROFILE_DEPTHS && profile.depths[depth].parts > 0; depth++) {
    const struct depth_profile *row = &profile.depths[depth];
    printf("    %5d %8lld %10lld %8.4f %9.4f %8.4f %8.4f %8.4f\n", depth, (long long)row->parts,
           (long long)row->separator_weight, row->steps[STEP_LEVELS], row->steps[STEP_BISECTION],
           row->steps[STEP_SPLIT], row->steps[STEP_LEAVES], row->finished);
  }
  return ILIUM_OK;
}

static ilium_status compare(struct context *context, const struct settings *settings,
                            const struct pattern *graph, const int32_t *partner, int32_t *order) {
  struct measurement results[COUNT_OF(CHOICES)];
  puts("  ordering     seconds  CPU seconds  peak MB  operations  / METIS's  speed / METIS's");
  for (int c = 0; c < COUNT_OF(CHOICES); c++) {
    results[c] = (struct measurement){NAN, NAN, NAN, NAN};
    if (settings->orderings && !strstr(settings->orderings, CHOICES[c].name)) continue;
    const struct order_request request = {
        .ordering = CHOICES[c].ordering, .bisection = CHOICES[c].bisection, .partner = partner};
    TRY(measure(context, graph, &request, c == METIS ? 1 : settings->repeats, order, &results[c]));
    const struct measurement own = results[c], metis = results[METIS];
    printf("  %-10s %9.4f %12.4f %8.0f %11.4e %10.3f %16.2f\n", CHOICES[c].name, own.seconds,
           own.cpu_seconds, own.megabytes, own.operations, own.operations / metis.operations,
           metis.seconds / own.seconds);
    if (settings->verbose && request.ordering == ORDERING_DISSECTION)
      TRY(show_profile(context, graph, request, order));
  }
  tally_file(results);
  return ILIUM_OK;
}

static ilium_status load_graph(struct context *context, const char *path, struct pattern *graph) {
  ilium_matrix view = {0};
  struct matrix matrix = {0};
  ilium_status status = read_matrix(context, path, &view);
  if (status == ILIUM_OK) status = matrix_import(context, &view, &matrix);
  owned_matrix_free(&view);
  const double start = seconds_now();
  if (status == ILIUM_OK) status = graph_of_matrix(context, &matrix.rows, NULL, graph);
  if (status == ILIUM_OK)
    printf("%s: %d vertices, %lld edges, graph built in %.4f s on %d threads\n", path, graph->n,
           (long long)graph->starts[graph->n] / 2, seconds_now() - start, context->threads);
  matrix_free(&matrix);
  return status;
}

static ilium_status bench_graph(struct context *context, const struct settings *settings,
                                const struct pattern *graph) {
  int32_t *order = NEW(context, int32_t, 2 * (int64_t)graph->n);
  if (!order) return OUT_OF_MEMORY(context);
  int32_t *partner = order + graph->n;
  const int32_t half = graph->n / 2;
  for (int32_t v = 0; v < graph->n; v++) partner[v] = v < 2 * half ? (v + half) % (2 * half) : -1;
  const ilium_status status =
      compare(context, settings, graph, settings->paired ? partner : NULL, order);
  memory_free(order);
  return status;
}

static bool parse(int count, char **arguments, struct settings *settings) {
  for (int option; (option = getopt(count, arguments, "t:r:o:pv")) != -1;) {
    if (option == '?') return false;
    if (option == 't') settings->threads = (int)strtol(optarg, NULL, 10);
    if (option == 'r') settings->repeats = (int)strtol(optarg, NULL, 10);
    if (option == 'o') settings->orderings = optarg;
    settings->paired |= option == 'p';
    settings->verbose |= option == 'v';
  }
  return optind < count && settings->threads > 0 && settings->repeats > 0 &&
         settings->repeats <= MAX_REPEATS;
}

int main(int count, char **arguments) {
  struct settings settings = {.threads = omp_get_max_threads(), .repeats = 3};
  if (!parse(count, arguments, &settings)) {
    (void)fputs(USAGE, stderr);
    return ILIUM_INVALID;
  }
  struct context context = {.threads = settings.threads};
  ilium_status worst = ILIUM_OK;
  for (int file = optind; file < count; file++) {
    struct pattern graph = {0};
    ilium_status status = load_graph(&context, arguments[file], &graph);
    if (status == ILIUM_OK) status = bench_graph(&context, &settings, &graph);
    if (status != ILIUM_OK) (void)fprintf(stderr, "bench_order: %s\n", context.message);
    worst = MAX(worst, status);
    pattern_free(&graph);
    (void)fflush(stdout);
  }
  if (count - optind > 1) show_tallies();
  return (int)worst;
}
