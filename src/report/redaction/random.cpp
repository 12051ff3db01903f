#include "report/redaction/shapes.hpp"

#include <algorithm>
#include <bitset>

#include "base/pattern.hpp"

namespace gpudoctor {
namespace {

bool is_hex(std::string_view chunk) { return chunk.find_first_not_of("0123456789abcdefABCDEF") == chunk.npos; }

// About 0.5 for Base64, and -0.5 for CamelCase. Random text often changes between cases and digits, has rare letters,
// and has few vowels and words.
double randomness(std::string_view chunk) {
  const auto kind = [](char c) { return is_lower(c) ? 0 : is_upper(c) ? 1 : 2; };
  double score = 0;
  for (std::size_t i = 0; i < chunk.size(); ++i) {
    if (i > 0 && kind(chunk[i]) != kind(chunk[i - 1]) && !(is_upper(chunk[i - 1]) && is_lower(chunk[i]))) score += 1;
    if (contains("jqzJQZXYKW", chunk.substr(i, 1))) score += 2;
    if (contains("aeiou", chunk.substr(i, 1))) score -= 1;
  }
  static const Pattern word("([A-Z]?[a-z]{2,})");
  for (const std::string_view one : word.capture_all(chunk)) {
    if (one.find_first_of("aeiou") != one.npos) score -= static_cast<double>(one.size()) / 2;
  }
  return score / static_cast<double>(chunk.size());
}

bool is_random_chunk(std::string_view chunk) {
  if (chunk.size() < 16 || is_hex(chunk)) return false;
  std::bitset<128> seen;
  std::size_t changes = 0;
  for (std::size_t i = 0; i < chunk.size(); ++i) {
    seen.set(chunk[i] & 127);
    changes += i > 0 && is_digit(chunk[i]) != is_digit(chunk[i - 1]) ? 1 : 0;
  }
  // Shapes and types, as in 128x128x64 and bf16f32, use few characters.
  static const Pattern shape(R"(\d[xX]\d+[xX]\d|f16|f32|fp\d)");
  if (seen.count() < 12 || (chunk.size() < 32 && shape.found_in(chunk))) return false;
  const bool mixed_case = std::ranges::any_of(chunk, is_lower) && std::ranges::any_of(chunk, is_upper);
  if (mixed_case) return randomness(chunk) > (chunk.size() >= 28 ? -0.05 : 0.08);
  return chunk.size() >= 20 && changes >= 5;
}

bool has_vendor_prefix(std::string_view word) {
  // As gitleaks and the vendors document them.
  static const Pattern prefixed(
      R"(^(?:hf_|api_org_|gh[pousr]_|github_pat_|gl(?:pat|ptt|dt|rt|cbt|ft|imt|oas|soat|agent)-|gl(?:c|sa)_|nvapi-|xox[a-z]-|xapp-|[sr]k_(?:live|test|prod)_|sk[-_]|pypi-Ag)"
      R"(|AIza|ya29\.|GOCSPX-|dckr_(?:pat|oat)_|gsk_|r8_|pplx-|xai-|tvly-|lsv2_|ls__|pcsk_|rpa_|fw_|wandb_v1_|do[opr]_v1_|dapi|npm_|pul-|pnu_|hv[sb]\.|SG\.|lin_api_|ntn_|shp(?:at|ca|pa|ss)_)"
      R"(|sntry[su]_|sgp_|pscale_|PMAK-|dp\.pt\.|tskey-|whsec_|AGE-SECRET-KEY-|AKCp|cmVmd|LTAI|AKID|HRKU-|ops_eyJ|fo1_|sha256~)([\w.+/=-]{16,})$|^((?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16,})$)");
  // hf_hub_download_with_retries is a function.
  static const Pattern is_name(
      R"(^(?:[a-z]{1,14}\d{0,3}|[A-Z][a-z]+|\d{1,4})(?:[_./-](?:[a-z]{1,14}\d{0,3}|[A-Z][a-z]+|\d{1,4}))*$)");
  const auto parts = prefixed.search(word);
  return parts && !is_name.found_in(parts->at(1));
}

// 40 hexadecimal digits are a commit or a key to Weights & Biases, and only the words around them tell.
bool is_called_a_hash(std::string_view before, std::string_view after, bool hex) {
  static const Pattern hash(
      R"((?i)cache (?:hit|miss|key)|sha-?\d|\bsha\b|hash|digest|checksum|md5|integrity|etag|fingerprint|ssh-(?:rsa|ed25519))");
  static const Pattern build(
      R"((?i)commit|\brev|build|\bgit|version|\bhead\b|branch|snapshot|blob|image|layer|container|docker|cache|kernel|trace|request|\brun\b|\bjob\b|(?:\b|_)(?:uu|g?u)?id\b|[+@]g?$)");
  static const Pattern names_file(R"(^ [ *][\w./-]+\.\w)");
  // A name that is given the value says more than the rest of the line.
  if (before.ends_with('=')) before.remove_prefix(before.find_last_of(" \t") + 1);
  return hash.found_in(before) || (hex && (build.found_in(before) || names_file.found_in(after)));
}

bool is_bare_credential(std::string_view text, std::string_view word) {
  const std::size_t at = word.data() - text.data();
  std::string_view before = text.substr(0, at).substr(at - std::min<std::size_t>(at, 60));
  before.remove_prefix(before.rfind('\n') + 1);
  const std::string_view after = text.substr(at + word.size(), 100);
  static const Pattern symbol(
      R"(^[_.]*Z[NSTLZKG\d]|^__|L[bi]\d+E|\.(?:so|dll|py|whl|bin|json|safetensors|gguf|pt|tmp|cubin|log)\b|^(?:chatcmpl|cmpl|req|call|msg)[-_])");
  static const Pattern windows_path(R"([A-Za-z]:\\\S*$)");
  if (symbol.found_in(word) || (before.ends_with('?') && after.starts_with('@')) || windows_path.found_in(before))
    return false;
  const bool hex = word.size() >= 32 && is_hex(word) && !std::ranges::all_of(word, is_digit);
  return (hex || is_random(word)) && !is_called_a_hash(cat(before, hex ? "" : word.substr(0, 7)), after, hex);
}

// A private package index or a webhook has its token as a step of the path.
void add_steps_of_url(std::string_view url, std::vector<std::string_view>& found) {
  const bool is_public = is_public_host(url.substr(0, url.find('/')));
  const bool is_index = contains(url, "/simple");
  static const Pattern step(R"(/([\w+=-]{8,})(?:/|$))");
  static const Pattern name(
      R"(^(?:[A-Za-z]+\d{0,4}|\d+[A-Za-z]{0,2}|[A-Za-z]\d+[A-Za-z]?)(?:[_-](?:[A-Za-z]+\d{0,4}|\d+[A-Za-z]{0,2}|[A-Za-z]\d+[A-Za-z]?))*$)");
  for (const std::string_view one : step.capture_all(url)) {
    const bool mixes_cases = std::ranges::count_if(one, is_upper) >= 3 && std::ranges::any_of(one, is_lower);
    const bool odd = is_index ? mixes_cases || !name.found_in(one) : one.size() >= 12 && !name.found_in(one);
    if (has_vendor_prefix(one) || (!is_public && (odd || is_random_chunk(one)))) found.push_back(one);
  }
}

}  // namespace

bool is_random(std::string_view value) {
  if (value.size() < 20) return false;
  const auto in_chunk = [](char c) { return is_letter_or_digit(c) || c == '+'; };
  std::string joined;
  std::size_t pieces = 0;
  for (auto at = value.begin(); (at = std::find_if(at, value.end(), in_chunk)) != value.end(); ++pieces) {
    const std::string_view chunk(at, std::find_if_not(at, value.end(), in_chunk));
    if (is_random_chunk(chunk)) return true;
    joined += chunk;
    at = chunk.end();
  }
  // Base64 has a slash, a hyphen or an underscore now and then.
  return pieces > 1 && joined.size() >= 9 * pieces && std::ranges::any_of(joined, is_upper) &&
         std::ranges::any_of(joined, is_lower) && is_random_chunk(joined) && randomness(joined) > 0.2;
}

std::vector<std::string_view> unlabelled_credentials(std::string_view text) {
  const auto in_word = [](char c) {
    return is_letter_or_digit(c) || c == '_' || c == '-' || c == '+' || c == '/' || c == '.' || c == '~';
  };
  std::vector<std::string_view> found;
  for (auto at = text.begin(); (at = std::find_if(at, text.end(), in_word)) != text.end();) {
    const auto start = at;
    at = std::find_if_not(at, text.end(), in_word);
    if (at - start < 14) continue;
    std::string_view word(start, at);
    while (word.ends_with('.')) word.remove_suffix(1);
    if (word.size() < 14) continue;
    const char before = start == text.begin() ? ' ' : start[-1];
    // In JSON, a line break is written as two characters.
    if (before == '\\' && contains("nrt", word.substr(0, 1))) word.remove_prefix(1);
    const std::string_view lead =
        text.substr(0, start - text.begin()).substr(std::max<std::ptrdiff_t>(start - text.begin() - 200, 0));
    static const Pattern url_so_far(R"(://[^\s/]*[@:]$)");
    static const Pattern path(
        R"(^[/.~]|/.*\.|\..*/|/(?:bin|lib|\w*env|site-packages)(?:/|$)|^[a-z_-]{3,}/.*/[a-z_-]{3,}$)");
    if (before == ':' && word.starts_with("//") && !word.starts_with("///")) {
      add_steps_of_url(word.substr(2), found);
    } else if ((before == '@' || before == ':') && url_so_far.found_in(lead)) {
      add_steps_of_url(word, found);  // after a login or a port
    } else if (path.found_in(word) && !has_vendor_prefix(word)) {
      static const Pattern step(R"(/([\w-]{19,}))");
      for (const std::string_view one : step.capture_all(word)) {
        if (has_vendor_prefix(one) && is_random(one)) found.push_back(one);
      }
    } else if (has_vendor_prefix(word) || is_bare_credential(text, word)) {
      const auto padding = std::find_if(at, text.end(), [](char c) { return c != '='; });
      found.push_back(word.end() == at && (padding == text.end() || !in_word(*padding))
                          ? std::string_view(word.begin(), padding)
                          : word);
    }
  }
  return found;
}

}  // namespace gpudoctor
