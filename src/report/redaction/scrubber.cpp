#include "report/redaction/scrubber.hpp"

#include <algorithm>
#include <set>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "base/pattern.hpp"
#include "base/unicode.hpp"

namespace gpudoctor {
namespace {

constexpr Secret first_kind{};

std::vector<std::string_view> placeholders_in(std::string_view text) {
  static const Pattern placeholder(cat("(<(?:", replace_all(enum_names(Secret{}), ", ", "|"), R"()-\d{1,9}>))"));
  return placeholder.capture_all(text);
}

std::string folded_for_search(std::string_view text) {
  std::string folded = lower(text);
  std::ranges::replace(folded, '\\', '/');
  return folded;
}

// Escape codes and invisible characters, which the renderers drop, must not hide a secret by splitting it.
std::string as_shown(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return (c >= ' ' && c < 0x7F) || c == '\n'; })) return std::string(text);
  std::string shown;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(std::min(end + 1, text.size()))) {
    end = text.find_first_of("\n\r\t");
    shown += printable(text.substr(0, end));
    if (end != std::string_view::npos) shown += text[end];
  }
  return shown;
}

int start_of(std::string_view text) {
  return static_cast<unsigned char>(text[0]) << 8 | static_cast<unsigned char>(text[1]);
}

bool is_system_folder(std::string_view path) {
  static const Pattern system("^/(?:usr|opt|dev|proc|sys|etc|lib|lib64|bin|sbin|var/lib)(?:/|$)");
  return system.found_in(path);
}

bool ends_path(char c) { return contains(" \t\n:;,=\"'()[]", {&c, 1}); }

bool is_own_folder(std::string_view text, std::size_t start, std::size_t end) {
  if (start == 0 || text[start - 1] != '/' || (end < text.size() && text[end] != '/' && !ends_path(text[end])))
    return false;
  std::size_t path_start = start;
  while (path_start > 0 && start - path_start < 4096 && !ends_path(text[path_start - 1])) --path_start;
  const std::string_view before = text.substr(path_start, start - path_start);
  return before.starts_with('/') && !before.starts_with("//") && !is_system_folder(before) &&
         !contains(before, "-packages/");
}

bool is_whole_word(std::string_view text, std::size_t start, std::size_t end) {
  return (start == 0 || !is_letter_or_digit(text[start - 1])) && (end == text.size() || !is_letter_or_digit(text[end]));
}

// /home/al is no part of /home/al.b, and /root none of /proc/1/root.
bool is_whole_path(std::string_view text, std::size_t start, std::size_t end) {
  const std::string_view rest = text.substr(end);
  const bool goes_on = rest.size() > 1 && contains("._-", rest.substr(0, 1)) && is_letter_or_digit(rest[1]);
  return is_whole_word(text, start, end) && !goes_on;
}

// It stays, for CUDA_VISIBLE_DEVICES means something else without it.
std::size_t uuid_prefix(std::string_view uuid) { return uuid.starts_with("GPU-") || uuid.starts_with("MIG-") ? 4 : 0; }

// Programs that say what holds a GPU, and nothing of who runs them.
bool is_common_program(std::string_view name) {
  static const Pattern common(
      R"(^(?:/usr/(?:bin|lib/xorg|libexec)/)?(?:python[\d.]*|Xorg|Xwayland|gnome-shell|kwin_\w+|nvidia-cuda-mps-server)$)");
  return common.found_in(name);
}

class Scrubber {
 public:
  Scrubber(Scope scope, Reach limit, const Strings& descriptions)
      : scope_(scope),
        limit_(limit),
        descriptions_(cat(' ', Pattern("[^a-z0-9]+").replace(lower(join(descriptions, " ")), " "), ' ')) {}

  Strings scrub(const std::vector<Text>& texts, const Strings& sources) {
    Strings originals;
    for (const Text& text : texts) {
      originals.push_back(std::exchange(*text.value, as_shown(*text.value)));
      note_placeholders(*text.value);
    }
    // The machine's own names come first, and so have the number 1 in every report.
    for (const Privacy kind : {Privacy::host_name, Privacy::user_name, Privacy::home_folder, Privacy::uuid}) {
      for (const Text& text : texts) {
        if (text.privacy == kind) learn_declared(text);
      }
    }
    for (const Text& text : texts) spans_in(text);
    for (const std::string& source : sources) {
      std::string shown = as_shown(source);
      spans_in({&shown});
    }
    // A replacement can bare the edge of another secret.
    for (std::size_t learnt = known_.empty() ? 0 : SIZE_MAX; learnt != known_.size();) {
      learnt = known_.size();
      for (const Text& text : texts) {
        while (replace(text)) continue;
      }
    }
    // An invisible character can be the very fault, so it stays wherever nothing was removed.
    for (std::size_t i = 0; i < texts.size(); ++i) {
      if (*texts[i].value == as_shown(originals[i])) *texts[i].value = std::move(originals[i]);
    }
    return {kinds_.begin(), kinds_.end()};
  }

 private:
  struct Known {
    Secret kind;
    std::string placeholder;
    Reach reach;
  };
  struct Span {
    Secret kind;
    std::size_t start;
    std::size_t size;
    const Known* known;
  };

  void note_placeholders(std::string_view text) {
    for (const std::string_view placeholder : placeholders_in(text)) {
      const std::size_t dash = placeholder.find('-');
      const std::string kind(placeholder.substr(1, dash - 1));
      kinds_.insert(kind);
      last_number_[kind] = std::max(last_number_[kind], parse_int(placeholder.substr(dash + 1)).value_or(0));
    }
  }

  const Known* learn(Secret kind, std::string_view value) {
    const bool stays = kind == Secret::command && is_common_program(value);
    if (value.empty() || stays || !placeholders_in(value).empty()) return nullptr;
    const std::string key = folded_for_search(value);
    auto found = known_.lower_bound({kind, key});
    if (found != known_.end() && found->first.first == kind) {
      // CUDA takes the start of a UUID for the whole.
      if (kind == Secret::uuid ? found->first.second.starts_with(key) : found->first.second == key)
        return &found->second;
    }
    const std::string name = name_of(kind);
    const Known* learnt = remember(
        key, {kind, cat(kind == Secret::home ? "/<" : "<", name, '-', ++last_number_[name], '>'), reach_of(kind, key)});

    if (const std::size_t colon = value.find(':');
        (kind == Secret::credentials || kind == Secret::token) && colon != std::string::npos) {
      learn_alias(value.substr(colon + 1), *learnt);
    }
    // Each machine of "a.example.org:4,b:4" goes by its short name too.
    for (const std::string& host : kind == Secret::host && !contains(value, "[") ? split(value, ',') : Strings{}) {
      const std::string first = host.substr(0, host.find_first_of(".:"));
      if (first.find_first_of("0123456789-") != std::string::npos || !contains(host, ".")) learn_alias(first, *learnt);
    }
    return learnt;
  }

  const Known* remember(const std::string& key, Known known) {
    const auto [entry, is_new] = known_.emplace(std::pair(known.kind, key), std::move(known));
    if (is_new && entry->second.reach != Reach::labelled) {
      lengths_[start_of(key)].insert(key.size());
      searched_.emplace(entry->first.second, &entry->second);
    }
    return &entry->second;
  }

  void learn_alias(std::string_view value, const Known& known) {
    const std::string key = folded_for_search(value);
    if (!key.empty()) remember(key, {known.kind, known.placeholder, reach_of(known.kind, key)});
  }

  const Known* learn_declared(const Text& text) {
    std::string_view value = *text.value;
    switch (scope_ == Scope::everything ? text.privacy : Privacy::none) {
      case Privacy::user_name:
        return learn(Secret::user, value);
      case Privacy::host_name: {
        const Known* host = learn(Secret::host, value);
        if (host) learn_alias(value.substr(0, value.find('.')), *host);
        return host;
      }
      case Privacy::serial_number:
        return learn(Secret::serial, value);
      case Privacy::command_line:
        return learn(Secret::command, value);
      case Privacy::uuid:
        return learn(Secret::uuid, value.substr(uuid_prefix(value)));
      case Privacy::home_folder:
        while (value.ends_with('/')) value.remove_suffix(1);
        // A service's home may be /usr or /bin.
        return is_system_folder(value) && value.rfind('/') == 0 ? nullptr : learn(Secret::home, value);
      case Privacy::none:
        break;
    }
    return nullptr;
  }

  Reach reach_of(Secret kind, const std::string& key) const {
    if (key.size() < 2) return Reach::labelled;
    if (kind == Secret::home) return Reach::words;
    if (kind == Secret::address) return Reach::labelled;  // the same digits elsewhere may be a version
    if (kind == Secret::command) return contains(key, " ") ? Reach::anywhere : Reach::labelled;
    // Asking whether a value is one of our own words reads all of them, and a flood of values is no words.
    if (known_.size() > 2000 && key.size() >= 6)
      return kind == Secret::user || kind == Secret::host ? limit_ : Reach::anywhere;
    if (kind != Secret::user && kind != Secret::host) {
      return key.size() < 6 || is_in_own_words(key) ? Reach::labelled : Reach::anywhere;
    }
    const bool number = key.find_first_not_of("0123456789") == std::string::npos && key.size() < 5;
    const bool common = key.size() < 3 || number || is_own_word(key) || contains(descriptions_, cat(' ', key, ' '));
    return std::min(limit_, common                                   ? Reach::folders
                            : key.size() < 6 || is_in_own_words(key) ? Reach::words
                                                                     : Reach::anywhere);
  }

  std::vector<Span> spans_in(const Text& text) {
    const std::string_view value = *text.value;
    std::vector<Span> spans;
    if (const Known* known = learn_declared(text)) {
      const std::size_t start = known->kind == Secret::uuid ? uuid_prefix(value) : 0;
      spans.push_back({first_kind, start, value.size() - start, known});
    }
    for (const Sighted& sighted : secrets_by_shape(value, text.is_version, scope_)) {
      const auto start = static_cast<std::size_t>(sighted.value.data() - value.data());
      if (const Known* known = learn(sighted.kind, sighted.value))
        spans.push_back({known->kind, start, sighted.value.size(), known});
    }
    return spans;
  }

  void add_known_values(std::string_view text, std::vector<Span>& spans) const {
    const std::string folded = searched_.empty() ? "" : folded_for_search(text);
    for (std::size_t at = 0; at + 1 < folded.size(); ++at) {
      const std::string_view rest = std::string_view(folded).substr(at);
      const auto lengths = lengths_.find(start_of(rest));
      if (lengths == lengths_.end()) continue;
      for (const std::size_t size : lengths->second) {
        if (size > rest.size()) break;
        for (auto [entry, last] = searched_.equal_range(rest.substr(0, size)); entry != last; ++entry) {
          const Known* known = entry->second;
          const auto fits = known->kind == Secret::home    ? is_whole_path
                            : known->reach == Reach::words ? is_whole_word
                                                           : is_own_folder;
          if (known->reach == Reach::anywhere || fits(folded, at, at + size))
            spans.push_back({known->kind, at, size, known});
        }
      }
    }
  }

  bool replace(const Text& text) {
    std::string& value = *text.value;
    std::vector<Span> spans = spans_in(text);
    add_known_values(value, spans);
    if (spans.empty()) return false;
    const auto rank = [](const Span& span) { return std::tuple(span.kind, std::string::npos - span.size, span.start); };
    std::ranges::stable_sort(spans, {}, rank);

    std::vector<bool> taken(value.size());
    const auto claim = [&](std::size_t start, std::size_t size) {
      const auto first = taken.begin() + static_cast<std::ptrdiff_t>(start);
      const auto last = first + static_cast<std::ptrdiff_t>(size);
      if (std::find(first, last, true) != last) return false;
      std::fill(first, last, true);
      return true;
    };
    for (const std::string_view kept : placeholders_in(value)) claim(kept.data() - value.data(), kept.size());
    std::map<std::size_t, const Span*> chosen;
    for (const Span& span : spans) {
      if (claim(span.start, span.size)) chosen[span.start] = &span;
    }

    std::string scrubbed;
    std::size_t copied = 0;
    for (const auto& [start, span] : chosen) {
      scrubbed.append(value, copied, start - copied).append(span->known->placeholder);
      copied = start + span->size;
      kinds_.insert(name_of(span->known->kind));
    }
    value = scrubbed.append(value, copied);
    return !chosen.empty();
  }

  Scope scope_;
  Reach limit_;
  std::string descriptions_;
  std::map<std::pair<Secret, std::string>, Known> known_;  // by the value in lower case, with forward slashes
  std::unordered_multimap<std::string_view, const Known*> searched_;  // those that are looked for everywhere
  std::unordered_map<int, std::set<std::size_t>> lengths_;            // of those, by their first two bytes
  std::map<std::string, std::int64_t> last_number_;                   // by the kind's name
  std::set<std::string> kinds_;
};

}  // namespace

Strings scrub(const std::vector<Text>& texts, const Strings& sources, Scope scope, Reach limit,
              const Strings& descriptions) {
  return Scrubber(scope, limit, descriptions).scrub(texts, sources);
}

}  // namespace gpudoctor
