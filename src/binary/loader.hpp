// Predicts what a process maps when it loads a library, without loading anything.
#pragma once

#include "binary/binary.hpp"
#include "model/python.hpp"

namespace gpudoctor {

inline bool is_the_systems(FoundVia via) { return via == FoundVia::cache || via == FoundVia::system; }

struct Candidate {
  std::string path;
  FoundVia via = FoundVia::system;
  bool taken_on_trust = false;  // part of Windows or of Python, so neither read nor judged
};

// A file that the predicted process has mapped.
struct Module {
  std::string path;  // as it was opened
  std::string real_path;
  FoundVia via = FoundVia::preload;
  std::shared_ptr<const Binary> binary;
  std::shared_ptr<const Module> needed_by;  // null for the program, and for what is opened at run time
  bool taken_on_trust = false;
};

// The state of the process that asks for a library.
struct Request {
  const Module* requester;  // may be null, and so may the program
  const Module* program;
  const Strings& added_folders;
  bool from_native_code;  // and not from an import, or what that needs
};

// Where one platform's loader looks.
class SearchOrder {
 public:
  virtual ~SearchOrder() = default;
  // Every path to try for `name`, in order.
  virtual std::vector<Candidate> candidates(const std::string& name, const Request& request) const = 0;
};

// The outcome of one request for a library.
struct Load {
  std::string name;
  std::shared_ptr<const Module> requester;
  std::shared_ptr<const Module> module;  // null when nothing loads
  std::optional<Candidate> stopped_at;   // a file that ends the search and cannot be loaded
  Origin why_stopped;
};

// A value: a copy goes on from the same state, as a forked process would.
class Loader {
 public:
  // Starts with the program and its own libraries mapped, if it can be read.
  Loader(const Host& host, std::shared_ptr<const SearchOrder> search, const std::string& program);

  // As dlopen(), for a name or a path. What could be found stays mapped even if something else could not.
  // Without a `caller`, it is Python that asks.
  Load open(const std::string& name, std::shared_ptr<const Module> caller = {});
  // As os.add_dll_directory(), which only Windows has.
  void add_folders(Strings folders) { append(added_folders_, std::move(folders)); }
  // Tried when the search finds nothing, for a framework that looks for its own libraries.
  void set_last_resort(Strings folders) { last_resort_ = std::move(folders); }
  // From here on, what the system's own libraries need is left to its package manager. FFmpeg's alone need 200.
  void trust_system_libraries() { trusts_system_ = true; }

  const std::vector<Load>& dependencies_of(const Module& module) const;
  // The load itself, then each request that it leads to, breadth first.
  std::vector<Load> closure_of(const Load& load) const;
  std::shared_ptr<const Module> program() const { return program_; }
  // By soname, or by a name that it was asked for.
  std::shared_ptr<const Module> mapped(const std::string& name) const;

  // The modules stay in the order in which they were mapped.
  const std::vector<std::shared_ptr<const Module>>& modules() const { return modules_; }

  // The imports of these modules that nothing mapped exports.
  std::map<const Module*, std::vector<ImportedSymbol>> unresolved(const std::vector<const Module*>& modules) const;

 private:
  Load find(const std::string& name, const std::shared_ptr<const Module>& requester, bool linked);
  bool try_candidate(Load& load, const Candidate& candidate, bool linked);

  const Host* host_;
  std::shared_ptr<const SearchOrder> search_;
  Strings added_folders_;
  Strings last_resort_;
  bool trusts_system_ = false;
  bool from_native_code_ = false;  // of the load that is under way
  std::string machine_;
  std::shared_ptr<const Module> program_;
  std::vector<std::shared_ptr<const Module>> modules_;
  std::map<std::string, std::shared_ptr<const Module>> by_name_;
  std::map<const Module*, std::vector<Load>> dependencies_;
};

// The order of ld.so(8): RPATH, LD_LIBRARY_PATH, RUNPATH, the cache, the system's folders.
std::shared_ptr<const SearchOrder> glibc_search(const Host& host);
// The folders of LD_LIBRARY_PATH. Semicolons part them too, and an empty one is the current folder.
Strings library_path(const Host& host);

// Which loads go on to the current folder and PATH.
enum class PathUse {
  always,       // in Python before 3.8
  native_code,  // from 3.8 on, not for Python's own imports
  never,        // in a program from the Microsoft Store
};

// Windows' order: the folder of the DLL that asks, the program's, those that the process added, System32, then PATH.
std::shared_ptr<const SearchOrder> dll_search(const Host& host, PathUse path_use);

// C:/Windows and C:/Program Files, or where an image has them.
std::string windows_folder(const Host& host);
std::string programs_folder(const Host& host);

}  // namespace gpudoctor
