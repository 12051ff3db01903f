#include "probes/programs/native/systemd.hpp"

#include <utility>

#include "probes/collect.hpp"
#include "probes/system/nodes.hpp"

namespace gpudoctor {
namespace {

// Splits at white space outside quotes, and takes the quotes and backslashes off.
Strings unit_words(std::string_view text) {
  Strings found;
  bool in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (quote == 0 && (letter == ' ' || letter == '\t')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) found.emplace_back();
    if (letter == quote || (quote == 0 && (letter == '"' || letter == '\''))) {
      quote = quote == 0 ? letter : '\0';
    } else {
      found.back() += letter == '\\' && at + 1 < text.size() ? text[++at] : letter;
    }
  }
  return found;
}

// An empty value clears a list.
void extend(Strings& list, Strings values) {
  if (values.empty()) list.clear();
  append(list, std::move(values));
}

void apply_setting(UnitSettings& settings, std::string_view key, const std::string& value) {
  const Strings values = unit_words(replace_all(value, "%%", "%"));
  if (key == "User") settings.user = value;
  if (key == "Group") settings.group = value;
  if (key == "SupplementaryGroups") extend(settings.groups, values);
  if (key == "EnvironmentFile") extend(settings.environment_files, value.empty() ? Strings{} : Strings{value});
  if (key == "UnsetEnvironment") extend(settings.unset, values);
  if (key == "DeviceAllow") extend(settings.allowed_devices, value.empty() ? Strings{} : Strings{value});
  if (key == "DevicePolicy") settings.device_policy = value;
  if (key == "PrivateDevices") settings.private_devices = has({"1", "yes", "true", "on"}, lower(value));
  if (key == "ExecStart") {
    settings.command = unit_words(value.substr(std::min(value.find_first_not_of("@-:+!"), value.size())));
    if (settings.command.size() > 2 && settings.command.front().ends_with("sh"))
      settings.command = unit_words(settings.command.back());
  }
  if (key != "Environment") return;
  if (values.empty()) settings.environment.clear();
  for (const std::string& entry : values) {
    for (auto& [name, text] : parse_environment({entry})) settings.environment[name] = std::move(text);
  }
}

// The unit's file, then its drop-ins by name. Of two with one name, that in the earlier folder counts.
Strings unit_files(const Host& host, const Strings& folders, const std::string& unit) {
  const auto* home = find_where(folders, [&](const std::string& folder) { return host.exists(path_in(folder, unit)); });
  if (!home || host.read(path_in(*home, unit)).value_or("").empty()) return {};
  std::map<std::string, std::string> drop_ins;
  for (const std::string& folder : folders) {
    for (const std::string& path : host.glob(unit + ".d/*.conf", folder)) drop_ins.emplace(base_name(path), path);
  }
  Strings files{path_in(*home, unit)};
  for (const auto& [name, path] : drop_ins) files.push_back(path);
  return files;
}

Strings entry_of(const Host& host, const char* table, const std::string& name) {
  for (const std::string& line : lines(host.read(table).value_or(""))) {
    Strings fields = split(line, ':');
    if (fields.size() >= 4 && (fields[0] == name || fields[2] == name)) return fields;
  }
  return {};
}

// By their numbers.
Strings groups_of(const Host& host, const UnitSettings& settings, const Strings& account) {
  Strings groups;
  if (settings.group.empty()) groups.push_back(account[3]);
  for (const std::string& line : lines(host.read("/etc/group").value_or(""))) {
    const Strings fields = split(line, ':');
    if (fields.size() < 4) continue;
    const auto is_named = [&](const std::string& name) { return name == settings.group || has(settings.groups, name); };
    if (is_named(fields[0]) || is_named(fields[2]) || has(split(fields[3], ','), account[0]))
      groups.push_back(fields[2]);
  }
  return groups;
}

// A list of allowed devices may name them by their driver, so one that has entries is taken to hold the GPU.
std::string closing_policy(const UnitSettings& settings) {
  if (settings.private_devices) return "PrivateDevices=yes";
  const bool closed = settings.device_policy == "closed" || settings.device_policy == "strict";
  return closed && settings.allowed_devices.empty() ? "DevicePolicy=" + settings.device_policy : "";
}

Service service_of(const Host& host, const UnitSettings& settings, const std::string& unit, bool of_user) {
  Service service{.unit = unit, .of_user = of_user, .device_nodes = probe_device_nodes(host)};
  service.device_policy = closing_policy(settings);
  if (of_user) return service;
  const bool is_root = settings.user.empty() || settings.user == "root" || settings.user == "0";
  const Strings account = entry_of(host, "/etc/passwd", settings.user);
  constexpr int first_person = 1000;
  if (!is_root) {
    const bool is_system =
        unit == settings.user + ".service" || (!account.empty() && int_or_zero(account[2]) < first_person);
    if (is_system) service.account = settings.user;
    if (!is_system) service.person = settings.user;
  }
  if (!service.device_nodes) return service;
  const Strings groups = is_root || account.empty() ? Strings{} : groups_of(host, settings, account);
  for (DeviceNode& node : *service.device_nodes) {
    const FileInfo file = host.info(node.path).value_or({});
    const bool owns = !account.empty() && cat(file.owner) == account[2];
    const unsigned bits = owns ? file.mode >> 6 : has(groups, cat(file.group)) ? file.mode >> 3 : file.mode;
    node.access = is_root || (bits & 6) == 6 ? NodeAccess::allowed : NodeAccess::denied;
    // A directory service may know the user, and its groups.
    if (node.access == NodeAccess::denied && account.empty()) {
      service.device_nodes = absent(Absence::unsupported, "/etc/passwd");
      break;
    }
  }
  return service;
}

// A file of variables beats the unit's own, and the command line beats both.
Fact<Environment> environment_of(const Host& host, const UnitSettings& settings, std::string source, Service& service) {
  Environment environment = settings.environment;
  for (const std::string& entry : settings.environment_files) {
    const auto text = host.read(entry.substr(entry.starts_with('-') ? 1 : 0));
    if (is_unreadable(text)) return text.origin();
    const Environment of_file = parse_environment_file(text.value_or(""));
    for (const auto& [name, value] : of_file) environment[name] = value;
    for (const auto& [name, value] : variables_of_concern(host.with_environment(of_file)))
      service.set_in[name] = source = text.source;
  }
  for (const std::string& name : settings.unset) environment.erase(name);
  for (const auto& [name, value] : variables_of_concern(host.with_environment(parse_environment(settings.command)))) {
    environment[name] = value;
    service.set_in[name] = "ExecStart";
  }
  return {std::move(environment), source};
}

}  // namespace

void apply_unit_file(UnitSettings& settings, std::string_view text) {
  bool inside = false;
  std::string line;
  // systemd also takes a lone CR for the end of a line.
  const std::string plain = replace_all(replace_all(without_byte_order_mark(text), "\r\n", "\n"), "\r", "\n");
  for (text = plain; !text.empty();) {
    const std::string_view part = trim(take_line(text));
    if (part.starts_with('#') || part.starts_with(';')) continue;
    line += part;
    if (line.ends_with('\\')) {
      line.back() = ' ';
      if (!text.empty()) continue;
    }
    const std::size_t sign = line.find('=');
    if (line.starts_with('[')) inside = line == "[Service]";
    if (inside && sign != std::string::npos)
      apply_setting(settings, trim(std::string_view(line).substr(0, sign)), std::string(trim(line.substr(sign + 1))));
    line.clear();
  }
}

Environment parse_environment_file(std::string_view text) {
  Environment environment;
  for (const std::string& line : lines(without_byte_order_mark(text))) {
    const std::size_t sign = line.find('=');
    const std::string name(trim(line.substr(0, sign)));
    if (sign != std::string::npos && !name.starts_with('#') && !name.starts_with(';'))
      environment[name] = join(unit_words(line.substr(sign + 1)), " ");
  }
  return environment;
}

std::optional<Unit> read_unit(const Host& host, const std::string& name) {
  Strings files = unit_files(host,
                             {"/etc/systemd/system", "/run/systemd/system", "/usr/local/lib/systemd/system",
                              "/usr/lib/systemd/system", "/lib/systemd/system"},
                             name);
  const bool of_user = files.empty();
  const std::string home = host.variable("HOME").value_or("");
  if (of_user) files = unit_files(host, {home + "/.config/systemd/user", "/etc/systemd/user"}, name);
  if (files.empty()) return {};
  UnitSettings settings;
  std::optional<Origin> unread;
  std::string source = files.front();
  for (const std::string& file : files) {
    const auto text = host.read(file);
    if (is_unreadable(text) && !host.read_link(file)) unread = text.origin();
    const Environment before = settings.environment;
    apply_unit_file(settings, of_user ? replace_all(text.value_or(""), "%h", home) : text.value_or(""));
    if (settings.environment != before) source = file;
  }
  Unit unit{settings.command, service_of(host, settings, name, of_user), {}};
  unit.environment = unread ? Fact<Environment>(*unread) : environment_of(host, settings, source, unit.service);
  return unit;
}

}  // namespace gpudoctor
