// Private values that can be told by their form, or by the words before them.
#pragma once

#include "base/text.hpp"
#include "model/fields.hpp"

namespace gpudoctor {

// Where two overlap, the earlier kind takes the text.
GPUDOCTOR_ENUM(Secret, command, credentials, token, serial, uuid, home, email, address, host, user)

struct Sighted {
  Secret kind;
  std::string_view value;  // a part of the text
};

enum class Scope { credentials, everything };

std::vector<Sighted> secrets_by_shape(std::string_view text, bool is_version, Scope scope);

// Whether it is, or lies under, a host that everyone uses.
bool is_public_host(std::string_view name);

// Whether gpudoctor's own tables and messages use this lower-case word, as they do "cuda", "nvidia" and "root".
bool is_own_word(std::string_view word);
// The same for any part of a word.
bool is_in_own_words(std::string_view part);

// Credentials that a name gives away: api_key=..., --password ..., and the same in JSON, YAML, XML and argv lists.
// Each is a part of `text`.
std::vector<std::string_view> labelled_credentials(std::string_view text);

// Credentials that have no label, and show only by a vendor's prefix or by being random.
// Each is a part of `text`. Hashes of builds, the names of symbols and kernels, and files' paths are none.
std::vector<std::string_view> unlabelled_credentials(std::string_view text);
// Whether a long stretch of it is made of no words.
bool is_random(std::string_view value);

}  // namespace gpudoctor
