/* The least that starts a C program on a Cortex-M4: the stack's top, and a reset handler that turns the FPU on. */
#include <stdint.h>
#include <unistd.h>

extern void _start(void);

static void reset(void) {
  volatile uint32_t* const coprocessor_access = (volatile uint32_t*)0xE000ED88;
  *coprocessor_access |= 0xFU << 20;
  __asm__ volatile("dsb; isb");
  _start();
}

static void fault(void) { _exit(99); }

__attribute__((section(".vectors"))) const struct {
  uintptr_t stack_top;
  void (*handlers[3])(void);
} vectors = {0x20400000, {reset, fault, fault}};
