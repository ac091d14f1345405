/* The `ilium` command. */
#include "commands.h"

int main(int count, char **arguments) {
  ilium_solver *solver = NULL;
  (void)ilium_create(&solver);
  const ilium_status status = run_command(arguments + (count > 0), solver);
  ilium_destroy(solver);
  return (int)status;
}
