// The packages of an environment, other than the frameworks, that use a GPU.
#pragma once

#include "probes/programs/back_ends.hpp"
#include "probes/programs/programs.hpp"
#include "probes/programs/python/frameworks/frameworks.hpp"

namespace gpudoctor {

using Requirements = std::map<std::string, std::vector<Dependency>>;

struct LibraryFile {
  std::string path;
  Binary outline;
  std::int64_t size = 0;
};

// What can be learnt of the packages before any framework is read.
struct Survey {
  struct Candidate {
    const Distribution* distribution = nullptr;
    std::vector<LibraryFile> libraries = {};  // only of one that applications.csv does not describe
  };
  Strings found;  // the given names that are a distribution's
  Requirements requirements;
  std::map<const Distribution*, Strings> asked;  // each with all that it requires
  std::vector<Candidate> candidates;
};

// Without `all`, of the named ones and what they require.
Survey survey_packages(const Site& site, const std::vector<NamedProgram>& named, bool all);

// Adds them to facts.programs and the named ones to facts.named_programs, and notes what each distribution requires
// of a GPU program. Those that it finds are taken out of `named`.
void read_packages(Imports& imports, const Survey& survey, std::vector<NamedProgram>& named, Facts& facts);

// What a package is read with.
struct Package {
  Imports& imports;
  const Distribution& distribution;
  const std::vector<Dependency>& dependencies;
  const std::vector<LibraryFile>& libraries;
  InstalledProgram program;

  const Site& site() const { return imports.site; }
  std::string site_folder() const;
  // The framework that this file links, or that the package imports before it.
  const Framework* base_of(const Binary& binary) const;
  // The process before the package loads its first file.
  Inspection start(const Framework* base, const std::string& folder) const;
};

// The files that a distribution has installed and that pass the test, by its RECORD or in its source tree.
Strings installed_files(const Site& site, const Distribution& distribution, bool (*wanted)(std::string_view path));

// Each sets the builds of package.program; with none, it does not use a GPU.
void read_any_package(Package& package);
void read_described_package(Package& package);
void read_bitsandbytes(Package& package);
void read_ctranslate2(Package& package);
void read_triton(Package& package);

}  // namespace gpudoctor
