// Reports in files and folders.
#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/pattern.hpp"
#include "model/report.hpp"
#include "os/host.hpp"
#include "probes/fleet/splitter.hpp"
#include "probes/logs/scan/text_stream.hpp"

namespace gpudoctor {
namespace {

// A stream is given up after this many lines in a row that belong to no report, as a compression bomb is.
constexpr std::size_t most_idle_lines = 10'000'000;

std::string stem_of(const std::string& path) {
  std::string name = base_name(path);
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  const std::size_t dot = name.rfind('.');
  return path == "-" ? "stdin" : name.substr(0, dot == 0 ? name.size() : dot);
}

// `seen` keeps a link from leading in circles, or to the same report twice.
void add_saved(const Host& host, const std::string& path, bool named, std::set<std::string>& seen,
               std::vector<SavedFile>& files) {
  const auto info = host.info(path);
  if (!info && named)
    throw InputError(cat("cannot read ", path, ": ", info.is_absent() ? "no such file or folder" : info.detail));
  if (!info) return files.push_back({path, info.is_absent() ? "it is a link to nothing" : info.detail});
  if (!seen.insert(host.resolved(path)).second) return;
  if (info->kind != FileKind::directory) {
    // A pipe that the user names is meant; one that lies in a folder may never be written to.
    return files.push_back({path, named || info->kind == FileKind::regular ? "" : "it is not a regular file"});
  }
  const auto names = host.list(path);
  if (!names) return files.push_back({path, names.detail});
  for (const std::string& name : *names) {
    if (!name.starts_with('.')) add_saved(host, path_in(path, name), false, seen, files);
  }
}

// Whether the text can be judged as it is, because no tool has named machines in it.
bool is_read_whole(const std::string& path, std::string_view text) {
  static const Pattern complaint("(?m)^(?:ssh: |pdsh@|clush: |srun: error: )");
  if (contains_any(path, {".jsonl", ".ndjson"})) return false;
  constexpr std::string_view key = "\"schema_version\"";
  const std::size_t first = text.find(key);
  const bool is_page = contains(text, page_mark);
  if (!is_page && first != text.npos && text.find(key, first + 1) != text.npos) return false;
  if (!is_page && !(text.starts_with('{') && trim(text).ends_with('}')) && complaint.found_in(text)) return false;
  // Up to the report's start, a tool may have named the machine.
  Strings start = lines(text.substr(0, std::min<std::size_t>(is_page ? text.find(page_mark) : first, 4096)));
  if (is_page && first != text.npos) start.emplace_back(text.substr(text.rfind('\n', first) + 1, 300));
  return std::ranges::none_of(start, Splitter::names_a_host);
}

void read_array(TextStream& stream, std::string text, ArraySplitter splitter) {
  do {
    splitter.take(text);
    text.clear();
  } while (stream.read(text));
  splitter.finish();
}

void read_saved(const std::string& path, const std::string& name, std::size_t largest_report, const Receiver& receive) {
  TextStream stream(open_input(path), path);
  std::string text;
  bool more = stream.read(text);
  if (ArraySplitter::starts_array(text)) return read_array(stream, std::move(text), {name, largest_report, receive});
  while (more && text.size() <= largest_report) more = stream.read(text);
  if (!more && (trim(text).empty() || is_read_whole(path, text))) return receive({name, std::move(text)});

  std::size_t idle_lines = 0;
  bool delivered = false;
  Splitter splitter(path == "-" ? name : path, largest_report, [&](Delivery delivery) {
    idle_lines = 0;
    delivered = true;
    receive(std::move(delivery));
  });
  for (std::size_t searched = 0;; more = stream.read(text)) {
    std::size_t start = 0;
    for (std::size_t end = text.find('\n', searched); end != text.npos; end = text.find('\n', start)) {
      splitter.take_line(std::string_view(text).substr(start, end - start));
      if (++idle_lines > most_idle_lines) throw InputError(cat("no report in ", most_idle_lines, " lines"));
      start = end + 1;
    }
    text.erase(0, start);
    searched = text.size();
    if (searched > largest_report) throw InputError(cat("a line is longer than ", format_bytes(largest_report)));
    if (!more) break;
  }
  splitter.take_line(text);
  splitter.finish();
  if (!delivered) throw InputError("it holds no gpudoctor report");
}

}  // namespace

std::vector<SavedFile> list_saved(const Strings& paths) {
  const Host host = Host::live();
  std::set<std::string> seen;
  std::vector<SavedFile> files;
  for (const std::string& path : paths) {
    if (path == "-") {
      files.push_back({path});
    } else {
      add_saved(host, portable_path(path), true, seen, files);
    }
  }
  return files;
}

void gather_saved(const std::vector<SavedFile>& files, std::size_t largest_report, const Receiver& receive) {
  std::map<std::string, int> bearers;
  for (const SavedFile& file : files) ++bearers[stem_of(file.path)];
  for (const SavedFile& file : files) {
    const std::string name = bearers[stem_of(file.path)] == 1 ? stem_of(file.path) : file.path;
    try {
      if (!file.failure.empty()) throw InputError(file.failure);
      read_saved(file.path, name, largest_report, receive);
    } catch (const InputError& error) {
      receive({name, "", error.what()});
    }
  }
}

}  // namespace gpudoctor
