// All that differs between operating systems. Whatever one of them lacks does nothing there.
#pragma once

#include <cstddef>
#include <exception>
#include <thread>

#ifdef _WIN32
#define NOMINMAX 1
#define WIN32_LEAN_AND_MEAN 1
#include <windows.h>
#else
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace operating_system {

using Thread = std::thread::native_handle_type;

// While it lives, this thread and those that it starts take no signals.
struct SignalsBlocked {
#ifndef _WIN32
    sigset_t before;
    SignalsBlocked() {
        sigset_t every;
        sigfillset(&every);
        pthread_sigmask(SIG_SETMASK, &every, &before);
    }
    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
#endif
};

// Starts a thread that runs until the process ends. False if the system refuses it.
inline bool start_thread(Thread* started, void (*function)(int), int argument) {
    [[maybe_unused]] SignalsBlocked blocked;
    try {
        std::thread thread(function, argument);
        *started = thread.native_handle();
        thread.detach();
        return true;
    } catch (const std::exception&) {
        return false;
    }
}

inline void call_at_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
#ifndef _WIN32
    pthread_atfork(before, in_parent, in_child);
#endif
}

inline int usable_cores() {
#if defined(_WIN32)
    // The mask is empty if the process spans several groups of 64 cores.
    DWORD_PTR allowed, all;
    if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all) && allowed)
        return __builtin_popcountll(allowed);
#elif defined(__linux__)
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
    return int(std::thread::hardware_concurrency());
}

// -1 where it cannot be told.
inline int current_core() {
#ifdef __linux__
    return sched_getcpu();
#else
    return -1;
#endif
}

inline void keep_off_core(Thread thread, int core) {
#ifdef __linux__
    cpu_set_t allowed;
    if (core < 0 || sched_getaffinity(0, sizeof allowed, &allowed)) return;
    if (CPU_COUNT(&allowed) > 1) CPU_CLR(core, &allowed);
    pthread_setaffinity_np(thread, sizeof allowed, &allowed);
#endif
}

inline void prefer_huge_pages(void* start, std::size_t bytes) {
#ifdef __linux__
    static const std::size_t page = sysconf(_SC_PAGESIZE);
    madvise((void*)((std::size_t)start / page * page), bytes, MADV_HUGEPAGE);
#endif
}

}  // namespace operating_system
