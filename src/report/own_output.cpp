#include "report/own_output.hpp"

#include <algorithm>
#include <functional>

#include "base/pattern.hpp"
#include "base/unicode.hpp"
#include "engine/catalog.hpp"

namespace gpudoctor {
namespace {

struct OwnHeadline {
  std::string mark;
  std::string title;
  std::string cause;  // empty for a verdict
  bool is_markdown = false;
};

// As the text form has it.
std::string without_tags(const std::string& line) {
  static const Pattern tags("(?:</?(?:section|h2|span|p|details|summary)(?: [^>]*)?>|<!---->)+");
  static const Pattern cause(R"( ?<code class="tag">([\w.-]+)</code>)");
  return contains(line, "<") ? tags.replace(cause.replace(line, R"(   \1)"), " ") : line;
}

std::optional<OwnHeadline> headline_in(const std::string& line) {
  static const Pattern headline(
      R"(^(?:[\s>]*|\S{1,40}[\]Z:|] +)(### )?(✓|✅|\?|❔|i|ℹ|!|⚠|✗|❌) +(\S.*?)(?:(?:\s{3,}| `)([a-z]+\.[a-z0-9-]+)`?)?\s*$)");
  const auto parts =
      line.size() < 2000 ? headline.search(replace_all(without_tags(line), "\xEF\xB8\x8F", "")) : std::nullopt;
  if (!parts) return std::nullopt;
  OwnHeadline found{parts->at(2), parts->at(3), parts->at(4), !parts->at(1).empty()};
  // The list of passed checks starts with the same mark.
  const bool lists_causes = is_cause(split(found.title, ',').front()) || is_cause(words(found.title).front());
  const bool is_verdict = has({"✓", "✅", "?", "❔"}, found.mark) && found.cause.empty() && !lists_causes;
  return is_verdict || is_cause(found.cause) ? std::optional(found) : std::nullopt;
}

bool is_tally(const std::string& line) {
  static const Pattern tally(R"((?:Checks: \d+ passed|检查：\d+ 项通过)(?:$|[,，<\r]))");
  return tally.found_in(line);
}

bool is_report_footer(const std::string& line) {
  static const Pattern footer(R"(gpudoctor \d[\w.]* · )");
  return footer.found_in(line);
}

bool in_some_language(const Message& message, const std::function<bool(const std::string&)>& test) {
  return test(word(message, Language::en)) || test(word(message, Language::zh));
}

void add_finding(Log& log, const OwnHeadline& headline, const Origin& place) {
  const bool warning = headline.mark == "!" || headline.mark == "⚠";
  const bool error = headline.mark == "✗" || headline.mark == "❌";
  const std::string& title = headline.title;
  if (!(warning || error) || in_some_language(say("render.ignored").with("title", ""),
                                              [&](const std::string& end) { return title.ends_with(end); }))
    return;
  const bool likely = in_some_language(say("engine.likely").with("title", ""),
                                       [&](const std::string& start) { return title.starts_with(start); });
  log.quoted_findings.push_back({{headline.cause, printable(title), place.source, place.line}, warning, likely});
}

// Earlier versions said this of anything in which they found no fault.
bool is_earned(const OwnHeadline& verdict) {
  return (verdict.mark == "✓" || verdict.mark == "✅") && verdict.title != "No problem found" &&
         verdict.title != "未发现问题";
}

class OwnOutputReader {
 public:
  // Without a `log`, it takes only reports' pages.
  OwnOutputReader(Strings& lines, Origin start, Log* log) : lines_(lines), start_(std::move(start)), log_(log) {}

  void read() {
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      if (contains(lines_[i], "<!doctype html>")) skip_page_head(i);
      if (is_tally(lines_[i]) || is_report_footer(lines_[i])) {
        close_block(i);
      } else if (auto headline = headline_in(lines_[i])) {
        // Other programs print such marks too, so only the last verdict before the tally is ours.
        if (headline->cause.empty()) close_open_findings(i);
        open_.emplace_back(i, std::move(*headline));
      }
    }
    close_open_findings(lines_.size());
  }

 private:
  Origin place_of(std::size_t index) const { return {start_.source, start_.line + static_cast<int>(index)}; }

  void clear(std::size_t from, std::size_t to) { std::fill(lines_.begin() + from, lines_.begin() + to, ""); }

  void skip_page_head(std::size_t from) {
    const auto end = std::find_if(lines_.begin() + from, lines_.begin() + std::min(from + 200, lines_.size()) - 1,
                                  [](const std::string& line) { return contains(line, "<h1>gpudoctor</h1>"); });
    if (contains(*end, "<h1>gpudoctor</h1>")) clear(from, end - lines_.begin());
  }

  void close_block(std::size_t last) {
    const auto after = lines_.begin() + last;
    const bool of_report = std::any_of(after, after + std::min<std::size_t>(5, lines_.end() - after), is_report_footer);
    if (!log_ && !of_report) return open_.clear();
    for (const auto& [index, headline] : log_ ? open_ : decltype(open_)()) {
      const Origin place = place_of(index);
      if (!headline.cause.empty()) add_finding(*log_, headline, place);
      if (headline.cause.empty() && is_earned(headline))
        log_->quoted_verdict = {printable(headline.title), place.source, place.line};
    }
    // Without a headline, its mark was mangled on the way.
    std::size_t first = open_.empty() ? last : open_.front().first;
    while (open_.empty() && first > 0 && is_body(lines_[first - 1])) --first;
    clear(first, last + 1);
    open_.clear();
  }

  static bool is_body(std::string_view line) { return trim(line).empty() || line.starts_with("  "); }

  // With no tally, as under -q, a finding ends with its indented lines, or in Markdown at the next heading.
  void close_open_findings(std::size_t limit) {
    for (const auto& [index, headline] : open_) {
      if (headline.cause.empty() || !log_) continue;
      add_finding(*log_, headline, place_of(index));
      std::size_t end = index + 1;
      while (end < limit && (headline.is_markdown ? !lines_[end].starts_with('#')
                                                  : is_body(lines_[end]) || lines_[end].starts_with('<')))
        ++end;
      clear(index, end);
    }
    open_.clear();
  }

  Strings& lines_;
  Origin start_;
  Log* log_;
  std::vector<std::pair<std::size_t, OwnHeadline>> open_;
};

void read_own_output(std::string& text, const Origin& start, Log* log) {
  static const Pattern any_trace(
      R"((?m)Checks: \d|检查：\d|gpudoctor \d|(?:   |`|"tag">)[a-z]+\.[a-z0-9-]+(?:`|</code>|\s*$))");
  if (!any_trace.found_in(text)) return;
  Strings all = split(text, '\n');
  OwnOutputReader(all, start, log).read();
  text = join(all, "\n");
}

}  // namespace

void take_own_output(std::string& text, const Origin& start, Log& log) { read_own_output(text, start, &log); }

void remove_report_page(std::string& text) { read_own_output(text, {}, nullptr); }

}  // namespace gpudoctor
