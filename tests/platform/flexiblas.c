/* A stand-in for FlexiBLAS's control of threads. Like the real one, it answers to two of
   OpenBLAS's names but has no openblas_get_config. BACKEND names its backend. */
#include <stdio.h>
#include <stdlib.h>

static int threads = 1;
int least_threads = 1000; /* that it has been set to */

int flexiblas_get_num_threads(void) { return threads; }

void flexiblas_set_num_threads(int count) {
    threads = count;
    if (count < least_threads) least_threads = count;
}

int flexiblas_current_backend(char* name, size_t size) {
    return snprintf(name, size, "%s", getenv("BACKEND"));
}

int openblas_get_num_threads(void) { return flexiblas_get_num_threads(); }
void openblas_set_num_threads(int count) { flexiblas_set_num_threads(count); }
