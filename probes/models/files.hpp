// What the readers of models share. Each refuses bad content with Malformed, and `reading` adds the file's name.
#pragma once

#include "base/error.hpp"
#include "binary/bytes.hpp"
#include "model/language_model.hpp"

namespace gpudoctor {

template <class Read>
auto reading(const std::string& path, Read read) {
  try {
    return read();
  } catch (const Malformed& error) {
    throw InputError(cat("cannot read ", path, ": ", error.what()));
  }
}

// These list the file in the model, and throw an InputError if it does not open.
std::shared_ptr<File> open_model_file(const Host& host, const std::string& path, LanguageModel& model);
std::string read_model_text(const Host& host, const std::string& path, LanguageModel& model);

std::string read_json_text(const File& file, std::uint64_t offset, std::uint64_t count);
// Names what a failed download leaves in a model's place, if the file is one of those.
void refuse_failed_download(const File& file);
void require_size(const File& file, double needed);
// A count or a length from a header, which must be whole and not absurd.
double checked_figure(std::string_view key, double value, double most = largest_model_figure);
// Text from a header, short enough for a message.
std::string shortened_name(std::string_view text);

}  // namespace gpudoctor
