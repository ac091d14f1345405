/* How much memory is left. Linux grants more than it has and kills the process that touches it,
 * so a large job has to ask before it starts. */
#include "support/memory.h"
#include "support/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The number after `label` at the start of a line of a file, or -1 without one. */
static int64_t labelled_number(const char *path, const char *label) {
  FILE *file = fopen(path, "re");
  if (!file) return -1;
  int64_t number = -1;
  char line[256];
  while (number < 0 && fgets(line, sizeof line, file)) {
    if (strncmp(line, label, strlen(label)) != 0) continue;
    char *end = NULL;
    const int64_t value = strtoll(line + strlen(label), &end, 10);
    if (end != line + strlen(label)) number = value;
  }
  (void)fclose(file);
  return number;
}

int64_t memory_available_to_all(void) {
  int64_t available = INT64_MAX;
  const int64_t free_kib = labelled_number("/proc/meminfo", "MemAvailable:");
  const int64_t swap_kib = labelled_number("/proc/meminfo", "SwapFree:");
  if (free_kib >= 0) available = 1024 * (free_kib + MAX(swap_kib, 0));

  const int64_t group_limit = labelled_number("/sys/fs/cgroup/memory.max", "");
  const int64_t group_use = labelled_number("/sys/fs/cgroup/memory.stat", "anon ");
  if (group_limit >= 0) available = MIN(available, group_limit - MAX(group_use, 0));
  return MAX(available, 0);
}

int64_t memory_available(void) {
  int64_t available = memory_available_to_all();
  const int64_t address_limit = labelled_number("/proc/self/limits", "Max address space");
  const int64_t address_kib = labelled_number("/proc/self/status", "VmSize:");
  if (address_limit >= 0) available = MIN(available, address_limit - 1024 * MAX(address_kib, 0));
  return MAX(available, 0);
}
