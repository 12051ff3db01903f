#include "probes/programs/python/site.hpp"

#include <algorithm>

#include "knowledge/applications.hpp"
#include "knowledge/packages.hpp"

namespace gpudoctor {
namespace {

std::string real_folder_of(const Host& host, const std::string& file) { return host.resolved(dir_name(file)) + "/"; }

// torch-2.5.1.dist-info, pygpu-0.7.6-py3.10.egg-info; a source tree's Theano.egg-info has no version.
std::optional<Distribution> named_by_folder(const Host& host, const std::string& folder, const std::string& entry) {
  const bool inside_egg = entry == "EGG-INFO";
  const std::string name = inside_egg ? base_name(folder) : entry;
  if (!inside_egg && !name.ends_with(".dist-info") && !name.ends_with(".egg-info")) return {};
  const Strings parts = split(name.substr(0, name.rfind('.')), '-');
  const auto version =
      std::find_if(parts.begin() + 1, parts.end(), [](const std::string& part) { return bool(Version(part)); });
  Distribution distribution{.name = normalised_name(join({parts.begin(), version}, "-")),
                            .source = cat(folder, '/', entry)};
  distribution.version =
      version != parts.end()
          ? *version
          : value_of(host.read(distribution.source + "/PKG-INFO").value_or(""), "Version").value_or("");
  const std::string installer = host.read_line(distribution.source + "/INSTALLER").value_or("");
  if (installer.starts_with("uv")) distribution.installer = Installer::uv;
  if (installer == "conda") distribution.installer = Installer::conda;
  return distribution;
}

// An upgrade that was cut short leaves two folders of one name; the later one describes the files.
void add_distribution(Site& site, Distribution found) {
  Distribution* known = find_by(site.distributions, &Distribution::name, found.name);
  if (!known) return site.distributions.push_back(std::move(found));
  const auto age = [&site](const Distribution& one) { return site.host.info(one.source).value_or({}).modified; };
  if (dir_name(known->source) == dir_name(found.source) && age(found) >= age(*known)) *known = std::move(found);
}

// conda-meta/pytorch-2.5.1-py3.11_cuda12.4_cudnn9.1.0_0.json
void add_conda_package(Site& site, const std::string& file) {
  const std::string name = base_name(file);
  Strings parts = split(name.substr(0, name.rfind('.')), '-');
  if (parts.size() < 3) return;
  Distribution package{normalised_name(join({parts.begin(), parts.end() - 2}, "-")), parts[parts.size() - 2],
                       Installer::conda, parts.back(), file};
  Distribution* known = find_by(site.distributions, &Distribution::name, package.name);
  if (!known) return site.distributions.push_back(std::move(package));
  // Where pip has installed over it, conda's record is stale.
  const bool by_pip = known->installer != Installer::conda && site.host.exists(known->source + "/INSTALLER");
  if (by_pip || !known->source.starts_with(site.interpreter.prefix)) return;
  known->installer = Installer::conda;
  known->build = package.build;
}

}  // namespace

Site read_site(const Host& host, Interpreter interpreter) {
  ImportPath path = import_path_of(host, interpreter);
  Site site{host, std::move(interpreter), std::move(path)};
  for (const std::string& folder : site.path.folders) {
    for (const std::string& entry : host.list(folder).value_or({})) {
      if (entry.starts_with('~')) {
        site.leftovers.push_back(cat(folder, '/', entry));
      } else if (auto distribution = named_by_folder(host, folder, entry)) {
        add_distribution(site, std::move(*distribution));
      }
    }
  }
  for (const std::string& file : host.glob("conda-meta/*.json", site.interpreter.prefix)) add_conda_package(site, file);
  return site;
}

const Distribution* Site::distribution(std::string_view name) const {
  return find_by(distributions, &Distribution::name, name);
}

std::optional<std::string> Site::package_folder(const std::string& name) const {
  if (auto built = lookup(path.built, name)) return built;
  for (const std::string& folder : path.folders) {
    if (host.is_file(cat(folder, '/', name, "/__init__.py"))) return cat(folder, '/', name);
  }
  // While a distribution still claims the folder, its RECORD tells what is missing.
  for (const Distribution& distribution : distributions) {
    const GpuPackage* package = package_of_distribution(distribution.name);
    std::string folder = cat(dir_name(distribution.source), '/', name);
    if (package && package->name == name && host.is_directory(folder)) return folder;
  }
  const auto editable = lookup(path.editable, name);
  return editable && host.is_directory(*editable) ? editable : std::nullopt;
}

Strings Site::glob(const std::string& pattern) const {
  for (const std::string& folder : path.folders) {
    if (Strings matches = host.glob(pattern, folder); !matches.empty()) return matches;
  }
  return {};
}

bool Site::holds(const std::string& file) const {
  const bool has_own_prefix = interpreter.kind != EnvironmentKind::system;
  return (has_own_prefix && real_folder_of(host, file).starts_with(interpreter.prefix + "/")) || packages_hold(file);
}

bool Site::packages_hold(const std::string& file) const {
  const std::string folder = real_folder_of(host, file);
  const auto within = [&folder](const std::string& root) { return folder.starts_with(root + "/"); };
  return std::ranges::any_of(path.folders, within) ||
         std::ranges::any_of(path.editable, [&](const auto& entry) { return within(entry.second); });
}

bool Site::has_framework() const {
  return std::ranges::any_of(distributions, [](const Distribution& one) {
    return package_of_distribution(one.name) || application_of_distribution(one.name);
  });
}

}  // namespace gpudoctor
