#include "report/redaction/shapes.hpp"

#include <algorithm>

#include "base/pattern.hpp"

namespace gpudoctor {
namespace {

// How much a name says. After a `password` any value is one; after a `key`, only a value that looks like it.
enum class Label { none, key, token, password };

// "wandbApiKey" and "WANDB_API_KEY" give "_wandb_api_key".
std::string snake_case(std::string_view name) {
  std::string snake = "_";
  for (std::size_t i = 0; i < name.size(); ++i) {
    const bool starts_word =
        i > 0 && is_upper(name[i]) &&
        (is_lower(name[i - 1]) || (is_upper(name[i - 1]) && i + 2 < name.size() && is_lower(name[i + 1])));
    if ((starts_word || !is_letter_or_digit(name[i])) && snake.back() != '_') snake += '_';
    if (is_letter_or_digit(name[i])) snake += static_cast<char>(name[i] | 0x20);
  }
  return snake;
}

Label label_of(std::string_view name) {
  constexpr std::string_view variant =
      R"((?:_?\d+|_(?:value|val|b64|base64|hex|str|string|plain|hash|prod|dev|test|old|new|read|write|ro|rw|data))?$)";
  static const Pattern harmless(
      R"(_(?:(?:pad|eos|bos|unk|sep|cls|mask|stop|start|end|begin|special|max|min|num|n|per|next|first|last|prev|new|image|img|video|audio|eot|eom|eog|lf|nl|pre|suf|mid|rep|padding|prompt|input|output|generated|decoder|sampled|unexpected|placeholder|instance)_tokens?)"
      R"(|(?:cache|sort|primary|foreign|hash|partition|group|dict|state|missing|unexpected|public|pub|host|config|metric|label|text|image|input|output|data|dataset|dispatch|prng|rng|index|lookup|object|s3|idempotency|stage|monitor)_keys?)"
      R"(|\w*pubkey|(?:forward|backward|running|first|second|single|multi|num|n|compiler|per)_pass|old_?pwd)_?$)");
  static const Pattern password(cat(
      R"((?:passw(?:or)?ds?|pass_?phrase|passcode|requirepass|secrets?|api_?keys?|credentials?|_creds|_pwd|_pw|[a-z0-9]_pass|sshpass|storepass|keypass|authorization|_basic_auth)"
      R"(|(?:access|secret|private|account|licen[sc]e|auth|master|encryption|signing|subscription|app|client|shared|admin|service)_?key(?:_id|_base)?)"
      R"(|(?:auth|api|access|refresh|bearer|session|hf|hub|bot)_?tokens?))",
      variant));
  static const Pattern token(cat(R"((?:token|_auth|cookies?|_pat|_jwt|_otp|_psk|_sas|_session_?id))", variant));
  static const Pattern key(cat(R"((?:keys?|_pass|_sig|_signature|_pin|_salt|_ak|_sk|_session|_licen[sc]e))", variant));
  const std::string snake = snake_case(name);
  if (harmless.found_in(snake)) return Label::none;
  if (password.found_in(snake)) return Label::password;
  // Variables are written in capitals, and a program's own keys and tokens seldom are.
  const bool is_variable = contains(name, "_") && std::ranges::none_of(name, is_lower);
  if (token.found_in(snake)) return is_variable ? Label::password : Label::token;
  return !key.found_in(snake) ? Label::none : is_variable && snake.ends_with("_key") ? Label::password : Label::key;
}

bool stands_for_nothing(std::string_view value) {
  static const Pattern nothing(
      R"((?i)^(?:none|null|nil|true|false|yes|no|on|off|n/a|unknown|empty|unset|required|optional|enabled|disabled|str|string|bearer|basic|redacted|hidden|not|\W*|x+)$)"
      R"(|^(?:\$\{?(?-i:[A-Z_][A-Z_]*)\b|\$[({]|%\w+%|\{\{|\{\w+\}|<|\[redacted|(?:os|self|args|config|cfg|settings|env)\.\w|[A-Za-z_][\w.]*\((?:[a-z_][\w.]*)?$))");
  return nothing.found_in(value);
}

bool mixes_letters_and_digits(std::string_view value) {
  return std::ranges::any_of(value, is_digit) &&
         std::ranges::any_of(value, [](char c) { return is_lower(c) || is_upper(c); });
}

// `assigned`: the name is plainly being given this value, and is no word of a sentence.
bool is_credential(Label label, std::string_view value, bool assigned) {
  static const Pattern is_path_or_name(
      R"(^(?:[/~.]|[A-Za-z]:[\\/]|\w+://)|^[a-z_]+(?:\.[a-z_0-9]+){2,}$|\.(?:pem|key|json|txt|py|ya?ml|pub|crt)$|^[\d.]+[a-zA-Z]{0,3}$)");
  // A quote that closes the name is no opening one.
  if (value.empty() || value.starts_with(' ') || stands_for_nothing(value)) return false;
  const bool is_number = std::ranges::all_of(value, is_digit);
  const bool is_file = value.starts_with("/home/") || value.starts_with("/etc/") || value.starts_with("/run/") ||
                       value.starts_with("~/");
  if (label == Label::password && assigned) return !is_file && (!is_number || value.size() > 3);
  if (is_random(value) || (label == Label::token && assigned && is_number && value.size() >= 8)) return true;
  if (is_path_or_name.found_in(value)) return false;
  if (label == Label::token && value.size() >= (assigned ? 6 : 15))
    return assigned || value.find_first_of("_-.:(") == value.npos || mixes_letters_and_digits(value);
  return value.size() >= (label == Label::password ? 6 : 8) && mixes_letters_and_digits(value);
}

// Takes a quoted or bare value off the front of `rest`.
std::string_view take_value(std::string_view& rest) {
  static const Pattern opening(R"(^((?:\w*(?:Str|Secret\w*|Some)\(|[bruf])?\\*["'`]|&quot;|“|‘))");
  static const Pattern bare_end(R"((\s|\\[nr"']|["'`]|</|[,;&][A-Za-z_.-]+=|&amp;|，|。|；|）))");
  const std::string_view window = rest.substr(0, 8192);
  if (const auto quote = opening.capture(window.substr(0, 32))) {
    const std::size_t mark = quote->find_first_of("\\\"'`&");
    const std::string closing = *quote == "“" ? "”" : *quote == "‘" ? "’" : quote->substr(mark);
    std::size_t end = window.find(closing, quote->size());
    while (end != window.npos && closing.size() == 1 && window[end - 1] == '\\') end = window.find(closing, end + 1);
    const std::size_t line_end = std::min(window.find_first_of("\r\n"), window.size());
    rest.remove_prefix(end < line_end ? end + closing.size() : line_end);
    return window.substr(quote->size(), std::max(std::min(end, line_end), quote->size()) - quote->size());
  }
  const auto stop = bare_end.capture_first(window);
  std::string_view value = window.substr(0, stop ? stop->data() - window.data() : window.size());
  rest.remove_prefix(value.size());
  while (!value.empty() && contains(",;.)]}", value.substr(value.size() - 1))) value.remove_suffix(1);
  return value;
}

// Takes what the pattern matches at the front of `rest`, as its first group.
bool skip(std::string_view& rest, const Pattern& pattern) {
  const auto taken = pattern.capture_first(rest.substr(0, 400));
  if (taken) rest.remove_prefix(taken->size());
  return taken.has_value();
}

void add_values(std::string_view name, Label label, std::string_view rest, std::vector<std::string_view>& found) {
  // Kubernetes and XML give the name and the value a key each. Megatron fills the gap with dots.
  static const Pattern pair(
      R"((?i)^(\\*["']?[\s,;]*\\*["']?(?:value|default)\\*["']?[ \t]*[:=][ \t]*|</\w+>\s*<value>))");
  static const Pattern assignment(
      R"(^(\\*["'`]?[\])]?(?:: ?str)?[ \t]*(?:=>|:=|={1,2}|：|\.{4,}|→)[ \t]*|\\*["']\]?[ \t]*:[ \t]*|>))");
  static const Pattern colon(
      R"(^(\**(?: \([^)\n]{1,40}\)| for [^\n]{1,80}?)?[ \t]*:\**[ \t]*(?:[|>]-?[ \t]*\r?\n[ \t]+)?|[ \t]*(?:\||│)[ \t]*))");
  static const Pattern next_item(R"(^(\\*["'][ \t]*,\s*|["']?\r?\n[ \t]*- ))");
  static const Pattern gap(R"(^([ \t]+(?:\\\r?\n[ \t]*)?(?:(?:is|was|set to|to)[ \t]+|provided: )?))");
  static const Pattern scheme(R"((?i)^(["']?(?:bearer|basic|token|api-?key)[ \t]+))");
  static const Pattern list_start(R"(^([\[(]\s*|\r?\n[ \t]*- ))");
  static const Pattern list_goes_on(R"(^([ \t]*,\s*|[ \t]+|\r?\n[ \t]*- ))");
  const bool is_option = name.starts_with('-');
  const bool is_compound = name.find_first_of("_-.") != name.npos;
  if (rest.starts_with("::")) return;
  bool assigned = false;
  if (skip(rest, pair) || skip(rest, assignment)) {
    assigned = true;
  } else if (rest.starts_with(":-")) {
    rest.remove_prefix(2);  // a shell variable's default
    assigned = true;
  } else if (skip(rest, colon)) {
    assigned = label == Label::password || rest.starts_with('"') || rest.starts_with('\'');
  } else if (rest.starts_with('\t') && label == Label::password && is_compound) {
    assigned = skip(rest, gap);
  } else if (skip(rest, next_item)) {
    assigned = is_option || (label == Label::password && name.find_first_of("abcdefghijklmnopqrstuvwxyz") == name.npos);
  } else if (skip(rest, gap)) {
    assigned = is_option || rest.starts_with('"') || rest.starts_with('\'');
  } else {
    return;
  }
  const bool is_list = skip(rest, list_start);
  skip(rest, scheme);
  for (int count = 0; count < 32; ++count) {
    const std::string_view value = take_value(rest);
    const bool looks_chosen =
        count == 0 && !value.starts_with("--") && value.size() >= 8 && mixes_letters_and_digits(value);
    const bool is_next_option = value.starts_with('-') && (is_option || !assigned) && !looks_chosen;
    if (is_next_option || (count > 0 && !is_list && value.find_first_of("/=") != value.npos)) return;
    if (!is_credential(label, value, assigned && (count == 0 || is_list))) return;
    // A name that is followed by another name and its value.
    if (value.ends_with(':') || (!is_compound && !assigned && contains(value, "=") && !value.ends_with('='))) return;
    found.push_back(value);
    if (!(is_list || is_option) || !skip(rest, list_goes_on)) return;
  }
}

}  // namespace

std::vector<std::string_view> labelled_credentials(std::string_view text) {
  static const Pattern stem(
      R"((?i)(pass|pw|secret|key|cred|auth|token|cookie|jwt|psk|session|signature|salt|licen|(?:\b|_)(?:pat|otp|sas|sig|pin|ak|sk)\b))");
  const auto in_name = [](char c) { return is_letter_or_digit(c) || c == '_' || c == '-' || c == '.'; };
  std::vector<std::string_view> found;
  auto at = text.begin();
  for (const std::string_view part : stem.capture_all(text)) {
    auto start = text.begin() + (part.data() - text.data());
    if (start < at) continue;
    at = std::find_if_not(start, text.end(), in_name);
    while (start != text.begin() && in_name(start[-1])) --start;
    std::string_view name(start, at);
    while (name.ends_with('.')) name.remove_suffix(1);
    if (name.size() > 120) continue;
    // A placeholder, the current folder, and the name of a file.
    const char before = start == text.begin() ? ' ' : start[-1];
    const std::string_view rest(name.end(), text.end());
    if ((before == '<' && is_digit(name.back())) || (name == "PWD" && rest.starts_with("=/"))) continue;
    if (before == '/' && !rest.starts_with('=')) continue;
    // "API key: ..." is one name in two words.
    const std::size_t place = start - text.begin();
    const std::string_view lead = text.substr(0, place).substr(place - std::min<std::size_t>(place, 16));
    const bool goes_on = before == ' ' && name.size() <= 5 && lead.size() > 1;
    const std::string_view first = goes_on ? lead.substr(lead.find_last_of(" \t\n", lead.size() - 2) + 1) : "";
    if (lower(name) == "key" && has({"for ", "from ", "with "}, first) &&
        contains(lower(text.substr(0, place).substr(place - std::min<std::size_t>(place, 30))), "cache"))
      continue;
    if (const Label label = label_of(cat(first, name)); label != Label::none) add_values(name, label, rest, found);
  }
  return found;
}

}  // namespace gpudoctor
