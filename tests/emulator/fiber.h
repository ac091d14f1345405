// Stacks that take turns on one host thread. A switch on x86-64 makes no system call.
#ifndef ILIUM_TESTS_EMULATOR_FIBER_H
#define ILIUM_TESTS_EMULATOR_FIBER_H

#include <cstddef>
#include <ucontext.h>

namespace emulator {

class Fiber {
public:
  Fiber() = default;               // stands for the host thread's own stack
  explicit Fiber(void (*entry)()); // `entry` never returns
  Fiber(const Fiber &) = delete;
  Fiber &operator=(const Fiber &) = delete;
  ~Fiber();

  // Leaves this fiber, which is the running one, until another switches back to it.
  void switch_to(Fiber &next);

private:
  static void begin();
  void arrive();

  void (*entry_)() = nullptr;
  void *mapping_ = nullptr;
  const void *stack_ = nullptr;
  size_t stack_bytes_ = 0;
  void *fake_stack_ = nullptr; // AddressSanitizer's
#ifdef __x86_64__
  void *stack_pointer_ = nullptr;
#else
  ucontext_t context_{};
#endif
};

} // namespace emulator

#endif
