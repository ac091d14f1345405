/* The Eigen header, judged by residuals and by Eigen's dense determinant. Eigen's blocked
 * products and LU are avoided, since they are slow to compile and to lint. */
#include <Eigen/LU>
#include <ilium_eigen.hpp>

#include <csetjmp>
#include <cstdarg>
extern "C" {
#include <cmocka.h>
}

namespace {

using Dense = Eigen::MatrixXd;
using Sparse = Eigen::SparseMatrix<double>;
using Complex = std::complex<float>;
using ComplexRows = Eigen::SparseMatrix<Complex, Eigen::RowMajor, int64_t>;

constexpr int N = 6;

/* Uncompressed, and not symmetric. */
template <typename Matrix>
Matrix sample(typename Matrix::Scalar coupling, int offset = 1) {
  Matrix a(N, N);
  for (int k = 0; k < N; ++k) {
    a.insert(k, k) = static_cast<float>(k == 2 ? -8 : 5 + k);
    a.insert((k + offset) % N, k) = coupling;
  }
  return a;
}

void solves_every_kind_of_side(void **) {
  const Sparse a = sample<Sparse>(2);
  const Dense b = Dense::Random(N, 70);
  ilium::SparseLU<Sparse> lu(a);
  assert_true((a * lu.solve(b)).isApprox(b));

  Dense x = b;
  x.row(0).head(N).transpose() = lu.solve(b.row(1).head(N).transpose());
  assert_true((a * x.row(0).head(N).transpose()).isApprox(b.row(1).head(N).transpose()));
  x = b;
  x = lu.solve(x);
  assert_true((a * x).isApprox(b));

  const Sparse sparse_x = lu.solve(Sparse(b.sparseView()));
  assert_true(Dense(sparse_x).isApprox(x));
  assert_true(std::abs(lu.determinant() / Dense(a).fullPivLu().determinant() - 1) < 1e-13);
  assert_int_equal(lu.info(), Eigen::Success);
}

void analyzes_only_a_new_pattern(void **) {
  const Dense b = Dense::Random(N, 1);
  ilium::SparseLU<Sparse> lu;
  lu.analyzePattern(sample<Sparse>(NAN));
  lu.factorize(sample<Sparse>(1));
  const double seconds = lu.statistic("analyze_s");
  lu.factorize(sample<Sparse>(3));
  assert_true(lu.statistic("analyze_s") == seconds);
  assert_true((sample<Sparse>(3) * lu.solve(b)).isApprox(b));
  lu.factorize(sample<Sparse>(3, 2));
  assert_true((sample<Sparse>(3, 2) * lu.solve(b)).isApprox(b));
}

void turns_a_complex_matrix(void **) {
  const ComplexRows a = sample<ComplexRows>({1, 2});
  const Eigen::MatrixXcf dense = a, b = Eigen::MatrixXcf::Random(N, 2);
  const ilium::SparseLU<ComplexRows> lu(a);
  assert_true((a * lu.solve(b)).isApprox(b));
  assert_true((a.transpose() * lu.transpose().solve(b)).isApprox(b));
  assert_true((a.adjoint() * lu.adjoint().solve(b)).isApprox(b));
  assert_true(std::abs(lu.determinant() / dense.fullPivLu().determinant() - 1.0F) < 1e-5);

  const ilium::SimplicialLDLT<ComplexRows, Eigen::Upper> ldlt(a);
  const Eigen::MatrixXcf whole = dense.selfadjointView<Eigen::Upper>();
  assert_true(whole.lazyProduct(ldlt.solve(b)).isApprox(b));
}

void reads_one_triangle_and_shifts_it(void **) {
  const Sparse a = sample<Sparse>(2);
  const Dense whole = Dense(a).selfadjointView<Eigen::Lower>(), b = Dense::Random(N, 1);
  const ilium::SimplicialLDLT<Sparse> ldlt(a);
  assert_true(whole.lazyProduct(ldlt.solve(b)).isApprox(b));
  assert_true(ldlt.statistic("inertia_negative") == 1);

  ilium::SimplicialLLT<Sparse> llt(a);
  assert_int_equal(llt.info(), Eigen::NumericalIssue);
  llt.setShift(20).compute(a);
  assert_true((whole + 20 * Dense::Identity(N, N)).lazyProduct(llt.solve(b)).isApprox(b));
  llt.compute(Sparse(N, N));
  assert_true(llt.solve(b).isApprox(b / 20));
}

void failures_give_a_reason_and_no_numbers(void **) {
  const Dense b = Dense::Ones(N, 1);
  ilium::SparseLU<Sparse> lu(Dense::Ones(N, N).sparseView());
  assert_true(Dense(lu.solve(b)).hasNaN());
  assert_int_equal(lu.info(), Eigen::NumericalIssue);
  assert_true(lu.lastErrorMessage().find("singular") != std::string::npos);
  assert_true(lu.determinant() == 0);

  assert_int_equal(lu.compute(Sparse(2, 3)).info(), Eigen::InvalidInput);
  assert_int_equal(lu.compute(sample<Sparse>(NAN)).info(), Eigen::InvalidInput);
  lu.setOption("tolerance", "1e-20").compute(sample<Sparse>(0.3));
  assert_true(Dense(lu.solve(Dense(Dense::Random(N, 9)))).hasNaN());
  assert_int_equal(lu.info(), Eigen::NoConvergence);
  try {
    lu.setOption("devise", "cpu");
    assert_true(false);
  } catch (const std::invalid_argument &error) {
    assert_non_null(strstr(error.what(), "device"));
  }
}

void a_failure_in_any_column_of_a_sparse_side_is_told(void **) {
  const ilium::SparseLU<Sparse> lu(sample<Sparse>(2));
  for (const int column : {0, 100, 199}) {
    Dense b = Dense::Ones(N, 200);
    b(1, column) = INFINITY;
    const Sparse x = lu.solve(Sparse(b.sparseView()));
    assert_true(Dense(x).array().isNaN().all());
    assert_int_equal(lu.info(), Eigen::InvalidInput);
  }
}

} // namespace

int main() {
  const CMUnitTest tests[] = {
      cmocka_unit_test(solves_every_kind_of_side),
      cmocka_unit_test(analyzes_only_a_new_pattern),
      cmocka_unit_test(turns_a_complex_matrix),
      cmocka_unit_test(reads_one_triangle_and_shifts_it),
      cmocka_unit_test(failures_give_a_reason_and_no_numbers),
      cmocka_unit_test(a_failure_in_any_column_of_a_sparse_side_is_told),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
