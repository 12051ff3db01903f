// What a systemd unit gives the program that it starts, from its files (systemd.exec(5)).
#pragma once

#include "model/program.hpp"
#include "os/host.hpp"

namespace gpudoctor {

// The [Service] section of a unit with its drop-ins.
struct UnitSettings {
  Strings command;  // the words of ExecStart, or of the line that it gives a shell
  std::string user;
  std::string group;
  Strings groups;
  Environment environment;
  Strings environment_files;
  Strings unset;
  bool private_devices = false;
  std::string device_policy;
  Strings allowed_devices;
};
// Applies one file to the settings so far.
void apply_unit_file(UnitSettings& settings, std::string_view text);
// The NAME=value lines of an EnvironmentFile.
Environment parse_environment_file(std::string_view text);

struct Unit {
  Strings command;
  Service service;
  Fact<Environment> environment;  // all of it
};
// The system's unit of this name, else the user's. Nothing for one that is not there or is masked.
std::optional<Unit> read_unit(const Host& host, const std::string& name);

}  // namespace gpudoctor
