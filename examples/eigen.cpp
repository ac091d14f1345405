#include <ilium_eigen.hpp>
#include <iostream>

int main() {
  Eigen::Matrix3d dense;
  dense << 4, 1, 0, 2, 5, 1, 0, 3, 6;
  const Eigen::SparseMatrix<double> a = dense.sparseView();

  ilium::SparseLU<Eigen::SparseMatrix<double>> solver(a); // was Eigen::SparseLU
  const Eigen::VectorXd x = solver.solve(Eigen::Vector3d(6, 15, 24));
  if (solver.info() == Eigen::Success)
    std::cout << "x = " << x.transpose() << '\n'; // x = 1 2 3
  else
    std::cerr << solver.lastErrorMessage() << '\n';
  return solver.info();
}
