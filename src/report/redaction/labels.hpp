// Credentials that a name gives away: api_key=..., --password ..., and the same in JSON, YAML, XML and argv lists.
#pragma once

#include <string_view>
#include <vector>

namespace gpudoctor {

// Each is a part of `text`.
std::vector<std::string_view> labelled_credentials(std::string_view text);

}  // namespace gpudoctor
