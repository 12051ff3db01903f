#include "actions/shell.hpp"

#include "actions/system.hpp"
#include "model/json.hpp"
#include "tests/unit/support.hpp"

namespace gpudoctor::testing {
namespace {

Fix rendered_on(const char* family, const Action& action, Facts facts = machine_without_gpu()) {
  facts.system.os.family = known(family);
  return render_fix(resolve(std::move(facts)), action);
}

}  // namespace

TEST_CASE("an action is written in the machine's own shell") {
  const std::vector<std::tuple<Action, const char*, const char*>> actions{
      {set_variable("A", "it's"), R"(export A='it'\''s')", "$env:A = 'it''s'"},
      {unset_variable("A"), "unset A", "Remove-Item Env:A"},
      {search_first("P", {"/a b", "/c"}), "export P='/a b:/c'${P:+:$P}", R"($env:P = '\a b;\c;' + $env:P)"},
      {use_toolkit({"/cuda"}), "export CUDA_HOME=/cuda", R"($env:CUDA_HOME = '\cuda')"},
      {inspect({"/my python", "-c", "$(x)"}), "'/my python' -c '$(x)'", "& '/my python' -c '$(x)'"},
      {run({"a"}) + as_root(run({"b"})), "a && sudo b", "a; b"}};
  for (const auto& [action, sh, powershell] : actions) {
    CHECK(rendered_on("linux", action).command == sh);
    CHECK(rendered_on("windows", action).command == powershell);
  }
}

TEST_CASE("a sequence needs what any of its steps needs") {
  const Fix fix = rendered_on("linux", Action() + inspect({"a"}) + then_reboot(as_root(run({"b"}))));
  CHECK(fix.kind == FixKind::inspect);
  CHECK(fix.needs_root);
  CHECK(fix.needs_reboot);
}

TEST_CASE("an action for the host is manual in a container, and still needs its reboot") {
  Facts facts = machine_without_gpu();
  facts.system.container = known("docker");
  const Fix fix = rendered_on("linux", on_linux_host(resolve(facts), then_reboot(load_module("nvidia"))), facts);
  CHECK(!fix.command);
  CHECK(fix.kind == FixKind::manual);
  CHECK(!fix.needs_root);
  CHECK(fix.needs_reboot);
}

TEST_CASE("Python packages need root only where the system must first supply venv") {
  Facts facts = machine_without_gpu();
  const Action numpy = install({.install = {"numpy<2"}});
  facts.python.externally_managed = known(true);
  CHECK(!rendered_on("linux", numpy, facts).needs_root);
  facts.python.has_ensurepip = known(false);
  const Fix fix = rendered_on("linux", numpy, facts);
  CHECK(fix.command.value_or("").starts_with("sudo apt install -y python3-venv && python -m venv"));
  CHECK(fix.kind == FixKind::install);
  CHECK(fix.needs_root);
}

TEST_CASE("a fix that was saved without a kind still opens") {
  Fix fix;
  read_json(R"({"text": "Load it.", "command": "sudo modprobe nvidia"})", type_of<Fix>(), &fix);
  CHECK(fix.command == "sudo modprobe nvidia");
}

}  // namespace gpudoctor::testing
