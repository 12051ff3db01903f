#include "knowledge/marker.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/pattern.hpp"
#include "knowledge/python_version.hpp"

namespace gpudoctor {
namespace {

// In this order, "and" is the least of two and "or" the greatest.
enum class Truth { no, unknown, yes };

class MarkerReader {
 public:
  MarkerReader(std::string_view marker, const std::map<std::string, std::string>& values) : values_(values) {
    static const Pattern token(R"(('[^']*'|"[^"]*"|[<>=!~]+|[\w.]+|\S))");
    tokens_ = token.capture_all(marker);
  }

  Truth read() {
    constexpr std::size_t most_tokens = 256;  // which bounds the nesting
    const Truth truth = tokens_.size() > most_tokens ? Truth::unknown : read_any();
    return next_ == tokens_.size() && !malformed_ ? truth : Truth::unknown;
  }

 private:
  std::string_view take() {
    malformed_ = malformed_ || next_ == tokens_.size();
    return malformed_ ? "" : tokens_[next_++];
  }

  bool take_if(std::string_view wanted) { return next_ < tokens_.size() && tokens_[next_] == wanted && ++next_ > 0; }

  // NOLINTBEGIN(misc-no-recursion)
  Truth read_any() {
    Truth truth = read_all();
    while (take_if("or")) truth = std::max(truth, read_all());
    return truth;
  }

  Truth read_all() {
    Truth truth = read_one();
    while (take_if("and")) truth = std::min(truth, read_one());
    return truth;
  }

  Truth read_one() {
    if (!take_if("(")) return read_comparison();
    const Truth truth = read_any();
    malformed_ = take() != ")" || malformed_;
    return truth;
  }
  // NOLINTEND(misc-no-recursion)

  std::optional<std::string> read_value() {
    const std::string_view token = take();
    if (token.size() < 2 || (token.front() != '"' && token.front() != '\'')) return lookup(values_, std::string(token));
    return std::string(token.substr(1, token.size() - 2));
  }

  Truth read_comparison() {
    const auto left = read_value();
    const bool negated = take_if("not");
    const std::string_view sign = take();
    const auto right = read_value();
    if (!left || !right) return Truth::unknown;
    const auto truth = [](bool holds) { return holds ? Truth::yes : Truth::no; };
    if (sign == "in") return truth(contains(*right, *left) != negated);
    if (Version(*left) && Version(*right)) return truth(satisfies(PythonVersion(*left), cat(sign, *right)));
    return sign == "==" || sign == "!=" ? truth((*left == *right) == (sign == "==")) : Truth::unknown;
  }

  const std::map<std::string, std::string>& values_;
  std::vector<std::string_view> tokens_;
  std::size_t next_ = 0;
  bool malformed_ = false;
};

}  // namespace

std::optional<bool> marker_holds(std::string_view marker, const std::map<std::string, std::string>& values) {
  const Truth truth = trim(marker).empty() ? Truth::yes : MarkerReader(marker, values).read();
  return truth == Truth::unknown ? std::nullopt : std::optional(truth == Truth::yes);
}

}  // namespace gpudoctor
