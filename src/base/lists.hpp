#pragma once

#include <algorithm>
#include <vector>

namespace gpudoctor {

// The first element that passes the test, or null.
auto* find_where(auto& list, auto test) {
  const auto found = std::ranges::find_if(list, test);
  return found == std::ranges::end(list) ? nullptr : &*found;
}

template <class T>
std::vector<T> erased_if(std::vector<T> list, auto test) {
  std::erase_if(list, test);
  return list;
}

}  // namespace gpudoctor
