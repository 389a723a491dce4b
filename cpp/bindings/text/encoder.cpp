// Bindings for the sentence encoder.
#include "bindings/convert.hpp"
#include "text/encoder/bert.hpp"

namespace nearfield::bindings {
namespace {

// The weight and the bias of a linear layer or a layer normalization.
using ParameterArrays = std::pair<NumPy<float>, NumPy<float>>;

// In the order of the members of BertLayer.
using BertLayerArrays = std::array<ParameterArrays, 6>;

// Keeps the embeddings alive. All other parameters are copied.
struct OwnedBertModel {
  NumPy<float> token_embeddings, position_embeddings;
  text::BertModel model;
};

text::QuantizedLinear create_linear(const ParameterArrays& arrays, size_t input_size,
                                    size_t output_size) {
  require(input_size > 0 && input_size <= linalg::kMaxByteDepth,
          "a linear layer must have from 1 to 65,536 inputs");
  return {{require_size(arrays.first, output_size * input_size), output_size, input_size},
          require_size(arrays.second, output_size)};
}

OwnedBertModel create_bert_model(const NumPy<float>& token_embeddings,
                                 const NumPy<float>& position_embeddings,
                                 const ParameterArrays& embedding_norm,
                                 const std::vector<BertLayerArrays>& layers, size_t head_count,
                                 float epsilon) {
  const size_t size = as_matrix(token_embeddings).columns;
  require(as_matrix(position_embeddings).columns == size && head_count > 0 &&
              size % head_count == 0 && !layers.empty(),
          "both embeddings must have the same width, which head_count divides, and layers must not "
          "be empty");
  const auto copy_padded = [&](const NumPy<float>& array) {
    Array<float> values(text::get_padded_size(size), 0);
    std::copy_n(require_size(array, size), size, values.begin());
    return values;
  };
  const auto create_norm = [&](const ParameterArrays& arrays) {
    return text::LayerNorm{copy_padded(arrays.first), copy_padded(arrays.second), size, epsilon};
  };
  text::BertModel model{as_matrix(token_embeddings),
                        as_matrix(position_embeddings),
                        create_norm(embedding_norm),
                        {},
                        head_count};
  const size_t intermediate_size = layers[0][3].second.size();
  for (const BertLayerArrays& layer : layers) {
    model.layers.push_back(
        {create_linear(layer[0], size, 3 * size), create_linear(layer[1], size, size),
         create_norm(layer[2]), create_linear(layer[3], size, intermediate_size),
         create_linear(layer[4], intermediate_size, size), create_norm(layer[5])});
  }
  return {token_embeddings, position_embeddings, std::move(model)};
}

NumPy<float> encode_token_ids(const OwnedBertModel& self, const ExecutionContext& execution,
                              const NumPy<Index>& token_ids, const NumPy<Offset>& offsets,
                              text::Pooling pooling, size_t skipped_count) {
  const text::BertModel& model = self.model;
  require_sparse(offsets, token_ids, token_ids, model.token_embeddings.rows);
  const std::span<const Offset> bounds = as_span(offsets);
  for (size_t i = 1; i < bounds.size(); ++i) {
    const size_t length = bounds[i] - bounds[i - 1];
    require(length > skipped_count && length <= model.position_embeddings.rows,
            "each sequence must be longer than skipped_count, and within the position embeddings");
  }
  return to_numpy(execution.run([&](Context& context) {
    return text::encode_sequences(context, model, {token_ids.data(), bounds},
                                  {pooling, skipped_count});
  }));
}

}  // namespace

using namespace py::literals;

void bind_encoder(py::module_& module) {
  py::native_enum<text::Pooling>(module, "Pooling", "enum.Enum")
      .value("mean", text::Pooling::mean)
      .value("first_token", text::Pooling::first_token)
      .value("max", text::Pooling::max)
      .finalize();

  py::class_<OwnedBertModel>(module, "BertModel")
      .def(py::init(&create_bert_model), "token_embeddings"_a, "position_embeddings"_a,
           "embedding_norm"_a, "layers"_a, "head_count"_a, "epsilon"_a)
      .def("encode", &encode_token_ids, "execution"_a, "token_ids"_a, "offsets"_a, "pooling"_a,
           "skipped_count"_a);
}

}  // namespace nearfield::bindings
