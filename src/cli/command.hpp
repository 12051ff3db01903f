// What a command is written with. Commands declare options as data, which the parser and the manual both read.
#pragma once

#include <memory>

#include "cli/parser.hpp"
#include "render/style.hpp"

namespace gpudoctor {

// The options that every command takes, resolved.
struct Output {
  std::optional<std::string> format;  // from --format, or from the ending of -o
  std::optional<std::string> file;
  std::string color = "auto";
  Style style;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual std::string name() const = 0;
  virtual std::string summary() const = 0;
  virtual std::vector<Option> options() = 0;
  // Returns the exit status.
  virtual int run(const Output& output) = 0;
};

// The whole program: takes the arguments after its name, and returns the exit status.
int run_program(const Strings& arguments);

namespace exit_status {
inline constexpr int healthy = 0;
inline constexpr int failed = 1;
inline constexpr int usage = 2;
inline constexpr int undecided = 3;
inline constexpr int interrupted = 130;
}  // namespace exit_status

int exit_status_of(const Report& report, bool strict = false);

}  // namespace gpudoctor
