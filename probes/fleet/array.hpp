#pragma once

#include "probes/fleet/fleet.hpp"

namespace gpudoctor {

// Takes apart JSON arrays of reports, however they are laid out. The elements are named FILE#1, FILE#2 and so on.
class ArraySplitter {
 public:
  ArraySplitter(std::string file, std::size_t largest_report, Receiver receive);

  static bool starts_array(std::string_view text);

  void take(std::string_view text);
  // An array that is cut short is a failure too, for it may have held more.
  void finish();

 private:
  void deliver();

  std::string file_;
  std::size_t largest_report_;
  Receiver receive_;
  std::string element_;
  std::size_t count_ = 0;
  int depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
  bool after_array_ = false;
};

}  // namespace gpudoctor
