// The operands of a task, as they lie in device memory. The loader defines BATCH_AXES.

#include "numbers.cuh"

enum Type { ABSENT, FLOAT32, FLOAT64, COMPLEX64, COMPLEX128, INT32, INT64 };  // as in _launching.py

// The numbers that are not written into a kernel's source. Each becomes what its field is.
struct Word {
    Index bits;

    template <class T> INLINE operator T() const {
        if constexpr (IS_SAME<T, double>) return __longlong_as_double(bits);
        else return T(bits);
    }
};

template <int COUNT> struct Words {
    Word at[COUNT];
};

// One matrix. Its elements are converted as they are read and written. Strides are in bytes.
struct Strided {
    char* data;
    int type;
    Index row_stride, column_stride;

    template <class T> INLINE T& at(Index row, Index column) const {
        return *(T*)(data + row * row_stride + column * column_stride);
    }

    // Strides need only keep the parts of a complex number aligned.
    template <class R> struct Parts { R re, im; };

    template <class R> INLINE Complex<R> read_parts(Index row, Index column) const {
        Parts<R> x = at<Parts<R>>(row, column);
        return {x.re, x.im};
    }

    template <class R> INLINE void write_parts(Complex<R> x, Index row, Index column) const {
        at<Parts<R>>(row, column) = {x.re, x.im};
    }

    template <class T> INLINE T read(Index row = 0, Index column = 0) const {
        if (type == FLOAT32) return convert<T>(at<float>(row, column));
        if (type == FLOAT64) return convert<T>(at<double>(row, column));
        if (type == COMPLEX64) return convert<T>(read_parts<float>(row, column));
        if (type == COMPLEX128) return convert<T>(read_parts<double>(row, column));
        if (type == INT32) return convert<T>(at<int>(row, column));
        return convert<T>(at<Index>(row, column));
    }

    template <class T> INLINE void write(T x, Index row = 0, Index column = 0) const {
        if (type == FLOAT32) at<float>(row, column) = convert<float>(x);
        if (type == FLOAT64) at<double>(row, column) = convert<double>(x);
        if (type == COMPLEX64) write_parts(convert<Complex<float>>(x), row, column);
        if (type == COMPLEX128) write_parts(convert<Complex<double>>(x), row, column);
        if (type == INT32) at<int>(row, column) = convert<int>(x);
        if (type == INT64) at<Index>(row, column) = convert<Index>(x);
    }
};

// Takes the position along an axis of this size out of a flat index.
INLINE Index split_off(Index& index, Index size) {
    bool is_narrow = (index | size) >> 32 == 0;  // a 64-bit division takes five times as long
    Index rest = is_narrow ? unsigned(index) / unsigned(size) : index / size;
    Index position = index - rest * size;
    index = rest;
    return position;
}

// A stack of matrices. A vector is one column, and a number one element.
struct View {
    char* data;
    int type, rows, columns;
    bool by_columns;   // whether the elements of a column are nearer together than those of a row
    int packed_bytes;  // of an element, if the whole stack is contiguous in that order; or else 0
    Index row_stride, column_stride;
    int axes;
    Index sizes[BATCH_AXES], steps[BATCH_AXES];  // of the batch, from its last axis

    INLINE explicit operator bool() const { return type != ABSENT; }

    INLINE Strided operator[](Index matrix) const {
        return {data + offset<0>(matrix), type, row_stride, column_stride};
    }

    // A loop over these arrays would hide from the compiler that the other fields are constants.
    template <int AXIS> INLINE Index offset(Index matrix) const {
        if constexpr (AXIS + 1 < BATCH_AXES) {
            if (AXIS + 1 < axes) {
                Index position = split_off(matrix, sizes[AXIS]);
                return position * steps[AXIS] + offset<AXIS + 1>(matrix);
            }
        }
        return axes ? matrix * steps[AXIS] : 0;
    }
};

// As `Status` in _operations/failures.py, and then `Fault` in _outcome.py.
enum Status {
    OK,
    ILL_CONDITIONED,
    SINGULAR,
    NOT_POSITIVE_DEFINITE,
    NOT_FINITE,
    NO_CONVERGENCE,
    PIVOT_OUT_OF_RANGE = 8,
    IN_OTHER_TRIANGLE,
    IN_BOTH_TRIANGLES,
};

// The status of each matrix. The flag is in host memory, so that a good call fetches nothing.
struct Outcome {
    View statuses;
    char* failure_flag;

    INLINE void record(Index matrix, int status) const {
        if (!statuses) return;
        statuses[matrix].write(status);
        if (status != OK) *failure_flag = 1;
    }
};

// The schedule of a task whose items are independent: `task(index)` for each index.
struct Items {
    Index count;
};

template <class Task> INLINE void execute(const Items& items, const Task& task) {
    Index step = Index(gridDim.x) * blockDim.x;
    for (Index i = Index(blockIdx.x) * blockDim.x + threadIdx.x; i < items.count; i += step)
        task(i);
}
