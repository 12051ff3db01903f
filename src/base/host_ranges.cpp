#include "base/host_ranges.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace gpudoctor {
namespace {

// Shorter numbers first, so that 9 comes before 10.
using HostNumbers = std::set<std::pair<std::size_t, std::string>>;

// Whether the two count on with the same padding: 09 and 10, or 9 and 10, but not 9 and 010.
bool counts_on(const std::string& from, const std::string& to) {
  return to == zero_padded(*parse_int(from) + 1, from.size());
}

std::string bracketed(const HostNumbers& numbers) {
  if (numbers.size() == 1) return numbers.begin()->second;
  std::vector<std::pair<std::string, std::string>> runs;
  for (const auto& [width, number] : numbers) {
    if (runs.empty() || !counts_on(runs.back().second, number)) runs.emplace_back(number, number);
    runs.back().second = number;
  }
  Strings parts;
  for (const auto& [first, last] : runs) parts.push_back(first == last ? first : cat(first, '-', last));
  return cat('[', join(parts, ","), ']');
}

}  // namespace

std::string host_ranges(const Strings& names) {
  constexpr std::string_view digits = "0123456789";
  constexpr std::size_t longest_number = 18;
  std::map<std::pair<std::string, std::string>, HostNumbers> families;
  Strings parts;
  for (const std::string& name : names) {
    const std::size_t end = name.find_last_of(digits) + 1;
    const std::size_t begin = end == 0 ? 0 : name.find_last_not_of(digits, end - 1) + 1;
    if (end == 0 || end - begin > longest_number) {
      parts.push_back(name);
    } else {
      families[{name.substr(0, begin), name.substr(end)}].emplace(end - begin, name.substr(begin, end - begin));
    }
  }
  for (const auto& [around, numbers] : families) parts.push_back(around.first + bracketed(numbers) + around.second);
  std::ranges::sort(parts);
  return join(parts, ",");
}

}  // namespace gpudoctor
