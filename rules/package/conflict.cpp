// Two variants of one framework, installed over the same files.
#include <algorithm>

#include "actions/resolver.hpp"
#include "knowledge/packages.hpp"
#include "rules/causes.hpp"
#include "rules/package/package.hpp"
#include "rules/package/program.hpp"

namespace gpudoctor {
namespace {

using Variants = std::vector<const Distribution*>;

// OpenCV and Triton have twins too, and none of those is a CPU build over a GPU build.
bool has_cpu_and_gpu_variants(const ConflictingPackages& conflicting) {
  return gpu_package(conflicting.import_name) || has({"mxnet", "faiss", "xgboost"}, conflicting.import_name);
}

// It installs no file of its own, and only brings `other` in.
bool is_front_for(const Distribution& one, const Distribution& other) {
  if (one.installer == Installer::conda && (other.installer == Installer::conda || one.name == "tensorflow-gpu"))
    return true;
  if (one.name == "tensorflow-gpu" && Version(one.version) >= Version{2, 12}) return true;
  if (other.name == "tensorflow-intel" && one.version == other.version) return true;
  const auto needs = one.dependencies.value_or({});
  return std::ranges::any_of(needs, [&](const Dependency& need) {
    return need.name == other.name && need.extra.empty() && satisfies(Version(other.version), need.specifier);
  });
}

Variants variants_in(const System& facts, const ConflictingPackages& conflicting) {
  Variants variants;
  for (const std::string& name : conflicting.distributions) {
    if (const Distribution* found = find_distribution(facts.python, name)) variants.push_back(found);
  }
  for (std::size_t index = variants.size(); index-- > 0;) {
    const Distribution* one = variants[index];
    const auto fronts = [one](const Distribution* other) { return other != one && is_front_for(*one, *other); };
    if (std::ranges::any_of(variants, fronts)) std::erase(variants, one);
  }
  return variants;
}

// From 2.1 to 2.11 the two names held the same build.
bool are_one_build(const Variants& variants) {
  return variants.size() == 2 && variants[0]->name == "tensorflow" && variants[1]->name == "tensorflow-gpu" &&
         variants[0]->version == variants[1]->version && Version(variants[0]->version) >= Version{2, 1};
}

bool share_a_folder(const System& facts, const Variants& variants) {
  return !facts.known.files || std::any_of(variants.begin() + 1, variants.end(), [&](const Distribution* one) {
    return one->installer == Installer::conda || variants[0]->installer == Installer::conda ||
           dir_name(one->source) == dir_name(variants[0]->source);
  });
}

// The last one installed is a GPU build of the same release, and all its files are there.
bool gpu_variant_is_whole(const Program* framework, const Variants& variants) {
  if (!framework || !vendor_of_backend(framework->backend) || !framework->package) return false;
  const FileCheck files = framework->package->files.value_or({});
  return files.checked > 0 && files.missing + files.changed == 0 &&
         std::ranges::all_of(variants, [&](const Distribution* one) {
           const bool overwritten = one == framework->package || one->files.value_or({}).changed > 0;
           return overwritten && one->version == framework->package->version;
         });
}

const Distribution& gpu_variant(const Variants& variants) {
  const auto rank = [](const Distribution* one) {
    const bool named = contains(one->name, "-gpu") || contains(one->name, "-cu") || contains(one->name, "-rocm");
    return std::pair(named, !contains(one->name, "cpu") && !contains(one->name, "intel"));
  };
  return **std::ranges::max_element(variants, [&](auto* a, auto* b) { return rank(a) < rank(b); });
}

Remedy keep_one_variant(const System& facts, const ConflictingPackages& conflicting, const Variants& variants) {
  const Distribution& kept = gpu_variant(variants);
  if (!facts.compute_cards.empty() && package_named(conflicting.import_name)) {
    Remedy fitted = install_gpu_build(facts, conflicting.import_name, kept.version);
    if (fitted.action) return fitted;
  }
  Installation installation{.install = {cat(kept.name, "==", kept.version)}};
  for (const Distribution* variant : variants) installation.remove.push_back(variant->name);
  return {say("package.keep-one").with("package", kept.name), install(installation)};
}

Outcome judge_conflict(const System& facts, const ConflictingPackages& conflicting, const Program* framework) {
  const Variants variants = variants_in(facts, conflicting);
  if (variants.empty()) return not_applicable();
  if (variants.size() == 1 || are_one_build(variants)) return pass();
  // In separate folders the first on the path hides the other, and both stay whole.
  if (!share_a_folder(facts, variants) && framework && framework->backend != Backend::cpu) return pass();

  RawFinding draft = finding(cause::package_cpu_gpu_conflict).about(facts.python, conflicting.import_name);
  draft.titled(say("package.conflict.title").with("package", package_title(conflicting.import_name)));
  for (const Distribution* variant : variants) {
    const bool overwritten = variant->files.value_or({}).changed > 0;
    const char* key = overwritten ? "package.overwritten" : "package.installed";
    draft.because(say(key).with("package", variant->name).with("version", variant->version), variant->source,
                  variant->line);
  }
  if (framework && framework->distribution && framework->backend && facts.known.files) {
    draft.because(
        say("package.on-disk").with("package", *framework->distribution).with("backend", backend_label(*framework)),
        framework->source);
  }
  if (gpu_variant_is_whole(framework, variants)) draft.as(Severity::warning).explained(say("package.conflict.dormant"));
  return draft.fix(keep_one_variant(facts, conflicting, variants));
}

Outcome cpu_gpu_conflict(const System& facts) {
  if (!facts.python.distributions) return not_applicable();
  Outcome outcome;
  for (const ConflictingPackages& conflicting : twin_groups()) {
    if (has_cpu_and_gpu_variants(conflicting))
      outcome += judge_conflict(facts, conflicting, find_program(facts, conflicting.import_name));
  }
  return outcome;
}

}  // namespace

std::vector<Rule> conflict_rules() { return {{cause::package_cpu_gpu_conflict, cpu_gpu_conflict}}; }

}  // namespace gpudoctor
