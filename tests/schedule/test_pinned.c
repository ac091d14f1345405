/* A large block of the host's memory that a device can reach, as overflowing factors have. */
#include "api/judge.h"
#include "device/device.h"

enum { COUNT = 1300001 };

/* The device makes y = 2 x in place in the host's memory. */
static void use_a_block(const struct device *device) {
  struct holding holding = {0};
  double *x = NULL;
  assert_int_equal(holding_allocate_in(&holding, device, ON_HOST, COUNT * sizeof *x, &x), ILIUM_OK);
  assert_true(device->context->bytes >= (int64_t)(COUNT * sizeof *x));
  double *last = x + COUNT - 100;
  for (int k = 0; k < 100; ++k) last[k] = k;
  const struct combination twice = {.x_scalar = ILIUM_DOUBLE,
                                    .y_scalar = ILIUM_DOUBLE,
                                    .n = 100,
                                    .alpha = {2, 0},
                                    .x = last,
                                    .y = last};
  assert_int_equal(ON(device, combine, &twice), ILIUM_OK);
  assert_int_equal(device_finish(device), ILIUM_OK);
  for (int k = 0; k < 100; ++k) assert_true(last[k] == 2 * k);
  holding_release(&holding);
}

static void it_serves_kernels_also_where_it_cannot_be_registered(void **state) {
  (void)state;
  struct context context = {.threads = 3};
  struct device device = {0};
  assert_int_equal((target() == CPU ? device_open_cpu : device_open_gpu)(&context, &device),
                   ILIUM_OK);
  void (*fail_after)(long) = emulator_function("ilium_emulator_fail_after");
  long (*live_allocations)(void) = emulator_function("ilium_emulator_live_allocations");
  use_a_block(&device);
  for (long calls = 0; fail_after && calls < 2; ++calls) {
    fail_after(calls);
    use_a_block(&device);
  }
  device_close(&device);
  assert_int_equal(context.bytes, 0);
  if (live_allocations) assert_int_equal(live_allocations(), 0);
}

int main(int argc, char **argv) {
  choose_target(argc, argv);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(it_serves_kernels_also_where_it_cannot_be_registered)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
