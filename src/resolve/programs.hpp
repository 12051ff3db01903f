// The programs that want a GPU, and what they want of it.
#pragma once

#include "resolve/system.hpp"

namespace gpudoctor {

// Needs `facts.target`, since a version names another build on each platform.
std::vector<Program> resolve_programs(const System& facts);
// Adds the other programs after those, and sets how much each of all matters.
void resolve_installed(System& facts);
const Program* find_program(const System& facts, std::string_view name);

// "cuda", "rocm" or "opencl"; empty where any API that opens the card will do.
std::string_view api_of(Backend backend);
std::optional<Vendor> vendor_of_backend(std::optional<Backend> backend);
// Whether the machine has a card for this build; empty where the list of cards may lack it.
std::optional<bool> has_card_for(const System& facts, const Framework& framework);
// A nightly or a build from source, whose version follows no table.
bool is_prerelease(std::string_view version);
// Whether an extension was built for another back end or CUDA than the framework under it.
bool built_for_another_runtime(const Framework& extension, const Framework& base);

// Whether a distribution states that it needs this program, whatever extras were chosen.
bool requires_program(const Distribution& distribution, std::string_view program);
bool is_required(const System& facts, std::string_view program);
// The ptxas that a program would run for the first of the cards, or null.
const Assembler* assembler_of(const System& facts, const InstalledProgram& program);
// Whether its own CUDA_VISIBLE_DEVICES, and not this shell's, leaves the card out.
bool is_kept_from(const Program& program, const Device& card);
// Whether the program has a Vulkan back end, and would find a driver for this card.
bool reaches_by_vulkan(const InstalledProgram& program, const Device& card);
// Whether one does, and the kernel's driver lets it. The card then needs neither ROCm nor Level Zero.
bool is_served_by_vulkan(const System& facts, const Device& card);
bool has_any_framework(const System& facts);
// A program that the user has named counts too, if it has no other back end.
bool has_framework_for(const System& facts, Backend backend);
bool is_rocm_set_up(const System& facts);
// The installed package that computes through OpenCL, if there is one.
std::optional<std::string> opencl_user(const System& facts);
// Whether a framework is built for AMD's or Intel's cards.
bool is_wanted(const System& facts, Vendor vendor);

}  // namespace gpudoctor
