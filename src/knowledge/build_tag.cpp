#include "knowledge/build_tag.hpp"

#include "base/pattern.hpp"

namespace gpudoctor {

BuildTag parse_build_tag(std::string_view tag) {
  static const Pattern rocm(R"(rocm-?(?:(\d+)[.-](\d+)|([4-9])(\d)|(\d+))?)");
  static const Pattern cuda(R"((?:^|[^a-z])cu(?:da)?(1\d|[7-9])(?:\.?(\d))?)");
  if (const auto release = rocm.search(tag)) {
    const std::string major = release->at(1) + release->at(3);
    if (major.empty())
      return release->at(5).empty() ? BuildTag{Backend::rocm} : BuildTag{Backend::rocm, release->at(5)};
    return {Backend::rocm, cat(major, '.', release->at(2), release->at(4))};
  }
  if (const auto release = cuda.search(tag)) {
    return {Backend::cuda, release->at(2).empty() ? release->at(1) : cat(release->at(1), '.', release->at(2))};
  }
  if (contains(tag, "xpu")) return {Backend::xpu};
  if (contains(tag, "directml")) return {Backend::directml};
  if (contains(tag, "cuda") || contains(tag, "gpu")) return {Backend::cuda};
  if (contains(tag, "cpu")) return {Backend::cpu};
  return {};
}

std::string local_tag(std::string_view version) {
  const std::size_t plus = version.find('+');
  return plus == std::string_view::npos ? "" : std::string(version.substr(plus + 1));
}

}  // namespace gpudoctor
