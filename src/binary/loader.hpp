// Predicts what a process maps when it loads a library, without loading anything.
#pragma once

#include "binary/binary.hpp"
#include "model/python.hpp"

namespace gpudoctor {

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
  void add_folders(const Strings& folders) {
    added_folders_.insert(added_folders_.end(), folders.begin(), folders.end());
  }
  // Tried when the search finds nothing, for a framework that looks for its own libraries.
  void set_last_resort(Strings folders) { last_resort_ = std::move(folders); }

  const std::vector<Load>& dependencies_of(const Module& module) const;
  // The load itself, then each request that it leads to, breadth first.
  std::vector<Load> closure_of(const Load& load) const;
  std::shared_ptr<const Module> program() const { return program_; }
  // By soname, or by a name that it was asked for.
  std::shared_ptr<const Module> mapped(const std::string& name) const;

  // The imports of these modules that nothing mapped exports.
  std::map<const Module*, std::vector<ImportedSymbol>> unresolved(const std::vector<const Module*>& modules) const;

 private:
  Load find(const std::string& name, const std::shared_ptr<const Module>& requester, bool linked);
  bool try_candidate(Load& load, const Candidate& candidate, bool linked);

  const Host* host_;
  std::shared_ptr<const SearchOrder> search_;
  Strings added_folders_;
  Strings last_resort_;
  bool from_native_code_ = false;  // of the load that is under way
  std::string machine_;
  std::shared_ptr<const Module> program_;
  std::vector<std::shared_ptr<const Module>> modules_;
  std::map<std::string, std::shared_ptr<const Module>> by_name_;
  std::map<const Module*, std::vector<Load>> dependencies_;
};

}  // namespace gpudoctor
