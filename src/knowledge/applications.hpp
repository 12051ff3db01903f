// The GPU programs, other than frameworks, of which more is known than their files show.
#pragma once

#include "base/version.hpp"
#include "model/fact.hpp"

namespace gpudoctor {

// `comes_along`: torch installs it, and most of torch's users never call it.
// `compiles`: it compiles for the card, so that the code in its files sets no limit.
// `if_named`: most of its users want no GPU from it, so it is judged only on request.
// `needs_triton`: it does not start without Triton's compilers.
// `one_binary`: it loads only the one of its binaries that fits.
// `part`: other programs call it, so it is no answer to what uses the GPU.
// `serves`: it runs language models, and waits for requests.
GPUDOCTOR_ENUM(ApplicationTrait, comes_along, compiles, if_named, needs_triton, one_binary, part, serves)

// A row of applications.csv.
struct Application {
  std::string name;
  std::string title;
  Strings commands;
  Strings distributions;  // patterns
  Strings markers;
  Strings binaries;
  Strings traits;
  Strings variables;
  Strings loads;
  std::string conda;
  std::string advice;
};

const std::vector<Application>& applications();
// Each is null for a program without a row.
const Application* application(std::string_view name);
const Application* application_of_command(std::string_view file_name);
const Application* application_of_distribution(std::string_view distribution);
// By any of its names, as a user would type it.
const Application* application_named(std::string_view name);
// The name that findings know a distribution's program by.
std::string program_of_distribution(const std::string& distribution);
bool has_trait(std::string_view application_name, ApplicationTrait trait);

// A row of application-limits.csv.
struct ApplicationLimit {
  Version oldest_card;
  Version driver;
  Version cards_before;
};
// An unknown version, of the program or of its CUDA's minor release, counts as the newest.
std::vector<ApplicationLimit> limits_of(std::string_view name, const Version& version, const Version& cuda);

}  // namespace gpudoctor
