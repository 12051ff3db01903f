#include "report/own_output.hpp"

#include <algorithm>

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
  bool has_margin = false;  // as in a page, or behind a time stamp
};

// Earlier versions said this of anything in which they found no fault.
bool is_unearned(const std::string& title) { return title == "No problem found" || title == "未发现问题"; }

// As the text form has it.
std::string without_tags(const std::string& line) {
  static const Pattern tags("(?:</?(?:section|h2|span|p|details|summary)(?: [^>]*)?>|<!---->)+");
  static const Pattern cause(R"( ?<code class="tag">([\w.-]+)</code>)");
  return contains(line, "<") ? tags.replace(cause.replace(line, R"(   \1)"), " ") : line;
}

// Other programs print the same marks, so a verdict is told by its words: the longest fixed part of each.
bool is_own_verdict(const std::string& title) {
  static const Strings wordings = [] {
    Strings all;
    for (const std::string& key :
         words("undecided programs-work gpu-works gpus-work files-fit only-ignored log-healthy quoted job-busy")) {
      for (const Language language : {Language::en, Language::zh}) {
        const Strings parts = split(Pattern(R"(\{\w+\})").replace(word(say("verdict." + key), language), "\n"), '\n');
        all.push_back(*std::ranges::max_element(parts, {}, &std::string::size));
      }
    }
    return all;
  }();
  return is_unearned(title) ||
         std::ranges::any_of(wordings, [&](const std::string& part) { return contains(title, part); });
}

// We indent everything but headlines, and start no line as a program's error starts.
bool is_foreign(const std::string& line, bool in_page) {
  static const Pattern error(
      R"(^[\s>]*(?:\[\w+\]: ?)?(?:[\w.]*(?:Error|Exception)\b|Traceback \(|Segmentation fault|Bus error|Killed|Aborted|ERROR|FATAL|CRITICAL|error:|srun: |CUDA error))");
  return error.found_in(line) || (!in_page && !trim(line).empty() && !line.starts_with("  ") && !line.starts_with('>'));
}

std::optional<OwnHeadline> headline_in(const std::string& line) {
  static const Pattern headline(
      R"(^(?:[\s>]*|\S{1,40}[\]Z:|] +)(### )?(✓|✅|\?|❔|i|ℹ|!|⚠|✗|❌) +(\S.*?)(?:(?:\s{3,}| `)([a-z]+\.[a-z0-9-]+)`?)?\s*$)");
  const auto parts =
      line.size() < 2000 ? headline.search(replace_all(without_tags(line), "\xEF\xB8\x8F", "")) : std::nullopt;
  if (!parts) return std::nullopt;
  OwnHeadline found{parts->at(2), parts->at(3), parts->at(4), !parts->at(1).empty(), !line.starts_with(parts->at(2))};
  const bool is_verdict = has({"✓", "✅", "?", "❔"}, found.mark) && found.cause.empty() && is_own_verdict(found.title);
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

void add_finding(Log& log, const OwnHeadline& headline, const Origin& place) {
  const bool warning = headline.mark == "!" || headline.mark == "⚠";
  const bool error = headline.mark == "✗" || headline.mark == "❌";
  const std::string& title = headline.title;
  if (!warning && !error) return;
  bool likely = false;
  for (const Language language : {Language::en, Language::zh}) {
    if (title.ends_with(word(say("render.ignored").with("title", ""), language))) return;
    likely = likely || title.starts_with(word(say("engine.likely").with("title", ""), language));
  }
  log.quoted_findings.push_back({{headline.cause, printable(title), place.source, place.line}, warning, likely});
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
        if (headline->cause.empty()) close_open_findings(i);
        open_.emplace_back(i, std::move(*headline));
      }
    }
    close_open_findings(lines_.size());
    for (const std::size_t index : taken_) lines_[index].clear();
  }

 private:
  Origin place_of(std::size_t index) const { return {start_.source, start_.line + static_cast<int>(index)}; }

  void skip_page_head(std::size_t from) {
    const auto end = std::find_if(lines_.begin() + from, lines_.begin() + std::min(from + 200, lines_.size()) - 1,
                                  [](const std::string& line) { return contains(line, "<h1>gpudoctor</h1>"); });
    if (contains(*end, "<h1>gpudoctor</h1>")) std::fill(lines_.begin() + from, end, "");
  }

  void close_block(std::size_t last) {
    const auto after = lines_.begin() + last;
    const bool of_report = std::any_of(after, after + std::min<std::size_t>(5, lines_.end() - after), is_report_footer);
    if (!log_ && !of_report) return open_.clear();
    // Without a headline, its mark was mangled on the way, or its start was cut off.
    std::size_t first = open_.empty() ? last : open_.front().first;
    while (open_.empty() && first > 0 && is_body(lines_[first - 1])) --first;
    const bool in_page = !open_.empty() && open_.front().second.has_margin;
    for (std::size_t i = first; i < last; ++i) {
      if (!is_foreign(lines_[i], in_page)) taken_.push_back(i);
    }
    taken_.push_back(last);
    for (const auto& [index, headline] : open_) take_headline(index, headline);
    open_.clear();
  }

  void take_headline(std::size_t index, const OwnHeadline& headline) {
    const Origin place = place_of(index);
    const bool undecided = headline.mark == "?" || headline.mark == "❔";
    // An undecided verdict stays, as a sign that all is not well.
    if (undecided && log_) {
      std::erase(taken_, index);
      return;
    }
    taken_.push_back(index);
    if (!log_) return;
    if (!headline.cause.empty()) add_finding(*log_, headline, place);
    if (headline.cause.empty() && !is_unearned(headline.title))
      log_->quoted_verdict = {printable(headline.title), place.source, place.line};
  }

  static bool is_body(std::string_view line) { return trim(line).empty() || line.starts_with("  "); }

  // With no tally, as under -q, a finding ends with its indented lines, or in Markdown at the next heading.
  void close_open_findings(std::size_t limit) {
    for (const auto& [index, headline] : open_) {
      if (headline.cause.empty() || !log_) continue;
      take_headline(index, headline);
      std::size_t end = index + 1;
      while (end < limit && (headline.is_markdown ? !lines_[end].starts_with('#')
                                                  : is_body(lines_[end]) || lines_[end].starts_with('<')))
        ++end;
      for (std::size_t i = index + 1; i < end; ++i) {
        if (!is_foreign(lines_[i], true)) taken_.push_back(i);
      }
    }
    open_.clear();
  }

  Strings& lines_;
  Origin start_;
  Log* log_;
  std::vector<std::size_t> taken_;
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
