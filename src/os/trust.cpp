#include "os/trust.hpp"

#include <algorithm>
#include <mutex>
#include <set>

#include "base/pattern.hpp"
#include "os/os.hpp"

namespace gpudoctor {
namespace {

std::mutex trust_mutex;
Strings trusted_places;
std::set<std::string> refused_places;

// A folder's own links are resolved, and a file's are not: a venv's python is a link to the system's.
std::string settled_path(const Host& host, const std::string& path) {
  if (host.is_directory(path)) return host.resolved(path);
  return cat(host.resolved(dir_name(path)), '/', base_name(path));
}

bool is_marked_trusted(const Host& host, const std::string& path) {
  const std::string settled = settled_path(host, path);
  const std::lock_guard lock(trust_mutex);
  return std::ranges::any_of(trusted_places,
                             [&](const std::string& one) { return (settled + "/").starts_with(one + "/"); });
}

struct Place {
  std::string path;
  os::Writers writers;
};

// Every entry on the way to the files, through every link.
std::vector<Place> places_on_way_to(const Strings& files) {
  const Host host;
  std::vector<Place> places;
  for (const std::string& file : files) {
    if (!is_absolute(file)) places.push_back({file.empty() ? "." : file, {.others = true}});
    const Strings steps = is_absolute(file) ? host.steps_to(file) : Strings{};
    for (const std::string& step : steps) {
      os::Writers writers = os::writers_of(step, &step == &steps.back());
      writers.others = writers.others && !is_marked_trusted(host, file);
      places.push_back({step, writers});
    }
  }
  return places;
}

// The first place that someone other than root and this user could change.
std::optional<std::string> open_place(const std::vector<Place>& places, std::optional<unsigned> user) {
  for (const auto& [path, writers] : places) {
    if (writers.others || (writers.owner && writers.owner != user)) return path;
  }
  return std::nullopt;
}

bool opens_devices(const Account& account, const Strings& patterns) {
  const Host host;
  for (const std::string& pattern : patterns) {
    for (const std::string& node : host.glob(pattern)) {
      const FileInfo file = host.info(node).value_or({});
      const unsigned shift = file.owner == account.user ? 6 : file.group == account.group ? 3 : 0;
      if (file.kind != FileKind::directory && (file.mode >> shift & 6) != 6) return false;
    }
  }
  return true;
}

void note_refused(const std::string& path) {
  const std::lock_guard lock(trust_mutex);
  refused_places.insert(path.empty() ? "." : path);
}

bool is_closed_to_others(const std::string& path, const std::optional<Account>& owner) {
  return !open_place(places_on_way_to({path}), owner ? std::optional(owner->user) : std::nullopt);
}

bool may_load_from(const std::string& path, const std::optional<Account>& owner) {
  if (is_closed_to_others(path, owner)) return true;
  // What one user owns is not lost: a child that needs it runs as that user.
  if (clearance_for({path}).owner && owner) note_refused(path);
  return false;
}

bool may_stay_on_path(const Host& host, const std::string& entry, const std::optional<Account>& owner) {
  const auto found = host.info(entry.empty() ? "." : entry);
  if (!found && found.absence == Absence::timed_out) return false;
  if (!os::is_privileged()) return true;
  // Nothing is lost with a folder that does not exist, and someone else might yet make it.
  return found && may_load_from(entry, owner);
}

}  // namespace

void mark_trusted(const std::string& path) {
  const Host host = Host::live();
  const std::string found = contains(path, "/") || host.exists(path) ? path : host.which(path).value_or(path);
  const std::string settled = settled_path(host, found);
  const std::lock_guard lock(trust_mutex);
  trusted_places.push_back(settled);
}

Clearance clearance_for(const Strings& files, const Strings& devices) {
  if (!os::is_privileged()) return {};
  const std::vector<Place> places = places_on_way_to(files);
  const Place* owned = find_where(places, [](const Place& place) { return place.writers.owner.has_value(); });
  const std::optional<unsigned> user = owned ? owned->writers.owner : std::nullopt;
  auto obstacle = open_place(places, user);
  if (!obstacle && !user) return {};
  if (!obstacle && user) {
    const Account account = os::account_of(*user);
    const auto shuts_out = [](const Place& place) { return place.writers.is_private && !place.writers.owner; };
    if (std::ranges::none_of(places, shuts_out) && opens_devices(account, devices)) return {account};
    obstacle = owned->path;
  }
  const auto is_open = [](const std::string& file) { return !is_closed_to_others(file, {}); };
  const std::string& refused = *std::ranges::find_if(files, is_open);
  note_refused(refused);
  return {.why_untrusted = absent(Absence::untrusted, refused, obstacle.value_or(""))};
}

Strings nvidia_nodes() { return {"/dev/nvidia*"}; }

Strings gpu_nodes() { return {"/dev/nvidia*", "/dev/kfd", "/dev/dri/renderD*"}; }

Environment safe_environment(Environment environment, const std::optional<Account>& owner) {
  const Host host = Host().with_environment(environment);
  for (const char* name : {"PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONHOME", "OPENCL_LAYERS"}) {
    Strings entries = host.search_path(name);
    if (std::erase_if(entries, [&](const std::string& entry) { return !may_stay_on_path(host, entry, owner); }) == 0)
      continue;
    environment[os::fold_case(name)] = join(entries, std::string(1, os::path_list_separator()));
    // An empty list would mean the current folder.
    if (entries.empty()) environment.erase(os::fold_case(name));
  }
  if (!os::is_privileged()) return environment;

  for (const char* name : {"LD_PRELOAD", "LD_AUDIT"}) {
    Strings libraries = words(replace_all(host.variable(name).value_or(""), ":", " "));
    const auto refused = [&](const std::string& library) {
      return contains(library, "/") && !may_load_from(library, owner);
    };
    if (std::erase_if(libraries, refused) > 0) environment[name] = join(libraries, ":");
  }
  // OpenCL drivers load compiled kernels from a cache, and Python reads the user's site folder.
  for (const char* name : {"XDG_CACHE_HOME", "POCL_CACHE_DIR", "CUDA_CACHE_PATH", "PYTHONUSERBASE", "HOME"}) {
    const auto folder = host.variable(name);
    if (folder && !is_closed_to_others(*folder, owner)) environment.erase(name);
  }
  environment.emplace("HOME", "/root");
  if (!owner) return environment;
  // The owner can read the variables of a process that runs as them.
  static const Pattern secret(R"((?i)^[^=]*(?:token|secret|pass|key|cred|auth|cookie)|://[^/\s]*@|_URL=)");
  std::erase_if(environment, [](const auto& one) { return secret.found_in(cat(one.first, '=', one.second)); });
  return environment;
}

Strings untrusted_places_met() {
  const std::lock_guard lock(trust_mutex);
  return {refused_places.begin(), refused_places.end()};
}

}  // namespace gpudoctor
