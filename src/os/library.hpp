#pragma once

#include <functional>

#include "model/fact.hpp"

namespace gpudoctor {

// A vendor's shared library, opened at run time and never closed: drivers do not survive unloading.
class Library {
 public:
  // `not_present` when the loader finds no such file, `failed` when it finds one that it cannot load.
  static Fact<Library> open(const std::string& name);

  // The file that really loaded, with links resolved.
  const std::string& path() const { return path_; }
  // Null when this version of the library lacks the symbol.
  template <class Function>
  Function* find(const char* symbol) const {
    return reinterpret_cast<Function*>(table_ ? table_(symbol) : address_of(symbol));
  }
  // For a library that hands out its functions in a table, and does not export them.
  void find_through(std::function<void*(const char* symbol)> table) { table_ = std::move(table); }

 private:
  void* address_of(const char* symbol) const;

  void* handle_ = nullptr;
  std::string path_;
  std::function<void*(const char*)> table_;
};

}  // namespace gpudoctor
