// Credentials that have no label, and show only by a vendor's prefix or by being random.
#pragma once

#include <string_view>
#include <vector>

namespace gpudoctor {

// Each is a part of `text`. Hashes of builds, the names of symbols and kernels, and files' paths are none.
std::vector<std::string_view> unlabelled_credentials(std::string_view text);

// Whether a long stretch of it is made of no words.
bool is_random(std::string_view value);

}  // namespace gpudoctor
