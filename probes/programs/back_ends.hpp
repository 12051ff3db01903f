// The ways in which any program's files reach a GPU.
#pragma once

#include "model/program.hpp"
#include "probes/programs/inspection.hpp"

namespace gpudoctor {

using Builds = std::vector<Framework>;

// The back end of a program that links or opens this library.
std::optional<Backend> backend_behind(std::string_view library);
// Whether it is a vendor's own library, whose GPU code says nothing of the program that brings it along.
bool is_vendors_library(std::string_view file_name);
bool has_gpu_code(const Binary& binary);
// It holds GPU code, or links a library that computes on a GPU.
bool reaches_gpu(const Binary& binary);
bool is_library_file(std::string_view path);

// The files under a folder, nearest first, without links, hidden ones and installed packages. Nothing past the limit.
std::optional<Strings> files_under(const Host& host, const std::string& top, std::size_t most_entries);

// The first group of each match among the constant texts of a mapped file.
Strings constants_of(const Host& host, const Module& module, const Pattern& pattern);
// The names of libraries among them.
Strings libraries_named_in(const Host& host, const Module& module);

// Completes a build from what has been loaded: its CUDA or ROCm, its GPU code and its troubled libraries.
Framework finish_build(Inspection loaded, Backend backend, const LibraryIndex& index, const Framework* base = nullptr);
// One for each back end in what has been loaded, and in what ggml would go on to load. None for a CPU build.
Builds builds_in(const Inspection& loaded, const LibraryIndex& index, const Framework* base = nullptr);
// Whether it computes with ggml, whose back ends are then all known.
bool uses_ggml(const Inspection& loaded);

// Sets its builds, without repeats, and the fields that sum them up.
void set_builds(InstalledProgram& program, Builds builds);

}  // namespace gpudoctor
