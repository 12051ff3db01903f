// The frameworks of an environment as the rules on packages and libraries see them.
#pragma once

#include "engine/rule.hpp"
#include "knowledge/frameworks.hpp"

namespace gpudoctor {

// A framework, with what its files or a log leave unsaid filled in from the published builds.
struct Installed : Framework {
  const Distribution* package = nullptr;
  const Build* published = nullptr;  // null for conda's builds, nightlies and releases that the tables lack
  bool assumed_backend = false;      // from its version alone
  bool assumed_architectures = false;
};

std::vector<Installed> installed_frameworks(const Facts& facts);
const Installed* installed_named(const std::vector<Installed>& frameworks, std::string_view name);

// Adds up the judgement of each framework and extension.
Outcome for_each_framework(const Facts& facts, Outcome (*judge)(const Facts&, const Installed&));

// The same as a rule.
template <Outcome (*Judge)(const Facts&, const Installed&)>
Outcome each_framework(const Facts& facts) {
  return for_each_framework(facts, Judge);
}

// A finding about a framework. One about an extension counts for the framework that it extends.
RawFinding finding_about(const Facts& facts, const Framework& framework, std::string cause_id);
// A message with {package} and {version} filled in.
Message say_of(const Framework& framework, std::string key);
// "CUDA 12.8", "ROCm 6.4", "CPU".
std::string backend_label(const Framework& framework);

// Whether a framework cannot be said to use a GPU while this cause is undecided.
bool decides_gpu_use(std::string_view cause_id);
// "cuda", "rocm" or "opencl"; empty where any API that opens the card will do.
std::string_view api_of(Backend backend);
std::optional<Vendor> vendor_of_backend(std::optional<Backend> backend);
// Whether the machine has a card for this build; empty where an image or a log does not say.
std::optional<bool> has_card_for(const Facts& facts, const Framework& framework);
// Whether the list of cards is known to be whole.
bool knows_all_cards(const Facts& facts);
// A nightly or a build from source, whose version follows no table.
bool is_prerelease(std::string_view version);
// Whether an extension was built for another back end or CUDA than the framework under it.
bool built_for_another_runtime(const Framework& extension, const Framework& base);

}  // namespace gpudoctor
