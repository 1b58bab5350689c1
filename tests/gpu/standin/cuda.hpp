// Enough of CUDA for the package's kernels to run on the host.
//
// A block's threads are fibres. Each runs until it must wait, so one that reads what another has
// not been told to finish gets a wrong value, as it might on a device.

#include <math.h>
#include <string.h>

#define __device__
#define __global__
#define __launch_bounds__(...)
#define __forceinline__ inline
#define __shared__ static
#define __CUDA_ARCH__
#define asm(...) result = host::convert_exactly<To>(x)  // the kernels' only use of it

static struct { unsigned x, y; } gridDim, blockDim, blockIdx, threadIdx;

namespace host {

constexpr int MOST_THREADS = 1024, WARP = 32;

struct Barrier {
    unsigned arrived, passed;
};

static Fibre fibres[MOST_THREADS];
static Barrier of_block, of_group[MOST_THREADS][WARP + 1];  // by first thread, and count
static bool is_stuck;

inline void wait(Barrier& barrier, unsigned count) {
    unsigned passed = barrier.passed;
    is_stuck = false;
    if (++barrier.arrived == count) barrier.arrived = 0, ++barrier.passed;
    while (barrier.passed == passed) fibres[threadIdx.x].suspend();
}

template <class To, class From> To bits(From x) {
    To y;
    memcpy(&y, &x, sizeof y);
    return y;
}

// While it lives, subnormal numbers are taken for zero, or not. CuPy's kernels do so for float.
struct Flushing {
#ifdef __SSE__
    static constexpr unsigned FLAGS = 0x8040;
    unsigned before = __builtin_ia32_stmxcsr();
    Flushing(bool is_on) { __builtin_ia32_ldmxcsr(is_on ? before | FLAGS : before & ~FLAGS); }
    ~Flushing() { __builtin_ia32_ldmxcsr(before); }
#else
    Flushing(bool) {}
#endif
};

template <class To, class From> [[gnu::noinline]] To convert_exactly(From x) {
    Flushing off(false);
    volatile From given = x;
    volatile To result = given;
    return result;
}

static void (*kernel)();
static bool has_ended[MOST_THREADS];  // false too before a fibre has been started

inline void run_thread_in_each_block() {
    for (;; fibres[threadIdx.x].suspend()) kernel(), has_ended[threadIdx.x] = true, is_stuck = false;
}

// Returns false if some threads wait for others that will never come.
inline bool run_block(void (*body)(), bool backwards) {
    kernel = body, of_block = {};
    for (unsigned i = 0; i < blockDim.x; ++i) {
        if (!has_ended[i]) fibres[i].start(run_thread_in_each_block);
        has_ended[i] = false, memset(of_group[i], 0, sizeof of_group[i]);
    }
    for (bool is_running = true; is_running;) {
        is_running = false, is_stuck = true;
        for (unsigned i = 0; i < blockDim.x; ++i) {
            threadIdx.x = backwards ? blockDim.x - 1 - i : i;
            if (!has_ended[threadIdx.x]) fibres[threadIdx.x].resume();
            is_running |= !has_ended[threadIdx.x];
        }
        if (is_running && is_stuck) return false;
    }
    return true;
}

}  // namespace host

inline void __syncthreads() { host::wait(host::of_block, blockDim.x); }

inline void __syncwarp(unsigned mask) {
    int first = threadIdx.x / host::WARP * host::WARP + __builtin_ctz(mask);
    unsigned count = __builtin_popcount(mask);
    host::wait(count == blockDim.x ? host::of_block : host::of_group[first][count], count);
}

inline bool __syncthreads_or(bool holds) {
    static bool votes[host::MOST_THREADS];
    votes[threadIdx.x] = holds;
    __syncthreads();
    holds = memchr(votes, true, blockDim.x);
    __syncthreads();
    return holds;
}

template <class T> T __shfl_xor_sync(unsigned mask, T x, int distance) {
    static T offers[host::MOST_THREADS];
    offers[threadIdx.x] = x;
    __syncwarp(mask);
    x = offers[threadIdx.x ^ distance];
    __syncwarp(mask);
    return x;
}

template <class T> void atomicMax(T* at, T value) { *at = value > *at ? value : *at; }
inline long long __double_as_longlong(double x) { return host::bits<long long>(x); }
inline double __longlong_as_double(long long x) { return host::bits<double>(x); }
inline unsigned __float_as_uint(float x) { return host::bits<unsigned>(x); }
inline float __uint_as_float(unsigned x) { return host::bits<float>(x); }
