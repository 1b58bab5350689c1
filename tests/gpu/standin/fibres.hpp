// Functions that take turns on one thread. A body never returns.

#ifdef __APPLE__
#define _XOPEN_SOURCE 700  // or its ucontext_t is too small
#endif
#include <stdlib.h>

constexpr int STACK_BYTES = 1 << 17;

#ifdef _WIN32

extern "C" {  // <windows.h> would bring macros with names that the kernels use
void* ConvertThreadToFiber(void*);
int ConvertFiberToThread();
void* CreateFiber(size_t, void (*)(), void*);
void SwitchToFiber(void*);
}

struct Fibre {
    void *own, *caller;
    void start(void (*body)()) { own = CreateFiber(STACK_BYTES, body, nullptr); }
    void suspend() { SwitchToFiber(caller); }
    void resume() {
        caller = ConvertThreadToFiber(nullptr);
        SwitchToFiber(own);
        ConvertFiberToThread();
    }
};

#else

#include <ucontext.h>

struct Fibre {
    ucontext_t own, caller;
    void start(void (*body)()) {
        getcontext(&own);
        own.uc_stack.ss_sp = malloc(STACK_BYTES), own.uc_stack.ss_size = STACK_BYTES;
        makecontext(&own, body, 0);
    }
    void suspend() { swapcontext(&own, &caller); }
    void resume() { swapcontext(&caller, &own); }
};

#endif
