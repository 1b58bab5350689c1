/* A stand-in for the control of threads in Apple's Accelerate, as its documentation describes it:
   each thread has a model of its own, which starts as multi-threaded. */
enum { MULTI_THREADED, SINGLE_THREADED };

static _Thread_local unsigned model = MULTI_THREADED;
static _Thread_local int is_counted;
_Atomic int threads_made_serial;

unsigned BLASGetThreading(void) { return model; }

int BLASSetThreading(unsigned wanted) {
    if (wanted > SINGLE_THREADED) return -1;
    if (wanted == SINGLE_THREADED && !is_counted++) threads_made_serial++;
    model = wanted;
    return 0;
}
