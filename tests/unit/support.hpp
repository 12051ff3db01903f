// What the unit tests share: machines to start from, and a short way to judge them.
#pragma once

#include <doctest/doctest.h>

#include <ostream>

#include "engine/diagnose.hpp"
#include "os/host.hpp"

namespace gpudoctor::testing {

template <class T>
Fact<T> known(T value) {
  return {std::move(value), "test"};
}
inline Fact<std::string> known(const char* value) { return {value, "test"}; }
inline Origin not_present() { return absent(Absence::not_present, "test"); }
inline Origin no_permission() { return absent(Absence::no_permission, "test"); }

// Ubuntu 22.04 on x86-64, with no GPU and no Python.
Facts machine_without_gpu();
// The same with a working card at 0000:01:00.0.
Facts nvidia_machine(const std::string& model = "NVIDIA GeForce RTX 3060", const std::string& capability = "8.6",
                     const std::string& driver = "550.54.14");
Facts amd_machine(const std::string& gfx = "gfx1030");

// Correlates the devices and runs every rule, in English.
Report judge(Facts facts);
// As a Judge, on the facts alone.
Report judge_again(Report saved);
// How a cause ended: "error", "warning", "info", "undecided", "passed" or "not applicable".
std::string verdict(const Facts& facts, std::string_view cause_id);
// Fails the test when the report has no such finding.
Finding finding_in(const Report& report, std::string_view cause_id);
// Every fix's text and command, for looking a part up.
std::string fix_text(const Finding& finding);

// A temporary folder, read as a machine's image.
class Tree {
 public:
  Tree();
  ~Tree();
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;

  void write(const std::string& path, std::string_view content) const;
  void link(const std::string& path, const std::string& target) const;
  const std::string& root() const { return root_; }
  Host host() const { return Host::image(root_); }

 private:
  std::string root_;
};

}  // namespace gpudoctor::testing
