// The passes around cuBLAS and cuSOLVER, each fused into one launch.
//
// The loader defines TASK, one of the structs below, and ELEMENT. Every field of a task is 8 bytes
// wide, so that Python passes it as a row of integers. A task's indices are independent but for
// atomic maxima: results do not depend on scheduling, and the tests can run them in a plain loop.

typedef long long Index;

template <class R> struct alignas(2 * sizeof(R)) Complex { R re, im; };

template <class T> struct Traits { typedef T Real; typedef double Wide; };
template <class R> struct Traits<Complex<R>> { typedef R Real; typedef Complex<double> Wide; };

typedef ELEMENT Element;
typedef Traits<Element>::Real Real;
typedef Traits<Element>::Wide Wide;
typedef Complex<double> Value;  // all arithmetic is in double

constexpr bool IS_COMPLEX = sizeof(Element) != sizeof(Real);
constexpr double EPSILON = sizeof(Real) == 4 ? 1.1920928955078125e-07 : 2.220446049250313e-16;

// CuPy compiles with -ftz=true, under which a plain cast would turn subnormal floats into zero.
__device__ inline void convert(float from, double& to) {
#ifdef __CUDA_ARCH__
    asm("cvt.f64.f32 %0, %1;" : "=d"(to) : "f"(from));
#else
    to = from;
#endif
}

__device__ inline void convert(double from, float& to) {
#ifdef __CUDA_ARCH__
    asm("cvt.rn.f32.f64 %0, %1;" : "=f"(to) : "d"(from));
#else
    to = (float)from;
#endif
}

__device__ inline void convert(double from, double& to) { to = from; }

template <class R> __device__ Value get(R element) {
    Value value = {0, 0};
    convert(element, value.re);
    return value;
}

template <class R> __device__ Value get(Complex<R> element) {
    return {get(element.re).re, get(element.im).re};
}

template <class R> __device__ void put(R& element, Value value) { convert(value.re, element); }

template <class R> __device__ void put(Complex<R>& element, Value value) {
    Complex<R> converted;
    convert(value.re, converted.re);
    convert(value.im, converted.im);
    element = converted;
}

__device__ inline double not_a_number() { return __longlong_as_double(0x7ff8000000000000LL); }

__device__ inline double modulus(Value x) { return IS_COMPLEX ? hypot(x.re, x.im) : fabs(x.re); }

// The larger of two magnitudes, or NaN if either is.
__device__ inline double larger(double x, double y) { return isnan(x) || x > y ? x : y; }

// Within a factor of 1.5 of the modulus, and never overflowing.
__device__ inline double magnitude(Value x) { return larger(fabs(x.re), fabs(x.im)); }

__device__ inline Value times(Value x, Value y) {
    if (!IS_COMPLEX) return {x.re * y.re, 0};
    return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}

__device__ inline Value shifted(Value x, int bits) {
    if (bits == 0) return x;
    return {ldexp(x.re, bits), IS_COMPLEX ? ldexp(x.im, bits) : 0};
}

// The bits of magnitudes sort as they do, with NaN above inf.
__device__ inline void raise_to(double* largest, double value) {
    atomicMax((unsigned long long*)largest, (unsigned long long)__double_as_longlong(value));
}

// A stack of matrices. Strides are in bytes.
struct View {
    char* data;
    Index matrix_stride, row_stride, column_stride;

    __device__ Element& at(Index matrix, Index row, Index column) const {
        Index offset = matrix * matrix_stride + row * row_stride + column * column_stride;
        return *(Element*)(data + offset);
    }
};

// Numbers the elements of a matrix so that neighbouring threads touch neighbouring memory.
struct Grid {
    Index rows, columns, by_columns;

    __device__ void locate(Index element, Index& row, Index& column) const {
        Index length = by_columns ? rows : columns, line = element / length;
        row = by_columns ? element - line * length : line;
        column = by_columns ? line : element - line * length;
    }
};

enum Rule { SCALE, KEEP, ZERO, ONE, REAL, MIRROR };  // Rule in _stacks.py

// What to take from each region of a matrix. Elements that no rule names are never read.
struct Part {
    Index below, diagonal, above;

    __device__ Index rule(Index row, Index column) const {
        return row > column ? below : row == column ? diagonal : above;
    }

    __device__ Value read(const View& a, Index matrix, Index row, Index column) const {
        Index how = rule(row, column);
        if (how == ZERO || how == ONE) return {how == ONE ? 1.0 : 0.0, 0};
        Value x = get(how == MIRROR ? a.at(matrix, column, row) : a.at(matrix, row, column));
        return {x.re, how == REAL ? 0 : how == MIRROR ? -x.im : x.im};
    }
};

enum Allowed { FINITE, INFINITE, ANYTHING };  // Allowed in _stacks.py

// The power of two that takes each matrix's largest magnitude to between about 1 and 2^ceiling.
struct Scale {
    const double* largest;  // null for no scaling
    Index ceiling, allowed, halves;

    // That power, raised to halves / 2. It is even, so that a Cholesky factor can take its root.
    __device__ int bits(Index matrix) const {
        if (!largest || !isfinite(largest[matrix]) || largest[matrix] == 0) return 0;
        int exponent = ilogb(largest[matrix]);
        int excess = exponent < 0 ? exponent : exponent > ceiling ? exponent - (int)ceiling : 0;
        return -(excess / 2) * (int)halves;
    }

    __device__ bool spoilt(Index matrix) const {
        if (!largest || allowed == ANYTHING) return false;
        return allowed == FINITE ? !isfinite(largest[matrix]) : isnan(largest[matrix]);
    }
};

// The largest magnitude in a part of each matrix, with `lanes` indices per matrix.
struct Measure {
    View a;
    Grid grid;
    Part part;
    Index lanes;
    double* largest;

    __device__ void operator()(Index index) const {
        Index matrix = index / lanes, row, column;
        double result = 0;
        for (Index element = index % lanes; element < grid.rows * grid.columns; element += lanes) {
            grid.locate(element, row, column);
            double size = magnitude(part.read(a, matrix, row, column));
            if (part.rule(row, column) != KEEP || isnan(size)) result = larger(result, size);
        }
        raise_to(largest + matrix, result);
    }
};

// A scaled copy, with one index per element. A matrix that is spoilt or has failed becomes the
// identity on its way to a library routine, and NaN on its way back.
struct Transfer {
    View source, target;
    Grid grid;
    Part part;
    Scale first, second;
    const int* info;  // null on the way in

    __device__ void operator()(Index index) const {
        Index size = grid.rows * grid.columns, matrix = index / size, row, column;
        grid.locate(index - matrix * size, row, column);
        Value x = {not_a_number(), not_a_number()};
        if (!first.spoilt(matrix) && !second.spoilt(matrix) && !(info && info[matrix])) {
            x = part.read(source, matrix, row, column);
            int bits = first.bits(matrix) + second.bits(matrix);
            if (part.rule(row, column) != KEEP) x = shifted(x, bits);
        } else if (!info) {
            x = {row == column ? 1.0 : 0.0, 0};
        }
        put(target.at(matrix, row, column), x);
    }
};

// The 1-norm of each matrix, with one index per column.
struct Norm {
    View a;
    Index rows, columns;
    double* norm;

    __device__ void operator()(Index index) const {
        Index matrix = index / columns, column = index % columns;
        double sum = 0;
        for (Index row = 0; row < rows; ++row) sum += modulus(get(a.at(matrix, row, column)));
        raise_to(norm + matrix, sum);
    }
};

// The right-hand sides of the condition estimate, with one index per element: first a vector that
// no structured matrix is likely to be orthogonal to, then the signs of its solution.
struct Probe {
    Element* vectors;
    Index length, is_first;

    __device__ void operator()(Index index) const {
        double position = (double)(index % length);
        Value x = is_first ? Value{sin(1 + position * position), 0} : get(vectors[index]);
        double size = is_first ? 1 : modulus(x);
        put(vectors[index], size == 0 ? Value{1, 0} : Value{x.re / size, x.im / size});
    }
};

// Marks the matrices that have a zero on the diagonal, with one index per diagonal element.
struct ZeroPivots {
    View a;
    Index side;
    int* info;

    __device__ void operator()(Index index) const {
        Index matrix = index / side, i = index % side;
        if (magnitude(get(a.at(matrix, i, i))) == 0) atomicMax(info + matrix, 1);
    }
};

enum Status { OK = 0, ILL_CONDITIONED = 1, NOT_FINITE = 4 };  // Status in _operations/failures.py

// The status of each matrix, and the worst of them, which is all that a good call has to fetch.
struct Judge {
    Scale scale;
    const int* info;
    Index cause;  // the status of a matrix whose info is not zero
    const double *norm, *inverse_norm;  // null for no test of the condition
    signed char* statuses;
    int* worst;

    __device__ void operator()(Index matrix) const {
        int status = OK;
        if (!isfinite(scale.largest[matrix]) && scale.allowed == FINITE) {
            status = NOT_FINITE;
        } else if (info[matrix]) {
            status = (int)cause;
        } else if (norm && isfinite(scale.largest[matrix])) {
            if (!(norm[matrix] * inverse_norm[matrix] * EPSILON < 1)) status = ILL_CONDITIONED;
        }
        statuses[matrix] = (signed char)status;
        if (status != OK) atomicMax(worst, status);
    }
};

// The determinant of each matrix from its LU factors, or its sign and logarithm. The exponent is
// kept apart, so that only the result itself can overflow.
struct Determinant {
    View lu;
    Index side;
    const int* pivots;
    Scale scale;
    Element* values;
    Real* logarithms;  // null for the plain determinant

    __device__ static Value mantissa(Value x, Index& exponent) {
        double size = magnitude(x);
        int bits = size == 0 || !isfinite(size) ? 0 : ilogb(size);
        exponent += bits;
        return shifted(x, -bits);
    }

    __device__ void operator()(Index matrix) const {
        Value product = {scale.spoilt(matrix) ? not_a_number() : 1, 0};
        Index exponent = side * scale.bits(matrix);
        for (Index i = 0; i < side; ++i) {
            Value pivot = mantissa(get(lu.at(matrix, i, i)), exponent);
            if (pivots[matrix * side + i] != i + 1) pivot = {-pivot.re, -pivot.im};
            product = mantissa(times(product, pivot), exponent);
        }
        double size = modulus(product);
        if (size == 0) product = {0, 0};
        if (!logarithms) {
            Index far = 1 << 14;
            exponent = exponent > far ? far : exponent < -far ? -far : exponent;
            put(values[matrix], shifted(product, (int)exponent));
            return;
        }
        if (!IS_COMPLEX && isinf(size)) product.re = product.re > 0 ? 1 : -1;
        else if (size != 0) product = {product.re / size, product.im / size};
        put(values[matrix], product);
        put(logarithms[matrix], Value{log(size) + exponent * 0.6931471805599453, 0});
    }
};

// `lanes` partial sums of a dot product, in double. Strides are in bytes.
struct PartialDots {
    const char* x;
    Index x_stride;
    const char* y;
    Index y_stride, length, lanes, conjugate;
    Wide* sums;

    __device__ void operator()(Index lane) const {
        Value sum = {0, 0};
        for (Index i = lane; i < length; i += lanes) {
            Value left = get(*(const Element*)(x + i * x_stride));
            if (conjugate) left.im = -left.im;
            Value term = times(left, get(*(const Element*)(y + i * y_stride)));
            sum = {sum.re + term.re, sum.im + term.im};
        }
        put(sums[lane], sum);
    }
};

// The addresses of the matrices along two batch axes. Strides are in bytes.
struct Addresses {
    char* base;
    Index outer_stride, inner_size, inner_stride;
    char** addresses;

    __device__ void operator()(Index index) const {
        Index outer = index / inner_size, inner = index % inner_size;
        addresses[index] = base + outer * outer_stride + inner * inner_stride;
    }
};

extern "C" __global__ void run(TASK task, Index count) {
    Index step = (Index)gridDim.x * blockDim.x;
    for (Index i = (Index)blockIdx.x * blockDim.x + threadIdx.x; i < count; i += step) task(i);
}
