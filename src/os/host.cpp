#include "os/host.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "os/os.hpp"

namespace gpudoctor {
namespace {

constexpr int max_links = 40;

// Follows links by hand, with `root` as the top: neither ".." nor an absolute link leaves it.
// Stops at a dead mount, and adds each entry that it passes to `steps`.
Fact<std::string> resolve_within(const std::string& root, const std::string& path, Strings* steps = nullptr) {
  Strings resolved;
  Strings pending = split(path, '/');
  std::ranges::reverse(pending);
  for (int links = 0; !pending.empty();) {
    const std::string part = std::move(pending.back());
    pending.pop_back();
    if (part == ".." && !resolved.empty()) resolved.pop_back();
    if (part.empty() || part == "." || part == "..") continue;
    resolved.push_back(part);
    const std::string step = cat(root, '/', join(resolved, "/"));
    if (os::is_dead_mount(step)) return absent(Absence::timed_out, path, cat("the mount ", step, " does not answer"));
    if (steps != nullptr) steps->push_back(step);
    const auto target = os::read_link(step);
    if (!target) continue;
    if (++links > max_links) return absent(Absence::failed, path, "too many levels of symbolic links");
    resolved.pop_back();
    if (target->starts_with('/')) resolved.clear();
    const Strings parts = split(*target, '/');
    pending.insert(pending.end(), parts.rbegin(), parts.rend());
  }
  return {"/" + join(resolved, "/"), path};
}

// Runs a native call on the located path, and gives the result the path that the caller knows.
template <class Call>
auto at_location(const Fact<std::string>& location, const std::string& path, Call call) -> decltype(call(path)) {
  if (!location) return location.origin();
  auto result = call(*location);
  result.source = path;
  return result;
}

}  // namespace

Environment parse_environment(const Strings& entries) {
  Environment variables;
  for (const std::string& entry : entries) {
    // A name may start with '=': Windows' shell keeps each drive's current folder so.
    const auto equals = entry.find('=', 1);
    if (equals != std::string::npos)
      variables.emplace(os::fold_case(entry.substr(0, equals)), entry.substr(equals + 1));
  }
  return variables;
}

Host Host::live() { return Host().with_environment(os::environment()); }

Host Host::image(const std::string& root) {
  const auto folder = os::real_path(root);
  if (!folder) throw InputError(cat("cannot read ", root, ": ", folder.is_absent() ? "no such folder" : folder.detail));
  if (const auto names = os::list(*folder); !names) {
    throw InputError(cat("cannot read ", root, ": ", names.is_absent() ? "not a folder" : names.detail));
  }
  Host host;
  host.root_ = *folder;
  return host;
}

Host Host::with_environment(Environment environment) const {
  Host host = *this;
  host.environment_ = std::move(environment);
  return host;
}

Fact<std::string> Host::locate(const std::string& path) const {
  if (is_live()) {
    const bool may_hang =
        os::has_remote_mounts() && path.starts_with('/') && !path.starts_with("/proc/") && !path.starts_with("/sys/");
    if (const auto walked = may_hang ? resolve_within("", path) : Fact<std::string>();
        walked.absence == Absence::timed_out)
      return walked.origin();
    return {path, path};
  }
  return resolve_within(root_, path).transform([this](const std::string& inside) { return root_ + inside; });
}

Fact<std::string> Host::read(const std::string& path, std::size_t limit) const {
  return at_location(locate(path), path, [limit](const std::string& file) { return os::read(file, limit); });
}

Fact<std::string> Host::read_line(const std::string& path) const {
  return read(path).transform([](std::string_view text) {
    return std::string(trim(text.substr(0, text.find_first_of(std::string_view("\n\0", 2)))));
  });
}

Fact<std::int64_t> Host::read_number(const std::string& path, int base) const {
  return derive(read(path), [base](std::string_view text) { return parse_int(text, base); });
}

Fact<std::shared_ptr<File>> Host::open(const std::string& path) const {
  return at_location(locate(path), path, os::open);
}

Fact<FileInfo> Host::info(const std::string& path) const { return at_location(locate(path), path, os::info); }

bool Host::exists(const std::string& path) const { return static_cast<bool>(info(path)); }

bool Host::is_directory(const std::string& path) const { return info(path).value_or({}).kind == FileKind::directory; }

bool Host::is_file(const std::string& path) const { return info(path).value_or({}).kind == FileKind::regular; }

Fact<Strings> Host::list(const std::string& directory) const {
  auto names = at_location(locate(directory), directory, os::list);
  if (names) std::ranges::sort(*names);
  return names;
}

Strings Host::glob(const std::string& pattern, const std::string& under) const {
  const std::string whole = under.empty() || pattern.starts_with('/') ? pattern : "/" + pattern;
  const Strings parts = split(whole, '/');
  Strings paths{under + parts.front()};
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const bool literal = parts[i].find_first_of("*?") == std::string::npos;
    Strings longer;
    for (const std::string& folder : paths) {
      for (const std::string& name : literal ? Strings{parts[i]} : list(folder + "/").value_or({})) {
        if (literal || wildcard_match(os::fold_case(parts[i]), os::fold_case(name)))
          longer.push_back(cat(folder, '/', name));
      }
    }
    paths = std::move(longer);
  }
  std::erase_if(paths, [this](const std::string& path) { return !exists(path); });
  return paths;
}

Strings Host::glob_each(std::initializer_list<const char*> patterns, const std::string& under) const {
  Strings paths;
  for (const char* pattern : patterns) append(paths, glob(pattern, under));
  return paths;
}

Fact<std::string> Host::read_link(const std::string& path) const {
  return at_location(locate(dir_name(path)), path,
                     [&path](const std::string& folder) { return os::read_link(cat(folder, '/', base_name(path))); });
}

Fact<std::string> Host::real_path(const std::string& path) const {
  if (is_live()) return at_location(locate(path), path, os::real_path);
  if (const auto found = info(path); !found) return found.origin();
  return resolve_within(root_, path);
}

Strings Host::steps_to(const std::string& path) const {
  Strings steps{root_ + "/"};
  resolve_within(root_, path, &steps);
  return steps;
}

std::optional<std::string> Host::variable(const std::string& name) const {
  return lookup(environment_, os::fold_case(name));
}

std::optional<std::string> Host::nonempty_variable(const std::string& name) const {
  const auto value = variable(name);
  return value == "" ? std::nullopt : value;
}

Strings Host::search_path(const std::string& name) const {
  const std::string value = variable(name).value_or("");
  Strings entries = value.empty() ? Strings{} : split(value, os::path_list_separator());
  for (std::string& entry : entries) entry = portable_path(entry);
  return entries;
}

std::optional<std::string> Host::which(const std::string& program) const {
  for (const std::string& folder : search_path("PATH")) {
    for (const std::string& name : os::program_names(program)) {
      std::string path = path_in(folder.empty() ? "." : folder, name);
      if (const auto file = info(path); file && os::is_runnable(*file)) return path;
    }
  }
  return std::nullopt;
}

}  // namespace gpudoctor
