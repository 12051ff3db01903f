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

std::optional<Action> for_service(const System& facts, const InstalledProgram& program, const Action& action) {
  const auto variable =
      program.service && action.steps.size() == 1 ? variable_set_by(action.steps.front(), program) : std::nullopt;
  if (!variable) return {};
  Action lasting = configure_service(facts, *program.service, variable->name, unit_line(*variable));
  lasting.kind = FixKind::set_variable;
  return lasting;
}

}  // namespace gpudoctor
