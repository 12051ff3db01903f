#include "knowledge/python_version.hpp"

#include <algorithm>

#include "base/pattern.hpp"

namespace gpudoctor {
namespace {

struct VersionClause {
  std::string comparison;
  PythonVersion bound;
  bool prefix = false;  // "==2.8.*"
};

std::vector<VersionClause> clauses_of(std::string_view specifier) {
  std::vector<VersionClause> clauses;
  for (const std::string& clause : split(specifier, ',')) {
    const std::size_t digits = clause.find_first_of("0123456789");
    if (digits == std::string::npos) continue;
    clauses.push_back(
        {std::string(trim(clause.substr(0, digits))), PythonVersion(clause.substr(digits)), contains(clause, "*")});
  }
  return clauses;
}

// `order` is the version's against the clause's bound.
bool meets_clause(const Version& release, std::strong_ordering order, const VersionClause& clause) {
  const auto starts_alike = [&](std::size_t count) {
    return release.first(count) == clause.bound.release.first(count);
  };
  const std::size_t size = clause.bound.release.size();
  const bool same = clause.prefix ? starts_alike(size) : std::is_eq(order);
  if (clause.comparison.starts_with("==")) return same;
  if (clause.comparison == "!=") return !same;
  if (clause.comparison == ">=") return std::is_gteq(order);
  if (clause.comparison == "<=") return std::is_lteq(order);
  if (clause.comparison == ">") return std::is_gt(order);
  if (clause.comparison == "<") return std::is_lt(order);
  return clause.comparison != "~=" || (std::is_gteq(order) && starts_alike(size - 1));
}

bool is_early(const PythonVersion& version) {
  return version.stage != PythonVersion::Stage::final || version.dev != PythonVersion::not_dev;
}

}  // namespace

PythonVersion::PythonVersion(std::string_view text) {
  static const Pattern syntax(R"(^v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(alpha|beta|preview|pre|rc|a|b|c)[-_.]?(\d*))?)"
                              R"((-(\d+)|[-_.]?(?:post|rev|r)[-_.]?(\d*))?([-_.]?dev[-_.]?(\d*))?)");
  const auto parts = syntax.search(lower(trim(text)));
  if (!parts) return;
  const auto number = [](const std::string& digits) { return parse_int(digits).value_or(0); };
  epoch = number(parts->at(1));
  release = Version(parts->at(2));
  stage_number = number(parts->at(4));
  if (!parts->at(5).empty()) post = number(parts->at(6) + parts->at(7));
  if (!parts->at(8).empty()) dev = number(parts->at(9));
  if (const std::string& name = parts->at(3); !name.empty()) {
    stage = name[0] == 'a' ? Stage::alpha : name[0] == 'b' ? Stage::beta : Stage::candidate;
  } else if (post < 0 && dev != not_dev) {
    stage = Stage::development;
  }
}

bool satisfies(const PythonVersion& version, std::string_view specifier) {
  return std::ranges::all_of(clauses_of(specifier), [&](const VersionClause& clause) {
    // 2.0rc1 is not "<2", and 2.0.post1 is not ">2".
    const bool excluded = clause.comparison == "<"
                              ? is_early(version) && !is_early(clause.bound)
                              : clause.comparison == ">" && version.post >= 0 && clause.bound.post < 0;
    if (excluded && version.release == clause.bound.release) return false;
    return meets_clause(version.release, version <=> clause.bound, clause);
  });
}

bool satisfies(const Version& release, std::string_view specifier) {
  return std::ranges::all_of(clauses_of(specifier), [&](const VersionClause& clause) {
    return meets_clause(release, release <=> clause.bound.release, clause);
  });
}

Version lower_bound_of(std::string_view specifier) {
  for (const VersionClause& clause : clauses_of(specifier)) {
    if (has({"==", ">=", "~="}, clause.comparison)) return clause.bound.release;
  }
  return {};
}

}  // namespace gpudoctor
