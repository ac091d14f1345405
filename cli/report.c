/* Errors in printing are left to the stream, which the caller checks once at the end. */
#include "report.h"
#include "plan/ranks/forecast.h"

#include "plan/ranks/forecast.h"
#include "support/numbers.h"

#include <math.h>
#include <stddef.h>
#include <string.h>
#include <wchar.h>

enum { LAST_CODE_POINT = 0x10FFFF };

void report_put(struct report *report, struct figure figure) {
  int place = 0;
  while (place < report->count && strcmp(report->figures[place].name, figure.name) != 0) place++;
  if (place == MOST_FIGURES) return;
  report->figures[place] = figure;
  report->count = MAX(report->count, place + 1);
}

void report_integer(struct report *report, const char *name, int64_t value) {
  report_put(report, (struct figure){name, FIGURE_INTEGER, NULL, {(double)value}});
}

void report_real(struct report *report, const char *name, double value) {
  report_put(report, (struct figure){name, FIGURE_REAL, NULL, {value}});
}

static void report_inertia(struct report *report, ilium_solver *solver) {
  struct figure inertia = {.name = "inertia", .kind = FIGURE_INERTIA};
  if (ilium_get(solver, "inertia_positive", &inertia.numbers[0]) == ILIUM_OK &&
      ilium_get(solver, "inertia_negative", &inertia.numbers[1]) == ILIUM_OK &&
      ilium_get(solver, "inertia_zero", &inertia.numbers[2]) == ILIUM_OK)
    report_put(report, inertia);
}

/* A structurally singular matrix is factored only when its pivots are read, and those that it lacks
 * end in one dense front. */
static bool pivots_are_costly(ilium_solver *solver) {
  enum { MOST_LACKING = 1000 };
  double n = 0, rank = 0, seconds = 0;
  return ilium_get(solver, "factor_s", &seconds) != ILIUM_OK &&
         ilium_get(solver, "n", &n) == ILIUM_OK &&
         ilium_get(solver, "structural_rank", &rank) == ILIUM_OK && n - rank > MOST_LACKING;
}

/* The determinant would have the matrix factored again in double. */
static bool has_single_factors(ilium_solver *solver) {
  const char *factors = NULL;
  return ilium_get_text(solver, "factors", &factors) == ILIUM_OK && strcmp(factors, "single") == 0;
}

void report_statistics(struct report *report, ilium_solver *solver, bool is_for_programs) {
  const bool skips_pivots = pivots_are_costly(solver);
  const bool skips_determinant = !is_for_programs && has_single_factors(solver);
  for (int k = 0; ilium_describe_statistic(k); k++) {
    const ilium_description *statistic = ilium_describe_statistic(k);
    struct figure figure = {.name = statistic->name, .kind = FIGURE_TEXT};
    if (strcmp(statistic->type, "integer") == 0) figure.kind = FIGURE_INTEGER;
    if (strcmp(statistic->type, "real") == 0) figure.kind = FIGURE_REAL;
    const bool of_inertia = strncmp(figure.name, "inertia_", strlen("inertia_")) == 0;
    if (skips_pivots && (of_inertia || strcmp(figure.name, "null_pivots") == 0)) continue;
    if (skips_determinant && strstr(figure.name, "determinant")) continue;
    if (of_inertia)
      report_inertia(report, solver);
    else if ((figure.kind == FIGURE_TEXT
                  ? ilium_get_text(solver, figure.name, &figure.text)
                  : ilium_get(solver, figure.name, figure.numbers)) == ILIUM_OK)
      report_put(report, figure);
  }
}

static bool ends_with(const char *text, const char *ending) {
  return strlen(text) >= strlen(ending) && strcmp(strchr(text, '\0') - strlen(ending), ending) == 0;
}

static void print_bytes(FILE *stream, double bytes) {
  static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
  int unit = 0;
  for (; bytes >= 999.5 && unit + 1 < COUNT_OF(units); unit++) bytes /= 1000;
  (void)fprintf(stream, "%.3g %s", bytes, units[unit]);
}

static void print_plain_value(FILE *stream, const struct figure *figure) {
  const double *numbers = figure->numbers;
  if (figure->kind == FIGURE_TEXT)
    (void)fputs(figure->text, stream);
  else if (figure->kind == FIGURE_INERTIA)
    (void)fprintf(stream, "%.0f positive, %.0f negative, %.0f zero", numbers[0], numbers[1],
                  numbers[2]);
  else if (ends_with(figure->name, "_bytes"))
    print_bytes(stream, numbers[0]);
  else if (ends_with(figure->name, "_s"))
    (void)fprintf(stream, numbers[0] < 1 ? "%.3f ms" : "%.3f s",
                  numbers[0] * (numbers[0] < 1 ? 1000 : 1));
  else
    (void)fprintf(stream, figure->kind == FIGURE_INTEGER ? "%.0f" : "%.6g", numbers[0]);
}

void report_print_plain(FILE *stream, const struct report *report, ilium_status status) {
  int width = (int)strlen("status");
  for (int k = 0; k < report->count; k++) width = MAX(width, (int)strlen(report->figures[k].name));
  for (int k = 0; k < report->count; k++) {
    (void)fprintf(stream, "%-*s  ", width, report->figures[k].name);
    print_plain_value(stream, &report->figures[k]);
    (void)fputc('\n', stream);
  }
  for (int k = 0; k < report->verdict_count; k++) {
    const ilium_verdict *verdict = &report->verdicts[k];
    (void)fprintf(stream, "%s: %s%s%s\n", report->files[k], ilium_status_name(verdict->status),
                  *verdict->message ? ": " : "", verdict->message);
  }
  for (int k = 0; k < report->forecast_count; k++) {
    (void)fprintf(stream, "simulation of rank %d: %.3g s, holds ", k, report->forecasts[k].seconds);
    print_bytes(stream, report->forecasts[k].bytes);
    (void)fputs(", sends ", stream);
    print_bytes(stream, report->forecasts[k].sent_bytes);
    (void)fputc('\n', stream);
  }
  (void)fprintf(stream, "%-*s  %s\n", width, "status", ilium_status_name(status));
}

static void print_json_text(FILE *stream, const char *text) {
  (void)fputc('"', stream);
  for (const char *end = strchr(text, '\0'); text < end;) {
    wchar_t code = 0;
    const ptrdiff_t length = (ptrdiff_t)mbrtowc(&code, text, end - text, &(mbstate_t){0});
    if (length < 0 || code > LAST_CODE_POINT)
      (void)fputs("\\ufffd", stream);
    else if (code < ' ' || code == '"' || code == '\\')
      (void)fprintf(stream, code < ' ' ? "\\u%04x" : "\\%c", (int)code);
    else
      (void)fwrite(text, 1, length, stream);
    text += MAX(length, 1);
  }
  (void)fputc('"', stream);
}

static void print_json_value(FILE *stream, const struct figure *figure) {
  const double *numbers = figure->numbers;
  if (figure->kind == FIGURE_TEXT)
    print_json_text(stream, figure->text);
  else if (figure->kind == FIGURE_INERTIA)
    (void)fprintf(stream, "[%.0f, %.0f, %.0f]", numbers[0], numbers[1], numbers[2]);
  else if (!isfinite(numbers[0]))
    (void)fputs("null", stream);
  else
    (void)fprintf(stream, figure->kind == FIGURE_INTEGER ? "%.0f" : "%.17g", numbers[0]);
}

/* Leaves the object open. */
static void print_json_object(FILE *stream, ilium_status status, const char *message,
                              const struct figure *figures, int count) {
  (void)fprintf(stream, "{\"status\": \"%s\", \"message\": ", ilium_status_name(status));
  print_json_text(stream, message);
  for (int k = 0; k < count; k++) {
    (void)fprintf(stream, ", \"%s\": ", figures[k].name);
    print_json_value(stream, &figures[k]);
  }
}

void report_print_json(FILE *stream, const struct report *report, ilium_status status,
                       const char *message) {
  print_json_object(stream, status, message, report->figures, report->count);
  for (int k = 0; k < report->verdict_count; k++) {
    const ilium_verdict *verdict = &report->verdicts[k];
    const struct figure figures[] = {
        {"file", FIGURE_TEXT, report->files[k], {0}},
        {"backward_error", FIGURE_REAL, NULL, {verdict->backward_error}},
        {"componentwise_error", FIGURE_REAL, NULL, {verdict->componentwise_error}}};
    (void)fputs(k == 0 ? ", \"verdicts\": [" : ", ", stream);
    print_json_object(stream, verdict->status, verdict->message, figures, COUNT_OF(figures));
    (void)fputs(k + 1 < report->verdict_count ? "}" : "}]", stream);
  }
  for (int k = 0; k < report->forecast_count; k++) {
    const struct forecast *rank = &report->forecasts[k];
    (void)fprintf(stream, "%s{\"refactor_s\": %.6g, \"bytes\": %.0f, \"sent_bytes\": %.0f}%s",
                  k == 0 ? ", \"simulation\": [" : "", rank->seconds, rank->bytes, rank->sent_bytes,
                  k + 1 < report->forecast_count ? ", " : "]");
  }
  (void)fputs("}\n", stream);
}
