#include "api/options.h"

#include "support/numbers.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct option {
  ilium_description description;
  size_t offset;
};

#define OPTION(name, type, fallback, range, help)                                                  \
  { {#name, type, fallback, range, help}, offsetof(struct options, name) }

static const struct option OPTIONS[] = {
    OPTION(device, "choice", "auto", "auto|cpu|gpu|hybrid",
           "Where to factor and solve. hybrid lets the CPU take subtrees from the GPU. auto takes "
           "the fastest"),
    OPTION(cards, "text", "", "",
           "The numbers of the GPUs that share the work, such as 0,1. Empty is the current one"),
    OPTION(method, "choice", "auto", "auto|lu|cholesky|ldlt",
           "The factorization. auto chooses from the values, and only auto falls back"),
    OPTION(layout, "choice", "auto", "auto|fronts|blocks",
           "How the factors are stored. auto takes the one that refactors and solves faster"),
    OPTION(block_size, "integer", "auto", "1..64",
           "For the layout blocks: the most rows of a block. auto is 64, or one lean block"),
    OPTION(conflicts, "choice", "ordered", "ordered|atomic",
           "For the layout blocks: how updates of one block meet. Only ordered repeats exactly"),
    OPTION(ordering, "choice", "auto", "auto|dissection|metis|amd|natural",
           "The fill-reducing ordering"),
    OPTION(bisection, "choice", "multilevel", "multilevel|spectral",
           "How the ordering dissection cuts a graph"),
    OPTION(schedule, "choice", "batch", "batch|level|streams|single",
           "How tasks reach the device. All but batch are baselines, for comparison"),
    OPTION(priority, "choice", "path", "path|diagonal",
           "Which ready task goes first: that on the longest path, or the nearest the diagonal"),
    OPTION(executor, "choice", "native", "native|starpu|parsec",
           "What runs a factorization's tasks. starpu and parsec need a build with them"),
    OPTION(mapping, "choice", "3d", "3d|2d",
           "How MPI ranks share the tree: subtrees to groups of them, or every large front to all"),
    OPTION(precision, "choice", "auto", "auto|mixed|full",
           "Of the factors. full is the matrix's own; mixed is single wherever that refines to "
           "double; auto is mixed only where that pays on a GPU that is slow in double"),
    OPTION(compression, "choice", "none", "none|blr|hodlr|hss|hodbf",
           "How large fronts are stored: as blocks of low rank, or merged into a hierarchy. Solves "
           "then iterate"),
    OPTION(compression_tolerance, "real", "auto", "1e-15..0.1",
           "The norm that a block of the scaled matrix's factors may lose. auto is 1e-4"),
    OPTION(transport, "choice", "auto", "auto|host|device|nccl",
           "How tiles move between ranks' GPUs. auto is device with a GPU-aware MPI, and else "
           "pinned host memory"),
    OPTION(threads, "integer", "auto", "1..1024",
           "CPU threads. auto is the cores that this process may use"),
    OPTION(device_memory, "bytes", "auto", "1e3..1e15",
           "The most GPU memory to hold, such as 8G. Factors that do not fit overflow to the host"),
    OPTION(tolerance, "real", "auto", "1e-20..1",
           "The largest backward error accepted. auto is 1e-14 in double and 5e-6 in float"),
    OPTION(pivot_threshold, "real", "auto", "1e-12..0.01",
           "A pivot under this part of its column fails. One under 1.3e-6, or 2.5e-3 in float, "
           "always does"),
    OPTION(singular, "choice", "report", "report|solve",
           "Whether a singular matrix is reported, or solved where the right-hand side allows"),
    OPTION(rcond, "choice", "auto", "auto|always",
           "When to estimate the condition number. auto does so for a singular matrix"),
    OPTION(forward_error, "choice", "never", "never|always",
           "Whether solves also bound the error in x, for about five more passes each"),
    OPTION(trace, "text", "", "",
           "A file to which each factorization writes its batches, for Perfetto"),
    OPTION(picture, "text", "", "",
           "An SVG file in which each analysis draws its pattern, tree and batches"),
};

const ilium_description *ilium_describe_option(int index) {
  return index >= 0 && index < COUNT_OF(OPTIONS) ? &OPTIONS[index].description : NULL;
}

static int folded(char letter) { return letter == '-' ? '_' : tolower((unsigned char)letter); }

/* Levenshtein's distance, over the first LONGEST letters. */
static int distance(const char *a, const char *b) {
  enum { LONGEST = 64 };
  const int a_length = (int)strnlen(a, LONGEST), b_length = (int)strnlen(b, LONGEST);
  int row[LONGEST + 1] = {0};
  for (int j = 0; j <= b_length; ++j) row[j] = j;
  for (int i = 0; i < a_length; ++i) {
    int diagonal = row[0]++;
    for (int j = 0; j < b_length; ++j) {
      const int replace = diagonal + (folded(a[i]) != folded(b[j]));
      diagonal = row[j + 1];
      row[j + 1] = MIN(replace, 1 + MIN(row[j], diagonal));
    }
  }
  return row[b_length];
}

ilium_status find_name(struct context *context, const ilium_description *(*describe)(int),
                       const char *what, const char *name, int *index) {
  if (!name) return FAIL(context, ILIUM_INVALID, "the name of the %s is NULL", what);
  for (*index = 0; describe(*index); ++*index)
    if (strcmp(name, describe(*index)->name) == 0) return ILIUM_OK;
  int least = INT_MAX;
  for (int k = 0; describe(k); ++k) {
    const int own = distance(name, describe(k)->name);
    if (own < least) {
      least = own;
      *index = k;
    }
  }
  if (least == 0) return ILIUM_OK;
  return FAIL(context, ILIUM_INVALID, "there is no %s '%.100s'; did you mean '%s'?", what, name,
              describe(*index)->name);
}

static bool parse_choice(const char *choices, const char *value, int *choice) {
  for (int place = 0; *choices; ++place) {
    const size_t length = strcspn(choices, "|");
    if (strlen(value) == length && strncasecmp(choices, value, length) == 0) {
      *choice = place;
      return true;
    }
    choices += length + (choices[length] == '|');
  }
  return false;
}

/* The bytes in a unit, or 0 for no unit's name. As for GNU's tools, K and KiB are 1024 and KB is
 * 1000. */
static double unit_bytes(const char *name) {
  static const char PREFIXES[] = "kmgt";
  name += strspn(name, " ");
  if (*name == '\0' || strcasecmp(name, "b") == 0) return 1;
  const char *prefix = strchr(PREFIXES, tolower((unsigned char)*name));
  const bool is_decimal = strcasecmp(name + 1, "b") == 0;
  if (!prefix || !(is_decimal || name[1] == '\0' || strcasecmp(name + 1, "ib") == 0)) return 0;
  return pow(is_decimal ? 1000 : 1024, (double)(prefix - PREFIXES + 1));
}

/* Numbers have a decimal point whatever the caller's locale is. */
static bool parse_number(const ilium_description *option, const char *value, double *number) {
  const char *range = option->range;
  *number = 0;
  if (strcasecmp(value, "auto") == 0) return true;
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  if (!plain) return false;
  char *end = NULL;
  const double low = strtod_l(range, NULL, plain),
               high = strtod_l(strstr(range, "..") + 2, NULL, plain);
  *number = strtod_l(value, &end, plain);
  freelocale(plain);
  const bool has_unit = strcmp(option->type, "bytes") == 0;
  if (has_unit) *number *= unit_bytes(end);
  return end != value && (has_unit || *end == '\0') && *number >= low && *number <= high;
}

static bool parse_value(const ilium_description *option, const char *value, void *field) {
  if (strcmp(option->type, "choice") == 0) return parse_choice(option->range, value, field);
  if (strcmp(option->type, "text") == 0) {
    if (strlen(value) >= PATH_MAX) return false;
    memcpy(field, value, strlen(value) + 1);
    return true;
  }
  double number = 0;
  if (!parse_number(option, value, &number)) return false;
  if (strcmp(option->type, "integer") != 0)
    *(double *)field = number;
  else if (number == (int)number)
    *(int *)field = (int)number;
  else
    return false;
  return true;
}

ilium_status options_set(struct context *context, struct options *options, const char *name,
                         const char *value) {
  int index = 0;
  TRY(find_name(context, ilium_describe_option, "option", name, &index));
  const ilium_description *option = &OPTIONS[index].description;
  if (value && parse_value(option, value, (char *)options + OPTIONS[index].offset)) return ILIUM_OK;
  const char *kind = strcmp(option->type, "choice") == 0    ? "one of "
                     : strcmp(option->type, "integer") == 0 ? "auto, or a whole number in "
                     : strcmp(option->type, "real") == 0    ? "auto, or a number in "
                     : strcmp(option->type, "bytes") == 0
                         ? "auto, or a size such as 8G or 500MB, with bytes in "
                         : "a shorter path";
  return FAIL(context, ILIUM_INVALID, "the option %s cannot be '%.100s'; it takes %s%s",
              option->name, value ? value : "NULL", kind, option->range);
}
