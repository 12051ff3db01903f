#include "base/pattern.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace gpudoctor {

Pattern::Pattern(std::string_view expression) {
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  compiled_ = std::make_shared<RE2>(std::string(expression), options);
  if (!compiled_->ok()) throw std::logic_error(cat("bad pattern ", expression, ": ", compiled_->error()));
}

bool Pattern::found_in(std::string_view text) const {
  return RE2::PartialMatch({text.data(), text.size()}, *compiled_);
}

std::optional<Strings> Pattern::search(std::string_view text) const {
  std::size_t position = 0;
  return search_from(text, position);
}

std::optional<Strings> Pattern::search_from(std::string_view text, std::size_t& position) const {
  std::vector<re2::StringPiece> groups(compiled_->NumberOfCapturingGroups() + 1);
  if (position > text.size() || !compiled_->Match({text.data(), text.size()}, position, text.size(), RE2::UNANCHORED,
                                                  groups.data(), static_cast<int>(groups.size()))) {
    return std::nullopt;
  }
  position = groups[0].data() - text.data() + std::max<std::size_t>(groups[0].size(), 1);
  Strings match;
  for (const auto& group : groups) match.emplace_back(group.begin(), group.end());
  return match;
}

std::optional<std::string> Pattern::capture(std::string_view text) const {
  return std::optional<std::string>(capture_first(text));
}

std::optional<std::string_view> Pattern::capture_first(std::string_view text) const {
  re2::StringPiece group;
  if (!RE2::PartialMatch({text.data(), text.size()}, *compiled_, &group)) return std::nullopt;
  return std::string_view(group.data(), group.size());
}

std::vector<Strings> Pattern::search_all(std::string_view text) const {
  std::vector<Strings> matches;
  std::size_t position = 0;
  while (auto match = search_from(text, position)) matches.push_back(std::move(*match));
  return matches;
}

std::vector<std::string_view> Pattern::capture_all(std::string_view text) const {
  std::vector<std::string_view> captured;
  std::array<re2::StringPiece, 2> groups;
  std::size_t position = 0;
  while (position < text.size() &&
         compiled_->Match({text.data(), text.size()}, position, text.size(), RE2::UNANCHORED, groups.data(), 2)) {
    const re2::StringPiece& last = groups[1].empty() ? groups[0] : groups[1];
    if (!groups[1].empty()) captured.emplace_back(last.data(), last.size());
    position = std::max<std::size_t>(position + 1, last.data() + last.size() - text.data());
  }
  return captured;
}

std::string Pattern::replace(std::string_view text, std::string_view replacement) const {
  std::string result(text);
  RE2::GlobalReplace(&result, *compiled_, {replacement.data(), replacement.size()});
  return result;
}

}  // namespace gpudoctor
