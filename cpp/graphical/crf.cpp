#include "graphical/crf.hpp"

#include <stdexcept>
#include <string>

#include "base/accumulate.hpp"
#include "optimize/vectors.hpp"

namespace nearfield::graphical {
namespace {

using optimize::ConstVector;
using optimize::Vector;

// The kernels read table_, which holds the unpadded weights, then the padded attribute rows, then
// the padded transition matrix. gradient_sums_ has the same layout, followed by the loss.
class CrfObjective final : public optimize::Objective {
 public:
  CrfObjective(Context& context, const CrfProblem& problem)
      : context_(context),
        problem_(problem),
        padded_width_(round_up(problem.label_count, linalg::kPadding)),
        table_indices_(problem.weight_scales.size()) {
    auto next_offset = Offset(round_up(problem.weight_offsets.back(), linalg::kPadding));
    std::vector<Offset> padded_row_offsets(problem.weight_offsets.size() - 1, -1);
    for (size_t attribute = 0; attribute < padded_row_offsets.size(); ++attribute) {
      const Offset begin = problem.weight_offsets[attribute],
                   weight_count = problem.weight_offsets[attribute + 1] - begin;
      const bool is_padded = size_t(weight_count) > std::max<size_t>(1, padded_width_ / 12);
      if (is_padded) padded_row_offsets[attribute] = next_offset;
      for (Offset weight_index = begin; weight_index < begin + weight_count; ++weight_index) {
        table_indices_[weight_index] =
            is_padded ? next_offset + problem.weight_labels[weight_index] : weight_index;
      }
      next_offset += is_padded ? Offset(padded_width_) : 0;
    }
    transition_offset_ = next_offset;
    for (size_t pair = 0, label_count = problem.label_count; pair < label_count * label_count;
         ++pair) {
      table_indices_[problem.weight_offsets.back() + pair] =
          next_offset + Offset(pair / label_count * padded_width_ + pair % label_count);
    }
    if ((next_offset + padded_width_ * padded_width_) >> 32) {
      throw std::invalid_argument("too many features: the weight table needs " +
                                  std::to_string(next_offset + padded_width_ * padded_width_) +
                                  " entries, but must have fewer than 2^32");
    }
    table_ = Array<double>(next_offset + padded_width_ * padded_width_, 0.0);
    gradient_sums_ = Array<double>(table_.size() + 1);
    build_terms(padded_row_offsets);
  }

  double evaluate(ConstVector point, Vector gradient) override {
    const size_t label_count = problem_.label_count;
    const ConstVector weight_scales = problem_.weight_scales;
    optimize::for_each_index(context_, point.size(), [&](size_t i) {
      table_[table_indices_[i]] = point[i] * weight_scales[i];
    });
    Matrix<double> transitions(label_count, label_count);
    for (size_t i = 0; i < label_count; ++i)
      std::copy_n(&table_[transition_offset_ + i * padded_width_], label_count, transitions[i]);
    const Chain chain(std::vector<double>(label_count).data(), transitions);

    const size_t operation_count =
        (problem_.tokens.offsets.back() + problem_.sequence_offsets.back() * label_count) *
        padded_width_ / 8;
    parallel_accumulate(context_, problem_.sequence_offsets.size() - 1, operation_count,
                        gradient_sums_, [&](Chunk chunk, double* gradient_sums) {
                          Trellis trellis(chain, context_, chunk);
                          for (size_t sequence = chunk.begin; sequence < chunk.end; ++sequence) {
                            gradient_sums[table_.size()] +=
                                add_sequence(sequence, trellis, gradient_sums);
                          }
                        });
    return gradient_sums_[table_.size()] +
           optimize::sum_terms(context_, point.size(), [&](size_t i) {
             const double weight = point[i] * weight_scales[i];
             gradient[i] =
                 (gradient_sums_[table_indices_[i]] + 2 * problem_.l2 * weight) * weight_scales[i];
             return problem_.l2 * weight * weight;
           });
  }

 private:
  void build_terms(std::span<const Offset> padded_row_offsets) {
    const linalg::SparseInput& tokens = problem_.tokens;
    terms_.reserve(tokens.offsets.back() * 5 / 4);
    for (size_t t = 0; t < tokens.rows(); ++t) {
      for (const bool is_padded_pass : {true, false}) {
        term_offsets_.push_back(Offset(terms_.size()));
        for (Offset entry = tokens.offsets[t]; entry < tokens.offsets[t + 1]; ++entry) {
          const Index attribute = tokens.indices[entry];
          if (is_padded_pass != (padded_row_offsets[attribute] >= 0) || tokens.values[entry] == 0)
            continue;
          if (is_padded_pass)
            terms_.push_back(
                {std::uint32_t(padded_row_offsets[attribute]), 0, tokens.values[entry]});
          for (Offset weight_index = problem_.weight_offsets[attribute];
               !is_padded_pass && weight_index < problem_.weight_offsets[attribute + 1];
               ++weight_index) {
            terms_.push_back({std::uint32_t(weight_index),
                              std::uint32_t(problem_.weight_labels[weight_index]),
                              tokens.values[entry]});
          }
        }
      }
      if (t % 4096 == 0) context_.progress.poll();
    }
    term_offsets_.push_back(Offset(terms_.size()));
    terms_.resize(terms_.size() + kPrefetchDistance);
  }

  // Adds the expected counts minus the observed counts to `gradient_sums`, and returns the loss.
  double add_sequence(size_t sequence, Trellis& trellis, double* gradient_sums) const {
    const size_t first_token = problem_.sequence_offsets[sequence],
                 step_count = problem_.sequence_offsets[sequence + 1] - first_token;
    if (step_count == 0) return 0;
    trellis.resize(step_count);
    for (size_t t = 0; t < step_count; ++t)
      std::fill_n(trellis.scores[t], problem_.label_count, 0.0);
    score_tokens({terms_.data(), &term_offsets_[2 * first_token], trellis.scores}, table_.data());
    double loss = trellis.run_forward_backward(gradient_sums + transition_offset_);
    const Index* const true_labels = problem_.labels + first_token;
    for (size_t t = 0; t < step_count; ++t) {
      loss -= trellis.scores[t][true_labels[t]];
      trellis.marginals[t][true_labels[t]] -= 1;
      if (t == 0) continue;
      const size_t pair_index =
          transition_offset_ + true_labels[t - 1] * padded_width_ + true_labels[t];
      loss -= table_[pair_index];
      gradient_sums[pair_index] -= 1;
    }
    add_token_gradients({terms_.data(), &term_offsets_[2 * first_token], trellis.marginals},
                        gradient_sums);
    return loss;
  }

  Context& context_;
  const CrfProblem& problem_;
  size_t padded_width_, transition_offset_;
  std::vector<Term> terms_;
  std::vector<Offset> term_offsets_;
  Array<Offset> table_indices_;  // each weight's index in table_
  Array<double> table_, gradient_sums_;
};

}  // namespace

optimize::Minimum train_crf(Context& context, const CrfProblem& problem,
                            const optimize::StoppingCriteria& stopping, std::span<double> weights) {
  CrfObjective objective(context, problem);
  Array<double> l1_penalties(problem.l1 > 0 ? weights.size() : 0);
  for (size_t i = 0; i < l1_penalties.size(); ++i)
    l1_penalties[i] = problem.l1 * problem.weight_scales[i];
  std::ranges::fill(weights, 0.0);
  const optimize::Minimum minimum =
      optimize::minimize_lbfgs(context, objective, weights, stopping, l1_penalties);
  for (size_t i = 0; i < weights.size(); ++i) weights[i] *= problem.weight_scales[i];
  context.progress.report("fitting", 1);
  return minimum;
}

}  // namespace nearfield::graphical
