#include "probes/apis/nvidia.hpp"

#include <algorithm>

#include "probes/apis/vendor_library.hpp"
#include "probes/apis/worker.hpp"
#include "probes/platform.hpp"
#include "probes/system/nvidia/files.hpp"

namespace gpudoctor {
namespace {

// Cuda and Nvml have the same outline. What a stuck worker did not get to is absent for that reason.
template <class View>
std::optional<StuckCall> ask_driver(const Host& host, const std::string& name, VendorLibrary library, View& view,
                                    double deadline) {
  // A worker would pass over such a copy and load another than the user's programs do.
  const auto [owner, why_untrusted] = clearance_to_load(host, library_names(library), nvidia_nodes());
  if (why_untrusted) {
    view = {*why_untrusted};
    view.status = *why_untrusted;
    view.devices = *why_untrusted;
    return std::nullopt;
  }
  auto stuck =
      run_worker_into(view, {.name = name, .environment = host.environment(), .deadline = deadline, .owner = owner});
  if (!stuck) return std::nullopt;
  stuck->library = view.library.value_or("");
  const Origin why = absent(stuck->how, stuck->call, stuck->detail);
  if (!view.library) view.library = why;
  if (!view.status) view.status = why;
  if (!view.devices) view.devices = why;
  return stuck;
}

// A library that loaded is sound, whatever its headers seemed to say. One that is cut short crashes the loader, which
// is no fault of the running driver.
void settle_broken(Nvidia& nvidia, VendorLibrary which, Fact<std::string>& library, std::optional<StuckCall>& stuck) {
  auto& files = nvidia.broken_libraries;
  const Strings names = library_names(which);
  const auto file = std::ranges::find_if(files, [&](const auto& one) { return has(names, one.name); });
  if (file == files.end()) {
    // The loader's words when it found only a 32-bit copy.
    if (library.detail.starts_with(names.front() + ": wrong ELF class")) library.absence = Absence::not_present;
  } else if (library) {
    files.erase(file);
  } else {
    library = absent(Absence::failed, file->path, file->reason);
    if (stuck && stuck->how == Absence::crashed) stuck.reset();
  }
}

// The copy that really loaded may lie where no search looked, and a stub gives itself away wherever it lies.
void note_loaded_libcuda(Nvidia& nvidia) {
  constexpr int stub_status = 34;
  if (!nvidia.cuda.library || !nvidia.libraries) return;
  const std::string& path = *nvidia.cuda.library;
  auto& copies = *nvidia.libraries;
  auto loaded = std::ranges::find_if(copies, [&path](const DriverLibrary& copy) { return copy.path == path; });
  if (loaded == copies.end())
    loaded = copies.insert(copies.begin(), {.path = path, .version = driver_version_of_file(path)});
  if (nvidia.cuda.status.is(stub_status)) loaded->kind = DriverLibraryKind::stub;
  if (loaded->version) nvidia.library_version = {*loaded->version, path};
}

}  // namespace

std::vector<StuckCall> ask_nvidia_drivers(const Host& host, Nvidia& nvidia, double deadline) {
  std::optional<StuckCall> in_cuda;
  std::optional<StuckCall> in_nvml;
  in_parallel({[&] { in_cuda = ask_driver(host, "cuda", VendorLibrary::cuda, nvidia.cuda, deadline); },
               [&] { in_nvml = ask_driver(host, "nvml", VendorLibrary::nvml, nvidia.nvml, deadline); }});
  settle_broken(nvidia, VendorLibrary::cuda, nvidia.cuda.library, in_cuda);
  settle_broken(nvidia, VendorLibrary::nvml, nvidia.nvml.library, in_nvml);
  note_loaded_libcuda(nvidia);
  std::vector<StuckCall> stuck;
  if (in_cuda) stuck.push_back(*in_cuda);
  if (in_nvml) stuck.push_back(*in_nvml);
  return stuck;
}

}  // namespace gpudoctor
