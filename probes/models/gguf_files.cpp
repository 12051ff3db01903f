// Gathers the parts of a split GGUF model, which are named NAME-00001-of-00003.gguf.
#include "base/pattern.hpp"
#include "probes/models/files.hpp"
#include "probes/models/gguf_model.hpp"

namespace gpudoctor {
namespace {

GgufHeader read_gguf_at(const Host& host, const std::string& path, LanguageModel& model) {
  const auto file = open_model_file(host, path, model);
  return reading(path, [&] { return read_gguf(*file); });
}

// The first part holds the keys, and is the one that llama.cpp must be given.
GgufHeader read_gguf_parts(const Host& host, const std::string& path, int count, LanguageModel& model) {
  static const Pattern numbered(R"((?s)^(.*)-\d{5}-of-(\d{5})\.gguf$)");
  const auto name = numbered.search(path);
  if (!name || int_or_zero(name->at(2)) != count) {
    throw Malformed(cat("it is one of ", count,
                        " parts, and the others can be found only if it is named NAME-00001-of-", zero_padded(count, 5),
                        ".gguf or the like"));
  }
  const auto part = [&](int number) {
    return cat(name->at(1), '-', zero_padded(number, 5), "-of-", name->at(2), ".gguf");
  };
  model.name = part(1);
  GgufHeader whole = read_gguf_at(host, model.name, model);
  for (int number = 2; number <= count; ++number) {
    GgufHeader next = read_gguf_at(host, part(number), model);
    if (next.count("split.no").value_or(number - 1) != number - 1)
      throw Malformed(cat(part(number), " holds another part than its name says"));
    append(whole.tensors, std::move(next.tensors));
  }
  const auto found = static_cast<double>(whole.tensors.size());
  if (const double expected = whole.count("split.tensors.count").value_or(found); expected != found)
    throw Malformed(cat("its parts hold ", fixed(found, 0), " tensors, and should hold ", fixed(expected, 0)));
  return whole;
}

}  // namespace

LanguageModel read_gguf_model(const Host& host, const std::string& path) {
  LanguageModel model{.name = path};
  GgufHeader header = read_gguf_at(host, path, model);
  reading(path, [&] {
    const auto parts = static_cast<int>(header.count("split.count").value_or(1));
    if (parts > 1) header = read_gguf_parts(host, path, parts, model);
    describe_gguf(header, model);
  });
  return model;
}

double read_gguf_weights(const Host& host, const std::string& path, LanguageModel& model) {
  double bytes = 0;
  for (const GgufTensor& tensor : read_gguf_at(host, path, model).tensors) bytes += tensor.bytes;
  return bytes;
}

}  // namespace gpudoctor
