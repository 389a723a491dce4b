// The k-means loop that all estimators use (Lloyd 1982).
#pragma once

#include <functional>

#include "cluster/rows.hpp"

namespace nearfield::cluster {

struct KMeansOptions {
  size_t max_iterations = 300;  // 0 only assigns the rows
  double tolerance = 0;         // threshold on the sum of squared center shifts
};

// Rows whose labels come from a callback instead of the nearest center.
struct Constraints {
  std::span<const Index> rows;  // distinct
  // Sets the labels of `rows` for `centers`. On entry, `labels` holds -1 in the first call and the
  // previous result in later calls.
  std::function<void(MatrixView<const double> centers, std::span<Index> labels)> assign;
};

struct Clustering {
  Array<Index> labels;  // for the final centers
  // Totals over each cluster's rows. They are additive across blocks of data.
  Array<double> weights;
  Matrix<double> sums;
  double inertia;
  size_t iteration_count;
};

// Optimizes `centers` in place. An empty cluster is relocated to the row with the largest distance
// to its assigned center.
Clustering run_kmeans(Context& context, const Rows& rows, std::span<const double> weights,
                      MatrixView<double> centers, const KMeansOptions& options,
                      const Constraints& constraints = {});

}  // namespace nearfield::cluster
