// Stacks of float64 matrices in Eigen, shared among threads by OpenMP.
//
// eigen.py compiles one function for one side: -DFUNCTION=inv -DSIDE=3, or Eigen::Dynamic.
// Every function takes the operands and the results of one problem, which are row-major.

#include <complex>

#include <Eigen/Dense>
#include <unsupported/Eigen/MatrixFunctions>

using Complex = std::complex<double>;

template <int Side> struct Problem {
    using Matrix = Eigen::Matrix<double, Side, Side>;
    template <class T> using Stored = Eigen::Map<Eigen::Matrix<T, Side, Side, Eigen::RowMajor>>;
    template <class T> using Vector = Eigen::Map<Eigen::Matrix<T, Side, 1>>;

    void* const* arrays;  // the operands, and then the results
    long index, side;
    double power;

    template <class T = double> Stored<T> matrix(int array) const {
        return Stored<T>((T*)arrays[array] + index * n() * n(), n(), n());
    }
    template <class T = double> Vector<T> vector(int array) const {
        return Vector<T>((T*)arrays[array] + index * n(), n());
    }
    long n() const { return Side == Eigen::Dynamic ? side : Side; }

    void matmul() { matrix(2).noalias() = matrix(0) * matrix(1); }
    void det() { ((double*)arrays[1])[index] = matrix(0).determinant(); }
    void inv() { matrix(1) = matrix(0).inverse(); }
    // Up to side 4, Eigen's inverse by cofactors is much faster than its LU.
    void solve() { vector(2).noalias() = matrix(0).inverse() * vector(1); }
    void cholesky() { matrix(1) = Eigen::LLT<Matrix>(matrix(0)).matrixL(); }

    void eigvalsh() {
        Eigen::SelfAdjointEigenSolver<Matrix> solver;
        vector(1) = solver.computeDirect(matrix(0), Eigen::EigenvaluesOnly).eigenvalues();
    }
    void eigh() {
        Eigen::GeneralizedSelfAdjointEigenSolver<Matrix> solver(matrix(0), matrix(1));
        vector(2) = solver.eigenvalues();
        matrix(3) = solver.eigenvectors();
    }
    void eigvals() {
        vector<Complex>(1) = Eigen::EigenSolver<Matrix>(matrix(0), false).eigenvalues();
    }
    void eig() {
        Eigen::EigenSolver<Matrix> solver(matrix(0));
        vector<Complex>(1) = solver.eigenvalues();
        matrix<Complex>(2) = solver.eigenvectors();
    }

    void expm() { matrix(1) = Matrix(Matrix(matrix(0)).exp()); }
    void polar() {
        Eigen::JacobiSVD<Matrix> svd(matrix(0), Eigen::ComputeFullU | Eigen::ComputeFullV);
        const Matrix& v = svd.matrixV();
        matrix(1).noalias() = svd.matrixU() * v.transpose();
        matrix(2).noalias() = v * svd.singularValues().asDiagonal() * v.transpose();
    }
    template <class Function> void of_eigenvalues(Function function) {
        Eigen::SelfAdjointEigenSolver<Matrix> solver(matrix(0));
        const Matrix& v = solver.eigenvectors();
        const Eigen::Matrix<double, Side, 1> values = solver.eigenvalues().unaryExpr(function);
        matrix(1).noalias() = v * values.asDiagonal() * v.transpose();
    }
    void sqrtm() { of_eigenvalues([](double x) { return std::sqrt(x); }); }
    void logm() { of_eigenvalues([](double x) { return std::log(x); }); }
    void powm() { of_eigenvalues([this](double x) { return std::pow(x, power); }); }
};

extern "C" void run(void* const* arrays, long count, long side, double power) {
#pragma omp parallel for schedule(static)
    for (long index = 0; index < count; index++)
        Problem<SIDE>{arrays, index, side, power}.FUNCTION();
}
