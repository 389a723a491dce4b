// Bindings for the tokenizer, vocabularies, corpora and the rows of vector files.
#include "bindings/text/texts.hpp"
#include "text/labels.hpp"
#include "text/phrases.hpp"
#include "text/vector_files.hpp"

namespace nearfield::bindings {
namespace {

using namespace py::literals;
using namespace text;

template <class T>
NumPy<T> copy_to_numpy(const std::vector<T>& items) {
  return to_numpy(std::vector(items));
}

void bind_tokenizer(py::module_& module) {
  using PageEntries = std::array<std::pair<std::uint8_t, std::uint32_t>, 256>;
  py::class_<Tokenizer>(module, "Tokenizer")
      .def(py::init([](std::optional<py::function> load_page, std::optional<py::function> segment) {
             if (!load_page) return std::make_unique<Tokenizer>();
             const auto page_loader = [load_page = *load_page](char32_t first_code) {
               const py::gil_scoped_acquire gil;
               Tokenizer::Page page;
               std::ranges::transform(
                   load_page(std::uint32_t{first_code}).cast<PageEntries>(), page.begin(),
                   [](auto entry) { return Character{Role{entry.first}, entry.second}; });
               return page;
             };
             if (!segment) return std::make_unique<Tokenizer>(page_loader);
             const auto segmenter = [segment = *segment](std::string_view text) {
               const py::object string = py::bytes(text).attr("decode")("utf-8", "surrogatepass");
               const py::str segmented = segment(string);
               return std::string(Utf8(segmented));
             };
             return std::make_unique<Tokenizer>(page_loader, segmenter);
           }),
           "load_page"_a, "segment"_a = py::none())
      .def("split", [](const Tokenizer& tokenizer, const py::str& string) {
        TextBatch batch;
        batch.add_words(Utf8(string, tokenizer));
        py::list tokens;
        std::string scratch;
        for (const TextBatch::Part& part : batch.parts()) {
          batch.for_each_token(part, tokenizer, scratch,
                               [&](auto token) { tokens.append(to_string(token)); });
        }
        return tokens;
      });
}

void bind_vocabulary(py::module_& module) {
  py::class_<Vocabulary>(module, "Vocabulary")
      .def(py::init([](const py::iterable& words) {
        Vocabulary vocabulary;
        for (const py::handle word : words) {
          if (!PyUnicode_Check(word.ptr())) {
            throw py::type_error(std::string("words must be strings; got an item of type ") +
                                 Py_TYPE(word.ptr())->tp_name);
          }
          vocabulary.add(Utf8(word));
        }
        return vocabulary;
      }))
      .def_static("from_arrays",
                  [](const NumPy<std::uint8_t>& bytes, const NumPy<Offset>& offsets) {
                    const std::span<const Offset> word_offsets = as_span(offsets);
                    require(!word_offsets.empty() && word_offsets[0] == 0 &&
                                std::ranges::is_sorted(word_offsets) &&
                                word_offsets.back() == bytes.size(),
                            "the word offsets must ascend from 0 to the number of word bytes");
                    Vocabulary vocabulary;
                    const auto* const data = reinterpret_cast<const char*>(bytes.data());
                    for (size_t word = 0; word + 1 < word_offsets.size(); ++word) {
                      require(size_t(vocabulary.add({data + word_offsets[word],
                                                     data + word_offsets[word + 1]})) == word,
                              "the vocabulary contains a duplicate word");
                    }
                    return vocabulary;
                  })
      .def("to_arrays",
           [](const Vocabulary& words) {
             return py::make_tuple(
                 to_numpy(std::vector<std::uint8_t>(words.bytes().begin(), words.bytes().end())),
                 copy_to_numpy(words.offsets()));
           })
      .def("__len__", &Vocabulary::size)
      .def("find",
           [](const Vocabulary& words, const py::str& word) { return words.find(Utf8(word)); })
      .def("find_all",
           [](const Vocabulary& words, const Vocabulary& other_words) {
             return to_numpy(words.find_all(other_words));
           })
      .def("get_words",
           [](const Vocabulary& words, const NumPy<Index>& word_ids) {
             require_indices_below(as_span(word_ids), words.size());
             py::list list;
             for (const Index word : as_span(word_ids)) list.append(to_string(words[word]));
             return list;
           })
      .def("copy_and_extend",
           [](Vocabulary words, const Vocabulary& other_words, const NumPy<Index>& word_ids) {
             require_indices_below(as_span(word_ids), other_words.size());
             for (const Index word : as_span(word_ids)) words.add(other_words[word]);
             return words;
           });
}

void bind_corpus(py::module_& module) {
  py::class_<Corpus>(module, "Corpus")
      .def(py::init<std::string>(), "directory"_a)
      .def("add_texts",
           [](Corpus& corpus, const ExecutionContext& execution, const Tokenizer& tokenizer,
              const py::object& texts) {
             TextSource source(texts, tokenizer);
             while (const std::optional<TextBatch> batch = source.read_batch()) {
               execution.run([&](Context& context) { corpus.add(context, tokenizer, *batch); });
             }
             return source.had_strings();
           })
      .def("add_lines",
           [](Corpus& corpus, const ExecutionContext& execution, const Tokenizer& tokenizer,
              const py::str& lines) {
             TextBatch batch;
             batch.add_lines(Utf8(lines, tokenizer));
             execution.run([&](Context& context) { corpus.add(context, tokenizer, batch); });
           })
      .def("find_phrases",
           [](const Corpus& corpus, const ExecutionContext& execution, std::int64_t min_count,
              double threshold) {
             return execution.run([&](Context& context) {
               return find_phrases(context, corpus, min_count, threshold);
             });
           })
      .def("join_phrases",
           [](Corpus& corpus, const ExecutionContext& execution,
              const std::vector<Phrase>& phrases) {
             for (const Phrase& phrase : phrases)
               require_indices_below(phrase, corpus.tokens.size());
             execution.run([&](Context& context) { join_phrases(context, corpus, phrases); });
           })
      .def("read_token_ids",
           [](const Corpus& corpus) {
             Array<Index> tokens(corpus.spool.size());
             corpus.spool.read(0, tokens);
             return to_numpy(std::move(tokens));
           })
      .def_readonly("tokens", &Corpus::tokens)
      .def_readonly("text_count", &Corpus::text_count)
      .def_property_readonly("counts",
                             [](const Corpus& corpus) { return copy_to_numpy(corpus.counts); });

  py::class_<LabelReader>(module, "LabelReader")
      .def(py::init([](const std::string& prefix) {
        require(!prefix.empty() && std::ranges::none_of(prefix, is_space),
                "label_prefix must be non-empty and must not contain whitespace");
        return LabelReader(prefix);
      }))
      .def("extract_labels",
           [](LabelReader& reader, const py::str& lines) {
             return to_string(reader.extract_labels(Utf8(lines)));
           })
      .def_readonly("names", &LabelReader::names)
      .def("to_arrays", [](const LabelReader& reader) {
        return py::make_tuple(copy_to_numpy(reader.offsets), copy_to_numpy(reader.label_ids));
      });
}

void bind_vector_files(py::module_& module) {
  py::class_<RowReader>(module, "RowReader")
      .def(py::init<size_t, size_t>(), "row_bytes"_a, "max_row_count"_a)
      .def("parse_binary",
           [](RowReader& reader, const py::bytes& data, char terminator) {
             std::string values;
             const size_t consumed_bytes = reader.parse_binary(data, terminator, values);
             return py::make_tuple(consumed_bytes, py::bytes(values));
           })
      .def("parse_text",
           [](RowReader& reader, const ExecutionContext& execution, const py::bytes& data,
              size_t first_line_number) {
             std::string values;
             const std::string_view lines = data;
             const size_t consumed_bytes = execution.run([&](Context& context) {
               return reader.parse_text(context, lines, first_line_number, values);
             });
             return py::make_tuple(consumed_bytes, py::bytes(values));
           })
      .def_readonly("words", &RowReader::words)
      .def_readonly("row_count", &RowReader::row_count);

  module.def(
      "format_rows",
      [](const ExecutionContext& execution, const Vocabulary& words, size_t first_word,
         const NumPy<float>& rows, bool is_binary) {
        const MatrixView<const float> view = as_matrix(rows);
        require(first_word <= words.size() && view.rows <= words.size() - first_word,
                "first_word + len(rows) must not exceed len(words)");
        return py::bytes(execution.run([&](Context& context) {
          return format_rows(context, words, first_word, view, is_binary);
        }));
      },
      "execution"_a, "words"_a, "first_word"_a, "rows"_a, "is_binary"_a);
}

}  // namespace

void bind_words(py::module_& module) {
  bind_tokenizer(module);
  bind_vocabulary(module);
  bind_corpus(module);
  bind_vector_files(module);
}

}  // namespace nearfield::bindings
