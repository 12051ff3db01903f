#include "probes/models/files.hpp"

#include <cmath>

#include "base/unicode.hpp"

namespace gpudoctor {

std::shared_ptr<File> open_model_file(const Host& host, const std::string& path, LanguageModel& model) {
  const auto file = host.open(path);
  if (file.is_absent()) throw InputError(cat(path, " is missing; the model's download may be incomplete"));
  if (!file) throw InputError(cat("cannot read ", path, ": ", file.detail));
  model.files.push_back(path);
  return *file;
}

std::string read_model_text(const Host& host, const std::string& path, LanguageModel& model) {
  const auto file = open_model_file(host, path, model);
  return reading(path, [&] {
    refuse_failed_download(*file);
    return read_json_text(*file, 0, file->size());
  });
}

std::string read_json_text(const File& file, std::uint64_t offset, std::uint64_t count) {
  // The index of a model with hundreds of experts a layer takes tens of megabytes.
  constexpr std::uint64_t largest = std::uint64_t{64} << 20;
  if (count > largest) throw Malformed(cat("it has ", count, " bytes of JSON, which no model does"));
  return file.read(static_cast<std::int64_t>(offset), count);
}

void refuse_failed_download(const File& file) {
  const std::string start = lower(trim(file.read(0, 64)));
  if (file.size() == 0) throw Malformed("it is empty");
  if (start.starts_with("version https://git-lfs"))
    throw Malformed("it is a Git LFS pointer and not the file itself; run 'git lfs pull'");
  if (start.starts_with("<!doctype") || start.starts_with("<html"))
    throw Malformed("it is a web page, as a download from the wrong link leaves");
}

void require_size(const File& file, double needed) {
  if (needed <= static_cast<double>(file.size())) return;
  throw Malformed(cat("it is cut short, with ", file.size(), " of the ", fixed(needed, 0),
                      " bytes that its header describes; download it again"));
}

double checked_figure(std::string_view key, double value, double most) {
  if (value >= 0 && value <= most && value == std::floor(value)) return value;
  const std::string shown = shortened_name(fixed(value, value == std::floor(value) ? 0 : 2));
  throw Malformed(cat(shortened_name(key), " has the impossible value ", shown));
}

std::string shortened_name(std::string_view text) {
  constexpr std::size_t longest = 80;
  return printable(text.substr(0, longest)) + (text.size() > longest ? "..." : "");
}

}  // namespace gpudoctor
