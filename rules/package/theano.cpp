// Theano reaches a GPU through pygpu and libgpuarray, and only when its flags say so.
#include <algorithm>

#include "rules/causes.hpp"
#include "rules/package/package.hpp"
#include "rules/package/program.hpp"

namespace gpudoctor {
namespace {

Fact<std::string> setting_of(const Framework& framework, const std::string& name) {
  const auto value = framework.settings.find(name);
  if (value == framework.settings.end()) return {};
  const auto source = framework.settings.find(name + "_source");
  return {value->second, source == framework.settings.end() ? framework.source : source->second};
}

// device=gpu is the old back end, which does without pygpu.
bool asks_for_gpuarray(const Framework& theano) {
  const std::string device = setting_of(theano, "device").value_or("");
  return device.starts_with("cuda") || device.starts_with("opencl");
}

// Theano 0.9 takes pygpu 0.6, and Theano 1.0 takes 0.7.
Version pygpu_for(const Framework& theano) {
  const Version release = Version(theano.version).first(2);
  if (release == Version{0, 9}) return {0, 6};
  return release == Version{1, 0} ? Version{0, 7} : Version();
}

Remedy install_pygpu(const System& facts, const Framework& theano) {
  const Version release = pygpu_for(theano);
  const Installation installation{.conda = release ? Strings{"pygpu=" + release.text()}
                                                   : Strings{"theano=1.0", "pygpu=0.7"}};
  return {say("package.install-pygpu")
              .with("pygpu", release ? release.text() : "0.7")
              .with("theano", release ? theano.version : "1.0"),
          goes_through_conda(facts, installation) ? install(installation) : Action()};
}

Action with_theano_flag(const Framework& theano, const std::string& name, const std::string& value) {
  const auto flag = [&](const std::string& key) {
    return cat(key, '=', key == name ? value : setting_of(theano, key).value_or(""));
  };
  return set_variable("THEANO_FLAGS", cat(flag("device"), ',', flag("floatX")));
}

Outcome theano_and_pygpu(const System& facts, const Program& theano) {
  const Program* pygpu = find_program(facts, "pygpu");
  if (theano.name != "theano" || !pygpu) return not_applicable();
  const auto expected = setting_of(theano, "gpuarray_api");
  const auto offered = setting_of(*pygpu, "gpuarray_api");
  RawFinding draft = finding_about(facts, theano, cause::package_version_mismatch);
  if (expected && offered) {
    if (*expected == *offered) return pass();
    draft.because(say_of(theano, "package.expects-api").with("api", *expected), expected)
        .because(say("package.offers-api").with("api", *offered), offered);
  } else {
    const Version partner = pygpu_for(theano);
    if (!partner || !Version(pygpu->version) || is_prerelease(theano.version))
      return undecided(say_of(*pygpu, "package.version-unknown"));
    if (Version(pygpu->version).first(2) == partner) return pass();
    draft.because(say_of(theano, "package.installed"), theano.source, theano.line)
        .because(say_of(*pygpu, "package.not-the-partner").with("partner", partner.text()), pygpu->source, pygpu->line);
  }
  if (theano.gpu_optional && has_card_for(facts, theano) == false) draft.as(Severity::warning);
  return draft.titled(say_of(*pygpu, "package.mismatch.title").with("base", "Theano " + theano.version))
      .fix(install_pygpu(facts, theano));
}

Outcome theano_without_pygpu(const System& facts, const Program& theano) {
  if (theano.name != "theano" || !asks_for_gpuarray(theano) || !facts.known.all_packages) return not_applicable();
  if (find_program(facts, "pygpu")) return pass();
  const auto device = setting_of(theano, "device");
  return finding_about(facts, theano, cause::library_missing)
      .titled(say_of(theano, "library.missing.title").with("library", "pygpu"))
      .because(quote("device=" + *device), device)
      .fix(install_pygpu(facts, theano));
}

Outcome theano_told_to_use_cpu(const System& facts, const Program& theano) {
  const auto device = setting_of(theano, "device");
  if (theano.name != "theano" || !device || gpus(facts).empty()) return not_applicable();
  if (*device != "cpu") return pass();
  const bool nvidia = !gpus(facts, Vendor::nvidia).empty();
  return finding_about(facts, theano, cause::workload_on_cpu)
      .as(facts.compute_cards.empty() ? Severity::info : Severity::warning)
      .titled(say("package.theano-on-cpu.title"))
      .explained(say("package.theano-on-cpu"))
      .because(quote("device=cpu"), device)
      .fix(say("package.set-theano-device"), with_theano_flag(theano, "device", nvidia ? "cuda" : "opencl0:0"));
}

Outcome theano_needs_fp64(const System& facts, const Program& theano) {
  const auto precision = setting_of(theano, "floatX");
  if (theano.name != "theano" || theano.backend != Backend::opencl || !precision) return not_applicable();
  if (*precision != "float64") return pass();
  std::vector<std::pair<OpenclDevice, std::string>> cards;
  for (const Icd& icd : facts.opencl.icds.value_or({})) {
    for (const OpenclPlatform& platform : icd.platforms.value_or({})) {
      for (const OpenclDevice& device : platform.devices) {
        if (device.type == OpenclDeviceType::gpu) cards.emplace_back(device, icd.file);
      }
    }
  }
  const auto all_have = [&cards](bool fp64) {
    return !cards.empty() && std::ranges::all_of(cards, [fp64](const auto& card) { return card.first.fp64 == fp64; });
  };
  if (all_have(true)) return pass();
  // The flag counts platforms in the loader's order, which cannot be told from here.
  if (!all_have(false)) return undecided(say("package.theano-device-unknown"));
  return finding_about(facts, theano, cause::hardware_no_fp64)
      .because(quote("floatX=float64"), precision)
      .because(say("package.no-fp64").with("model", cards.front().first.model), cards.front().second)
      .fix(say("package.use-float32"), with_theano_flag(theano, "floatX", "float32"));
}

}  // namespace

std::vector<Rule> theano_rules() {
  return {{cause::package_version_mismatch, each_program<theano_and_pygpu>},
          {cause::library_missing, each_program<theano_without_pygpu>},
          {cause::workload_on_cpu, each_program<theano_told_to_use_cpu>},
          {cause::hardware_no_fp64, each_program<theano_needs_fp64>}};
}

}  // namespace gpudoctor
