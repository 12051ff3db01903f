#include "rules/package/reinstall.hpp"

#include <algorithm>

namespace gpudoctor {

Installation reinstallation_of(const System& facts, const Distribution& distribution) {
  const std::string& name = distribution.name;
  const std::string build = distribution.build.empty() ? "" : "=" + distribution.build;
  Installation installation{
      .install = {distribution.version.empty() ? name : cat(name, "==", distribution.version)},
      .reinstall = true,
      .no_dependencies = true,
      .conda = {cat(name == "torch" ? "pytorch" : name, '=', Version(distribution.version).text(), build)}};
  if (has({"torch", "torchvision", "torchaudio", "xformers"}, name)) {
    installation.index = pytorch_index_of(distribution.version);
    return installation;
  }
  // Some builds, such as TensorFlow for ROCm, have no tag and are not on PyPI.
  for (const Program& framework : facts.programs) {
    if (framework.package == &distribution && framework.published && framework.published->on_pypi.empty())
      installation.take_from(*framework.published);
  }
  return installation;
}

Remedy install_if_published(const System& facts, const Message& text, const Installation& installation) {
  const bool tagged = std::ranges::any_of(installation.install, [](const auto& one) { return contains(one, "+"); });
  if (tagged && installation.index.empty() && !goes_through_conda(facts, installation))
    return {in_a_row({text, say("package.from-its-source")})};
  return {text, install(installation)};
}

}  // namespace gpudoctor
