// The loader's search is in KhronosGroup/Vulkan-Loader:docs/LoaderDriverInterface.md.
#include "probes/apis/vulkan/vulkan.hpp"
#include "probes/programs/python/metadata.hpp"
#include "probes/system/library_search.hpp"

namespace gpudoctor {
namespace {

Strings manifest_places(const Host& host) {
  for (const char* name : {"VK_DRIVER_FILES", "VK_ICD_FILENAMES"}) {
    if (host.nonempty_variable(name)) return host.search_path(name);
  }
  const std::string home = host.variable("HOME").value_or("");
  Strings places = host.search_path("VK_ADD_DRIVER_FILES");
  for (const auto& [name, usual] : {std::pair{"XDG_CONFIG_HOME", home + "/.config"},
                                    {"XDG_CONFIG_DIRS", "/etc/xdg"},
                                    {"XDG_DATA_HOME", home + "/.local/share"},
                                    {"XDG_DATA_DIRS", "/usr/local/share:/usr/share"}}) {
    for (const std::string& folder : split(host.nonempty_variable(name).value_or(usual), ':'))
      add_once(places, folder + "/vulkan/icd.d");
  }
  add_once(places, "/etc/vulkan/icd.d");
  return places;
}

VulkanDriver driver_of(const Host& host, const LibrarySearch& search, const std::string& manifest) {
  std::string library = assigned_text(host.read(manifest).value_or(""), "library_path").value_or("");
  if (contains(library, "/") && !is_absolute(library)) library = path_in(dir_name(manifest), library);
  const std::string name = lower(base_name(library));
  return {.manifest = manifest,
          .library = library,
          .found = !library.empty() && search.find_sound(library),
          .software = contains_any(name, {"_lvp", "swiftshader"}),
          .vendor = contains(name, "nvidia")                   ? Vendor::nvidia
                    : contains_any(name, {"radeon", "amdvlk"}) ? Vendor::amd
                    : contains(name, "intel")                  ? Vendor::intel
                                                               : Vendor::other};
}

}  // namespace

Fact<std::vector<VulkanDriver>> find_vulkan_drivers(const Host& host, const SystemFacts& system) {
  if (system.os.family.is("windows")) return {};
  const LibrarySearch search(host);
  std::vector<VulkanDriver> drivers;
  for (const std::string& place : manifest_places(host)) {
    if (place.empty()) continue;
    for (const std::string& manifest : host.is_file(place) ? Strings{place} : host.glob("*.json", place))
      drivers.push_back(driver_of(host, search, manifest));
  }
  return {std::move(drivers), "vulkan/icd.d"};
}

}  // namespace gpudoctor
