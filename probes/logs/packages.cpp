// pip list, pip freeze, pip show, pip install, conda list and install, and the lists in torch.utils.collect_env.
#include <algorithm>
#include <array>

#include "knowledge/packages.hpp"
#include "probes/logs/readers.hpp"

namespace gpudoctor {
namespace {

// Only what concerns a GPU is read: where lines are run together, nothing else tells a name from a word.
const std::string& package_name() {
  static const std::string pattern = [] {
    Strings stems = words("mxnet faiss triton libgpuarray nvidia cudatoolkit cudnn cuda cpuonly");
    for (const GpuPackage& package : gpu_packages()) {
      for (const std::string& name : package.distributions) {
        if (!has(stems, name.substr(0, name.find('-'))))
          stems.push_back(replace_all(replace_all(name, "*", ""), "-", "[-_]"));
      }
    }
    return cat("((?i:", join(stems, "|"), ")(?:[-_][a-z][a-z0-9]*)*)");
  }();
  return pattern;
}

constexpr std::string_view package_version =
    R"((\d+\.\d+(?:\.\d+)*(?:(?:a|b|rc|\.post|\.dev)\d+)*(?:\+(?:cpu|xpu|cu\d+|cuda\d+|rocm[\d.]*\d|[\w.]+))?))";

void add_distribution(const Paste& paste, Facts& facts, const Paste::Match& match, Distribution found) {
  found.name = normalised_name(found.name);
  if (found.name == "cuda" || found.name == "nvidia" || found.name.starts_with("nvidia-smi")) return;
  const Origin origin = paste.origin(match.begin);
  found.source = origin.source;
  found.line = origin.line;
  auto& all = list_in(facts.python.distributions, paste, match);
  const auto earlier = std::ranges::find_if(all, [&](const auto& other) { return other.name == found.name; });
  if (earlier == all.end()) {
    all.push_back(std::move(found));
  } else if (paste.line_before(match.begin).ends_with("[conda] ") &&
             Version(found.version) != Version(earlier->version)) {
    return;  // collect_env asks whichever conda is on the PATH, which may be of another environment
  } else if (!found.version.empty() && !earlier->version.starts_with(found.version)) {
    *earlier = std::move(found);
  } else if (found.installer == Installer::conda) {
    earlier->installer = found.installer;
    earlier->build = found.build;
  }
}

// An entry starts its line, or follows another entry. In "pip install torch==2.1.0" it is only a wish.
bool is_list_entry(const Paste& paste, std::size_t place) {
  static const Pattern after_entry(
      R"((?:\d\S*|\] ?|--|list|freeze|Version|Channel|pypi|conda-forge|pytorch|nvidia|anaconda|defaults|<pip>)"
      R"(|(?:grep|findstr)(?: -\w+)? \S+) ?$|^[-+*| ]*$)");
  static const Pattern wish(
      R"((?i)(?:install|requir\w+|collecting|depends on|found for|versions:|but you have)\b[^$>]*$)");
  const std::string_view line = paste.line_before(place);
  const std::string_view before = line.substr(line.size() - std::min<std::size_t>(line.size(), 100));
  const std::string_view just_before = paste.text().substr(0, place);
  if (just_before.ends_with("install ") || just_before.ends_with("\\ ") || just_before.ends_with("requires "))
    return false;
  if (before.ends_with("- ") || before.ends_with('-') || before.ends_with('_') || before.ends_with('/')) {
    return before.ends_with("-- ") || before.ends_with("--");
  }
  return after_entry.found_in(before) && (!wish.found_in(before) || contains(before, "pip list"));
}

void read_lists(const Paste& paste, Facts& facts) {
  static const Pattern entry(cat(package_name(), "(?: |==)", package_version));
  static const Pattern conda_build(
      R"(^ (pypi_0|<pip>|\d{1,3} |(?:py|h[0-9a-f]{7}|cpu|gpu|cuda|mkl|eigen)[\w.]*_\w+|(?:cuda|cpu) pytorch))");
  for (const Paste::Match& match : paste.find_all(entry)) {
    if (!is_list_entry(paste, match.begin)) continue;
    const std::string_view after = paste.text().substr(match.end, 80);
    if (after.starts_with(" requires") || after.starts_with(" depends") || after.starts_with(" has req")) continue;
    Distribution found{.name = match[1], .version = match[2]};
    // Prose and banners capitalise these names, and package lists do not.
    if (match[1] != lower(match[1]) && match[1] != "Theano") continue;
    if (const auto build = conda_build.capture(after); build && *build != "pypi_0" && *build != "<pip>") {
      found.installer = Installer::conda;
      found.build = words(*build).front();
    }
    add_distribution(paste, facts, match, std::move(found));
  }
}

// pip before 9, conda env export, a listing of site-packages, and jax.print_environment_info().
void read_other_lists(const Paste& paste, Facts& facts) {
  // Each has a word that must be there, then what stands before the name, after it, and after the version.
  constexpr std::array<std::string_view, 4> formats[] = {
      {") ", R"((?:^|\) |list |\| grep \S+ ))", R"( \()", R"(\)())"},
      {"=", "- ", "=", R"(=(\w[\w.]*))"},
      {"- pip:", "- ", "==", "()"},
      {".dist-info", "(?:^| )", "-", R"(\.dist-info()/?(?: |$))"},
      {"jaxlib: ", "(?:^| )", ": ", "()"},
  };
  static const Pattern any_name(cat(package_name(), R"((?: \(|==?|-|: )\d)"));
  if (!any_name.found_in(paste.text())) return;
  for (const auto& [word, before, between, after] : formats) {
    if (!contains(paste.text(), word)) continue;
    const Pattern entry(cat(package_name(), between, package_version, after));
    const Pattern lead_in(cat(before, '$'));
    for (const Paste::Match& match : paste.find_all(entry)) {
      const std::size_t reach = std::min<std::size_t>(match.begin, 60);
      if (match[1] != lower(match[1]) || !lead_in.found_in(paste.text().substr(match.begin - reach, reach))) continue;
      Distribution found{.name = match[1], .version = match[2]};
      found.build = match[3];
      if (!found.build.empty() && found.build != "pypi_0") found.installer = Installer::conda;
      add_distribution(paste, facts, match, std::move(found));
    }
  }
}

void read_installer_messages(const Paste& paste, Facts& facts) {
  if (contains(paste.text(), "Name: ")) {
    static const Pattern shown(cat("Name: ", package_name(), " ?Version: ", package_version));
    for (const Paste::Match& match : paste.find_all(shown)) add_distribution(paste, facts, match, {match[1], match[2]});
  }
  if (contains(paste.text(), "already satisfied")) {
    static const Pattern satisfied(
        cat("already satisfied: ", package_name(), R"(\S* in \S+ (?:\(from [^)]*\) )?\()", package_version, R"(\))"));
    for (const Paste::Match& match : paste.find_all(satisfied)) {
      add_distribution(paste, facts, match, {match[1], match[2]});
    }
  }
  if (contains(paste.text(), "::")) {
    static const Pattern planned(cat("::", package_name(), '-', package_version, R"(-(\w[\w.]*))"));
    for (const Paste::Match& match : paste.find_all(planned)) {
      Distribution found{.name = match[1], .version = match[2]};
      found.installer = Installer::conda;
      found.build = match[3];
      add_distribution(paste, facts, match, std::move(found));
    }
  }
  static const Pattern installed(R"(Successfully installed((?: [\w.-]+-\d[\w.+]*)+))");
  for (const Paste::Match& match : paste.find_all(installed)) {
    static const Pattern wheel(cat(' ', package_name(), '-', package_version));
    for (const Strings& one : wheel.search_all(match[1])) add_distribution(paste, facts, match, {one[1], one[2]});
  }
}

// Any package that is listed and cannot be imported, not only the frameworks that have a phrase.
void read_absent_modules(const Paste& paste, Facts& facts) {
  if (!facts.python.distributions || !contains(paste.text(), "No module named")) return;
  static const Pattern absent(R"(Error: No module named '(\w+)')");
  for (const Paste::Match& match : paste.find_all(absent)) {
    if (find_distribution(facts.python, normalised_name(match[1])))
      add_symptom(paste, facts, "module-not-found", match);
  }
}

}  // namespace

void read_packages(const Paste& paste, Facts& facts) {
  static const Pattern python(R"(Python(?: [Vv]ersion ?:)? ([23]\.\d\d?\.\d+)|[/\\]python([23]\.\d\d?)[/\\])");
  static const Pattern bits(R"(\((32|64)-bit runtime\)|MSC v\.\d+ (32|64) bit)");
  facts.python.version = paste.find(python);
  facts.python.bits = derive(paste.find(bits), [](const std::string& text) { return std::optional(std::stoi(text)); });
  read_lists(paste, facts);
  read_other_lists(paste, facts);
  read_installer_messages(paste, facts);
  read_absent_modules(paste, facts);
}

}  // namespace gpudoctor
