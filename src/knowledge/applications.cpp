#include "knowledge/applications.hpp"

#include "base/table.hpp"
#include "knowledge/packages.hpp"

namespace gpudoctor {

const std::vector<Application>& applications() {
  static const std::vector<Application> all = [] {
    std::vector<Application> rows;
    for (const Row& row : read_table("src/knowledge/applications.csv")) {
      rows.push_back({row["name"], row["title"], words(row["commands"]), words(row["distributions"]),
                      words(row["markers"]), words(row["binaries"]), words(row["traits"]), words(row["variables"]),
                      words(row["loads"]), row["conda"], row["advice"]});
    }
    return rows;
  }();
  return all;
}

const Application* application(std::string_view name) { return find_by(applications(), &Application::name, name); }

const Application* application_of_command(std::string_view file_name) {
  std::string command = lower(file_name);
  if (command.ends_with(".exe")) command.resize(command.size() - 4);
  return find_where(applications(), [&](const Application& one) { return has(one.commands, command); });
}

const Application* application_of_distribution(std::string_view distribution) {
  const auto matches = [&](const std::string& pattern) { return wildcard_match(pattern, distribution); };
  return find_where(applications(), [&](auto& one) { return std::ranges::any_of(one.distributions, matches); });
}

const Application* application_named(std::string_view name) {
  const std::string normal = normalised_name(name);
  const Application* found = find_where(applications(), [&](auto& one) { return normalised_name(one.name) == normal; });
  // Python imports llama-cpp-python as llama_cpp.
  if (found && contains(name, "_") && !found->commands.empty()) return nullptr;
  if (!found) found = application_of_command(name);
  return found ? found : application_of_distribution(normal);
}

std::string program_of_distribution(const std::string& distribution) {
  if (const GpuPackage* framework = package_of_distribution(distribution)) return framework->name;
  const Application* known = application_of_distribution(distribution);
  return known ? known->name : distribution;
}

bool has_trait(std::string_view application_name, ApplicationTrait trait) {
  const Application* known = application(application_name);
  return known && has(known->traits, name_of(trait));
}

std::vector<ApplicationLimit> limits_of(std::string_view name, const Version& version, const Version& cuda) {
  static const std::vector<Row> rows = read_table("src/knowledge/application-limits.csv");
  const Version release = cuda.size() == 1 ? Version{cuda[0], 99} : cuda;
  std::vector<ApplicationLimit> limits;
  for (const Row& row : rows) {
    if (row["name"] != name || (version && !satisfies(version, row["versions"]))) continue;
    if (row["cuda"].empty() || satisfies(release, row["cuda"]))
      limits.push_back({Version(row["oldest_card"]), Version(row["driver"]), Version(row["cards_before"])});
  }
  return limits;
}

}  // namespace gpudoctor
