// Finds the odd ones among machines with like hardware.
#pragma once

#include <array>
#include <unordered_map>

#include "model/report.hpp"
#include "report/snapshot.hpp"

namespace gpudoctor {

// What is compared of one machine.
struct Likeness {
  struct Figure {
    std::string model;
    std::string test;
    std::string path;
    std::string unit;
    double value = 0;
  };

  std::string hardware;
  std::size_t gpus = 0;
  bool lists_packages = false;
  std::map<std::string, std::string> values;
  std::vector<Figure> figures;
};

Likeness likeness_of(const Facts& facts);

// Keeps each distinct text once, so that ten thousand machines fit in little memory.
class Peers {
 public:
  void add(const std::string& machine, const Likeness& likeness);
  void find_outliers(Fleet& fleet) const;

 private:
  using TextId = std::uint32_t;
  struct Member {
    std::string name;
    std::size_t gpus = 0;
    bool lists_packages = false;
    std::vector<std::pair<TextId, TextId>> values;  // path and value, sorted
  };
  struct Sample {
    double value = 0;
    std::size_t member = 0;
    TextId path = 0;
  };
  struct Kind {
    std::vector<Member> members;
    std::map<std::array<TextId, 3>, std::vector<Sample>> samples;  // by model, test and unit
  };

  TextId id_of(const std::string& text);
  void compare_values(const Kind& kind, Fleet& fleet) const;
  void compare_figures(const Kind& kind, Fleet& fleet) const;
  static void compare_card_counts(const Kind& kind, Fleet& fleet);

  std::unordered_map<std::string, TextId> ids_;
  std::vector<const std::string*> texts_;
  std::map<std::string, Kind> kinds_;
};

}  // namespace gpudoctor
