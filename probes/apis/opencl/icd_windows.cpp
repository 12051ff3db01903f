// Windows' loader takes every ICD in the registry, whatever the variables say. To try one alone, a worker does the
// loader's part itself, as cl_khr_icd describes it.
#include <algorithm>

#include "base/resources.hpp"
#include "probes/apis/opencl/opencl_api.hpp"
#include "probes/apis/vendor_library.hpp"
#include "probes/platform.hpp"

namespace gpudoctor {
namespace {

// Each object of an ICD starts with a pointer to its functions.
void* dispatched_function(cl_platform_id platform, const char* name) {
  static const Strings order = words_of_data("probes/apis/opencl/dispatch-order.txt");
  const auto found = std::ranges::find(order, name);
  if (platform == nullptr || found == order.end()) return nullptr;
  return (*reinterpret_cast<void***>(platform))[found - order.begin()];
}

}  // namespace

void confine_to_chosen_icd(Library& loader) {
  const Host host = Host::live();
  const auto chosen = host.variable("OCL_ICD_FILENAMES");
  if (!chosen || !host.variable("OCL_ICD_VENDORS")) return;

  const Fact<Library> icd = open_vendor_library({*chosen});
  const auto extension = icd ? icd->find<void*(const char*)>("clGetExtensionFunctionAddress") : nullptr;
  announce("clIcdGetPlatformIDsKHR");
  void* list_platforms = extension ? extension("clIcdGetPlatformIDsKHR") : nullptr;
  cl_platform_id platform = nullptr;
  if (list_platforms) reinterpret_cast<decltype(&clGetPlatformIDs)>(list_platforms)(1, &platform, nullptr);
  loader.find_through([=](const char* name) {
    return std::string_view(name) == "clGetPlatformIDs" ? list_platforms : dispatched_function(platform, name);
  });
}

}  // namespace gpudoctor
