// Takes apart a text that holds many reports.
#pragma once

#include <map>

#include "probes/fleet/fleet.hpp"

namespace gpudoctor {

// Takes apart a stream of many reports: JSON Lines, or indented ones as pdsh, Ansible and kubectl pass them on.
class Splitter {
 public:
  Splitter(std::string file, std::size_t largest_report, Receiver receive);

  void take_line(std::string_view line);
  // Delivers what is unfinished, and each host that was named and sent no report.
  void finish();

  // Whether a tool has put a machine's name before this line.
  static bool names_a_host(std::string_view line);

 private:
  void deliver(const std::string& host);

  std::string file_;
  std::size_t largest_report_;
  Receiver receive_;
  std::size_t line_ = 0;
  std::size_t held_bytes_ = 0;
  std::string announced_;                     // by a line of its own, as Ansible does
  std::map<std::string, Delivery> open_;      // by host; pdsh mixes their lines
  std::map<std::string, std::string> heard_;  // each host's first words, or nothing once it has sent a report
};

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
