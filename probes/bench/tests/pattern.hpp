// Test data that a kernel can make from an index, as in ../source/common.cl.
#pragma once

#include <cstdint>

namespace gpudoctor {

// Looks like noise, so that no memory can compress it, and is linear, so that any sum of it has a closed form.
constexpr std::uint32_t pattern_at(std::uint32_t index, std::uint32_t salt) { return index * 2654435761U + salt; }

// Twenty bits, different for each of 32 neighbouring work items.
constexpr std::uint32_t seed_of(std::uint32_t item, std::uint32_t salt) { return pattern_at(item % 32, salt) >> 12; }

}  // namespace gpudoctor
