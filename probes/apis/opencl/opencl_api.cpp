#include "probes/apis/opencl/opencl_api.hpp"

#include <algorithm>

#include "probes/apis/vendor_library.hpp"
#include "probes/platform.hpp"

namespace gpudoctor {
namespace {

// Asks for the count and then for the items. With nothing to list, a driver may fail and leave the count unwritten.
template <class Item, class Query, class... Arguments>
std::vector<Item> opencl_list(const Query& query, Arguments... arguments) {
  cl_uint count = 0;
  if (query(arguments..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Item> items(std::min(count, cl_uint{1024}));
  if (query(arguments..., static_cast<cl_uint>(items.size()), items.data(), nullptr) != CL_SUCCESS) return {};
  return items;
}

template <class Query, class Object>
std::string opencl_text(const Query& query, Object object, cl_uint key) {
  std::size_t size = 0;
  if (query(object, key, 0, nullptr, &size) != CL_SUCCESS || size > std::size_t{1} << 20) return {};
  std::string text(size + 1, '\0');
  if (query(object, key, size, text.data(), nullptr) != CL_SUCCESS) return {};
  return std::string(trim(text.substr(0, text.find('\0'))));
}

}  // namespace

std::vector<cl_platform_id> OpenclApi::platforms() const { return opencl_list<cl_platform_id>(platform_ids); }

std::vector<cl_device_id> OpenclApi::devices(cl_platform_id platform) const {
  return opencl_list<cl_device_id>(device_ids, platform, cl_device_type{CL_DEVICE_TYPE_ALL});
}

std::string OpenclApi::text(cl_platform_id platform, cl_platform_info key) const {
  return opencl_text(platform_info, platform, key);
}

std::string OpenclApi::text(cl_device_id device, cl_device_info key) const {
  return opencl_text(device_info, device, key);
}

Fact<Library> open_opencl_loader() {
  Fact<Library> loader = open_vendor_library(VendorLibrary::opencl);
  if (loader) confine_to_chosen_icd(*loader);
  return loader;
}

}  // namespace gpudoctor
