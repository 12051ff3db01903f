// Reads the header of a GGUF file: https://github.com/ggml-org/ggml/blob/master/docs/gguf.md
#pragma once

#include "os/host.hpp"

namespace gpudoctor {

// A string, or numbers, of which a scalar is one. Long texts and lists, such as a vocabulary, are left empty.
struct GgufValue {
  std::string text;
  std::vector<double> numbers;
  bool is_list = false;
};

struct GgufTensor {
  std::string name;
  std::vector<double> shape;
  double bytes = 0;
};

struct GgufHeader {
  std::map<std::string, GgufValue> keys;
  std::vector<GgufTensor> tensors;

  // Throws Malformed if the key holds anything but one sound count.
  std::optional<double> count(const std::string& key) const;
};

// Throws Malformed for a damaged header, and for a file that is too short for its tensors.
GgufHeader read_gguf(const File& file);

}  // namespace gpudoctor
