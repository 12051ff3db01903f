#include "probes/programs/python/interpreter.hpp"

#include "base/version.hpp"
#include "os/process.hpp"

namespace gpudoctor {
namespace {

Strings selected_pyenv_versions(const Host& host, const std::string& root) {
  if (const auto chosen = host.nonempty_variable("PYENV_VERSION")) return split(*chosen, ':');
  for (std::string folder = host.real_path(".").value_or("/");; folder = dir_name(folder)) {
    if (const auto file = host.read(folder + "/.python-version")) return words(*file);
    if (folder == dir_name(folder)) break;
  }
  return words(host.read(root + "/version").value_or(""));
}

// pyenv takes "3.11" for the newest 3.11.x.
std::string pyenv_folder(const Host& host, const std::string& root, const std::string& version) {
  std::string folder = cat(root, "/versions/", version);
  if (host.is_directory(folder)) return folder;
  for (const std::string& patch : host.glob(version + ".*", root + "/versions")) {
    if (Version(base_name(patch)) >= Version(base_name(folder))) folder = patch;
  }
  return folder;
}

}  // namespace

std::optional<std::string> past_pyenv(const Host& host, const std::string& program) {
  const std::string shims = dir_name(program);
  const std::string root = dir_name(shims);
  if (base_name(shims) != "shims" || !host.is_directory(root + "/versions")) return program;
  if (!contains(host.read(program, 4096).value_or(""), "PYENV_ROOT")) return program;
  const std::string name = base_name(program);
  for (const std::string& version : selected_pyenv_versions(host, root)) {
    std::string path = cat(pyenv_folder(host, root, version), "/bin/", name);
    if (host.is_file(path)) return path;
  }
  for (const std::string& folder : host.search_path("PATH")) {
    std::string path = cat(folder, '/', name);
    if (!contains(folder, "/shims") && host.is_file(path)) return path;
  }
  return {};
}

std::optional<std::string> ask_wrapper(const Host& host, const std::string& program) {
  if (!host.is_live()) return {};
  constexpr double patience = 3;
  // print() would use the code page of Windows.
  const std::string question =
      "import os, sys; p = sys.executable; os.write(1, p if bytes is str else p.encode('utf-8', 'surrogateescape'))";
  const Exit exit = run_process({.arguments = {program, "-E", "-S", "-c", question},
                                 .environment = host.environment(),
                                 .deadline = now() + patience});
  std::string path = replace_all(trim(exit.output), "\\", "/");
  if (!exit.succeeded() || !host.is_file(path)) return {};
  return path;
}

std::optional<std::string> interpreter_in_shebang(const Host& host, const std::string& script) {
  const std::string line = host.read_line(script).value_or("");
  const Strings command = words(line.starts_with("#!") ? line.substr(2) : "");
  if (command.size() >= 2 && base_name(command[0]) == "env") return host.which(command.back());
  if (command.empty() || !contains(base_name(command[0]), "python")) return {};
  return command[0];
}

}  // namespace gpudoctor
