#include "fiber.h"

#include "emulator.h"

#include <sys/mman.h>

// Weak: they exist only in a process that runs under AddressSanitizer.
extern "C" {
__attribute__((weak)) void __sanitizer_start_switch_fiber(void **, const void *, size_t);
__attribute__((weak)) void __sanitizer_finish_switch_fiber(void *, const void **, size_t *);
__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void *, size_t);
}

#ifdef __x86_64__
constexpr int SAVED_REGISTERS = 6;
extern "C" void ilium_emulator_switch(void **saved, void *next);
asm(R"(
  .pushsection .text
  .globl ilium_emulator_switch
  .hidden ilium_emulator_switch
  .type ilium_emulator_switch, @function
ilium_emulator_switch:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");
#endif

namespace emulator {
namespace {

constexpr size_t GUARD_BYTES = 64 << 10, STACK_BYTES = 256 << 10;

// Stacks start at different offsets in a page, or their tops would share a few cache sets.
constexpr size_t STAGGER_BYTES = 320, STAGGERS = 64;

thread_local struct {
  Fiber *from, *to;
  size_t fibers_made;
} latest;

} // namespace

Fiber::Fiber(void (*entry)()) : entry_(entry) {
  mapping_ = mmap(nullptr, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping_ == MAP_FAILED || mprotect(mapping_, GUARD_BYTES, PROT_NONE) != 0)
    stop("no memory for a thread's stack");
  char *stack = static_cast<char *>(mapping_) + GUARD_BYTES;
  stack_ = stack;
  stack_bytes_ = STACK_BYTES - latest.fibers_made++ % STAGGERS * STAGGER_BYTES;
#ifdef __x86_64__
  // The first switch "returns" to begin, with the stack aligned as after a call.
  void **top = reinterpret_cast<void **>(stack + stack_bytes_) - 2;
  *top = reinterpret_cast<void *>(&begin);
  stack_pointer_ = top - SAVED_REGISTERS;
#else
  getcontext(&context_);
  context_.uc_stack.ss_sp = stack;
  context_.uc_stack.ss_size = stack_bytes_;
  makecontext(&context_, begin, 0);
#endif
}

Fiber::~Fiber() {
  if (!mapping_) return;
  if (__asan_unpoison_memory_region) __asan_unpoison_memory_region(stack_, STACK_BYTES);
  munmap(mapping_, GUARD_BYTES + STACK_BYTES);
}

void Fiber::begin() {
  latest.to->arrive();
  latest.to->entry_();
}

void Fiber::arrive() {
  if (__sanitizer_finish_switch_fiber)
    __sanitizer_finish_switch_fiber(fake_stack_, &latest.from->stack_, &latest.from->stack_bytes_);
}

void Fiber::switch_to(Fiber &next) {
  if (&next == this) return;
  latest.from = this;
  latest.to = &next;
  if (__sanitizer_start_switch_fiber)
    __sanitizer_start_switch_fiber(&fake_stack_, next.stack_, next.stack_bytes_);
#ifdef __x86_64__
  ilium_emulator_switch(&stack_pointer_, next.stack_pointer_);
#else
  swapcontext(&context_, &next.context_);
#endif
  arrive();
}

} // namespace emulator
