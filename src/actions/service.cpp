#include "actions/service.hpp"

namespace gpudoctor {
namespace {

Action with_rights(const Service& service, Action action) {
  return service.of_user ? action : as_root(std::move(action));
}

Action systemctl(const Service& service, Strings arguments) {
  if (service.of_user) arguments.insert(arguments.begin(), "--user");
  arguments.insert(arguments.begin(), "systemctl");
  return with_rights(service, run(arguments));
}

std::string unit_line(const Variable& variable) {
  if (!variable.value) return "UnsetEnvironment=" + variable.name;
  std::string value = *variable.value;
  for (const auto& [plain, escaped] : {std::pair{"\\", "\\\\"}, {"\"", "\\\""}, {"%", "%%"}, {"\n", "\\n"}})
    value = replace_all(value, plain, escaped);
  return cat("Environment=\"", variable.name, '=', value, '"');
}

std::optional<Variable> variable_set_by(const Step& step, const InstalledProgram& program) {
  if (const auto* variable = std::get_if<Variable>(&step.what)) return *variable;
  const auto* search = std::get_if<SearchFirst>(&step.what);
  if (!search) return {};
  Strings folders = search->folders;
  if (const auto before = lookup(program.variables.value_or({}), search->variable)) folders.push_back(*before);
  return Variable{search->variable, join(folders, ":")};
}

}  // namespace

Action restart_service(const Service& service) { return systemctl(service, {"restart", service.unit}); }

Action configure_service(const System& facts, const Service& service, const std::string& subject,
                         const std::string& line) {
  const std::string units =
      service.of_user ? facts.system.identity.home.value_or("") + "/.config/systemd/user" : "/etc/systemd/system";
  const std::string folder = cat(units, '/', service.unit, ".d");
  // It must sort after override.conf, which `systemctl edit` writes.
  const WriteFile file{cat(folder, "/zz-", lower(subject), ".conf"), "[Service]\n" + line};
  return with_rights(service, run({"mkdir", "-p", folder}) + Action{FixKind::run, {{file}}}) +
         systemctl(service, {"daemon-reload"}) + restart_service(service);
}

std::optional<Remedy> for_service(const System& facts, const InstalledProgram& program, const Remedy& remedy) {
  const auto& steps = remedy.action.steps;
  const auto variable = program.service && steps.size() == 1 ? variable_set_by(steps.front(), program) : std::nullopt;
  if (!variable) return {};
  const Service& service = *program.service;
  const auto place = lookup(service.set_in, variable->name);
  const auto worded = [&](const char* key) {
    return in_a_row({remedy.text, say(key).with("unit", service.unit).with("name", variable->name)});
  };
  if (place == "ExecStart")
    return Remedy{worded("service.in-command"),
                  systemctl(service, {"edit", "--full", service.unit}) + restart_service(service)};
  Action lasting = configure_service(facts, service, variable->name, unit_line(*variable));
  // It stays in the file, as a comment.
  if (place)
    lasting = with_rights(service, run({"sed", "-i", cat("s/^\\s*", variable->name, "\\s*=/#&/"), *place})) + lasting;
  lasting.kind = FixKind::set_variable;
  return Remedy{worded("service.in-drop-in"), lasting};
}

}  // namespace gpudoctor
