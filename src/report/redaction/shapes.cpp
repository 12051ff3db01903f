#include "report/redaction/shapes.hpp"

#include <algorithm>

#include "base/pattern.hpp"
#include "base/resources.hpp"
#include "engine/catalog_tables.hpp"
#include "knowledge/messages.hpp"

namespace gpudoctor {
namespace {

struct Shape {
  Secret kind;
  Strings needs;
  std::string expression;
  std::optional<Pattern> pattern = {};  // compiled when a text first has what it needs
};

std::vector<Shape> read_shapes() {
  std::vector<Shape> shapes;
  for (const std::string& line : lines_of_data("src/report/redaction/shapes.txt")) {
    const std::size_t first = line.find(' ') + 1;
    const std::size_t second = line.find(' ', first);
    std::string expression = replace_all(line.substr(second + 1), "{HEX}", "[0-9a-fA-F]");
    expression = replace_all(expression, "{NODE}", R"([A-Za-z][\w.-]*\d(?:[\w.-]*\w)?)");
    expression = replace_all(expression, "{NAME}", R"([A-Za-z_](?:[\w.-]*\w)?)");
    expression = replace_all(expression, "{STEP}", R"([^/\\\s:;,'"`<>()\[\]|*$]+)");
    expression = replace_all(expression, "{WORD}", R"(["']?([^\s"'<$-][^\s"']*))");
    expression = replace_all(expression, "{IS}", R"(\\?["']?[ \t]*[=:][ \t]*\\?["']?)");
    const Secret kind = enum_named<Secret>(line.substr(0, first - 1)).value();
    shapes.push_back({kind, split(replace_all(line.substr(first, second - first), "␣", " "), '|'), expression});
  }
  return shapes;
}

// cuRAND 10.3.5.147 looks like an address, and only the word before it tells.
bool follows_a_package(std::string_view before) {
  static const Pattern last_word(R"(([\w.-]*[A-Za-z][\w.-]*)\]?[ \t=<>~!:/@"'(|,-]*$)");
  static const Pattern package(
      R"((?i)version|release|driver|nvidia|^lib|^cu[a-z]{2,}|cuda|cudnn|npp|nvj|tensorrt|opencv|rocm|python|^types-)");
  static const Pattern network("(?i)addr|host|serv|^curl$|current|cust|node|gpu-?\\d");
  if (before.ends_with("==") || before.ends_with(">=") || before.ends_with("<=") || before.ends_with("~=")) return true;
  if (before.ends_with("//") || before.ends_with('@')) return false;
  const auto word = last_word.capture(before.substr(before.size() - std::min<std::size_t>(before.size(), 120)));
  return word && package.found_in(*word) && !network.found_in(*word);
}

bool is_address(std::string_view value, std::string_view before) {
  const Strings numbers = split(value, '.');
  // c10::add is C++.
  if (numbers.size() != 4) return value.find_first_of("0123456789") != std::string::npos && !value.starts_with("c10::");
  if (value.starts_with("127.") || value.starts_with("0.")) return false;
  const auto is_byte = [](const std::string& number) { return parse_int(number) < 256; };
  return std::ranges::all_of(numbers, is_byte) && !follows_a_package(before);
}

// Words that stand where a host or a user could, and name neither.
bool is_ordinary_word(std::string_view value) {
  static const Pattern ordinary(
      R"((?i)^(?:(?:(?:local_?)?rank|cuda|gpu|cpu|device|worker|process|thread|layer|epoch|step|stage|iter|numa|eth|mlx5_|ib|python|utf-?|sha|md|x86_|arm|fp|bf|int|float|sm_|gfx|cu|v|l|pip|c10d?|wsl|ipv|nvidia|card|dim|fold|run|test|phase|top-?)_?\d?|(?:rank|cuda|sm_|gfx|cu|python|step|epoch|iter|layer|fp|bf|int|float|sha|x86_)[\d.]+|node\d)"
      R"(|the|an?|is|to|of|for|not|on|in|with|and|or|from|by|at|has|was|name|host|user|memory|server|device|error|warning|info|default|all|any|auto|self|str|string|os\..*|self\..*|args\..*)"
      R"(|shared|public|common|data|datasets?|models?|checkpoints?|cache|tmp|temp|logs?|runs?|outputs?|results?|projects?|software|apps?|envs?|conda|venv|lib|bin|src|local|home|users?|scratch|work|staff|students?|faculty|groups?)$)"
      R"(|^(?:[a-z]|https?|properties|ubuntu|debian|linux|windows|amd64|aarch64|v\d+\.[\d.]+|build|imagenet\w*|coco\w*|(?:mini|ana)conda\d?|(?-i:[A-Z]+_[A-Z_]+))$|^(?:\.|lib|cc1|slurmstepd|python|nvidia[-_](?:smi|drm|uvm|mod))|gcc|\.so\b|\.(?:py|cc|cpp|cu|go|rs|h|txt|log|json|sh|exe|dll)$)");
  return ordinary.found_in(value);
}

bool is_secret(Secret kind, std::string_view value, std::string_view before) {
  static const Strings nothing = {"none", "null", "true", "false", "n/a", "unknown", "****"};
  if (has(nothing, lower(value))) return false;
  if (kind == Secret::address) return is_address(value, before);
  if (kind == Secret::host) return !is_public_host(value) && !is_ordinary_word(value);
  if (kind == Secret::user) return !is_ordinary_word(value);
  if (kind == Secret::email) return !value.starts_with("git@") && !value.ends_with(".service");
  if (kind == Secret::serial) return value.size() > 4;
  return true;
}

const std::string& own_words() {
  static const std::string all = [] {
    std::string text;
    for (const Resource& file : resources()) {
      if (file.path.ends_with(".csv")) text += lower(file.text);
    }
    for (const MessagePattern& one : message_patterns()) text += cat(' ', one.regex);
    for (const WordsRecord& one : words_records()) text += lower(cat(' ', one.name, ' ', one.text.en));
    for (const CauseRecord& one : cause_records())
      text += lower(cat(' ', one.name, ' ', one.title.en, ' ', one.explanation.en, ' ', one.fix.en, ' ', one.command));
    // The tables' sources name people.
    return Pattern(R"(https?://\S+|[\w.-]+/[\w.@/-]+:\S+)").replace(text, " ");
  }();
  return all;
}

}  // namespace

bool is_public_host(std::string_view name) {
  static const Strings hosts = words_of_data("src/report/redaction/public-hosts.txt");
  const std::string host = '.' + lower(name);
  return std::ranges::any_of(hosts, [&](const std::string& known) { return host.ends_with('.' + known); });
}

std::vector<Sighted> secrets_by_shape(std::string_view text, bool is_version, Scope scope) {
  thread_local std::vector<Shape> shapes = read_shapes();
  const std::string folded = lower(text);
  // After a progress bar, a carriage return starts a line too.
  std::string lined(text);
  for (std::size_t at = lined.find('\r'); at != lined.npos; at = lined.find('\r', at + 1)) {
    if (lined[at + 1] != '\n') lined[at] = '\n';
  }
  const auto is_there = [&](const std::string& word) { return word.size() <= folded.size() && contains(folded, word); };
  std::vector<Sighted> found;
  for (Shape& shape : shapes) {
    const bool is_credential = shape.kind == Secret::credentials || shape.kind == Secret::token;
    if ((is_version && shape.kind == Secret::address) || (scope == Scope::credentials && !is_credential)) continue;
    if (std::ranges::none_of(shape.needs, is_there)) continue;
    if (!shape.pattern) shape.pattern.emplace(shape.expression);
    for (const std::string_view match : shape.pattern->capture_all(lined)) {
      const std::string_view value = text.substr(match.data() - lined.data(), match.size());
      if (is_secret(shape.kind, value, text.substr(0, value.data() - text.data())))
        found.push_back({shape.kind, value});
    }
  }
  for (const auto find : {labelled_credentials, unlabelled_credentials}) {
    for (const std::string_view value : find(text)) found.push_back({Secret::token, value});
  }
  return found;
}

bool is_own_word(std::string_view word) {
  const std::string& all = own_words();
  for (std::size_t at = all.find(word); at != std::string::npos; at = all.find(word, at + 1)) {
    if ((at == 0 || !is_letter_or_digit(all[at - 1])) && !is_letter_or_digit(all[at + word.size()])) return true;
  }
  return false;
}

bool is_in_own_words(std::string_view part) { return contains(own_words(), part); }

}  // namespace gpudoctor
