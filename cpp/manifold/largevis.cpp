#include "manifold/largevis.hpp"

#include "manifold/joint_probabilities.hpp"
#include "manifold/largevis_step.hpp"
#include "manifold/layout.hpp"

namespace nearfield::manifold {
namespace {

enum Stream : std::uint64_t { kEdgeStream = 1, kNegativeStream };

// Fewer steps propagate updates between vertices sooner; more steps reduce memory traffic.
constexpr size_t kStepsPerRound = 16;

// Edge samples are reused for this many rounds, since drawing them costs as much as several rounds.
constexpr size_t kRoundsPerDraw = 64;

}  // namespace

Matrix<float> run_largevis(Context& context, PairProbabilities pairs, MatrixView<const float> init,
                           const LargeVisOptions& options) {
  context.progress.report(kLayoutStage, 0);
  const JointProbabilities joint = expand_pairs(context, std::exchange(pairs, {}));
  EdgeSamples edges(init.rows);
  NegativeSamples negatives(context, joint.edges.view(), get_stride(init.columns));
  Matrix<float> layout = pack_layout(init, joint.order),
                next_layout(layout.rows, layout.columns, 0.0f);

  // One edge sample in the paper corresponds to one step for each endpoint of the edge.
  const size_t round_count = ceil_div(2 * options.samples_per_row, kStepsPerRound);
  for (size_t round = 0; round < round_count; ++round) {
    const float progress = static_cast<float>(round) / static_cast<float>(round_count);
    context.progress.report(kLayoutStage, progress);
    if (round % kRoundsPerDraw == 0) {
      edges.draw(context, joint.edges.view(), Random(options.seed, kEdgeStream, round).next_bits());
    }
    Random random(options.seed, kNegativeStream, round);
    negatives.draw(layout, random);
    const RoundParameters parameters{.layout = layout,
                                     .dimensions = init.columns,
                                     .edges = edges,
                                     .negatives = negatives,
                                     .first_step = round * kStepsPerRound,
                                     .step_count = kStepsPerRound,
                                     .negatives_per_step = options.negatives_per_edge,
                                     .gamma = options.gamma,
                                     .learning_rate = options.learning_rate * (1 - progress),
                                     .seed = random.next_bits()};
    parallel_for(context, layout.rows, 32 * kLanes, [&](Chunk chunk) {
      run_largevis_steps(parameters, chunk.begin, chunk.end, next_layout.view());
    });
    std::swap(layout, next_layout);
  }
  context.progress.report(kLayoutStage, 1);
  return unpack_layout(layout, joint.order, init.columns);
}

}  // namespace nearfield::manifold
