#include "probes/programs/python/interpreter.hpp"

#include "base/pattern.hpp"
#include "probes/programs/python/metadata.hpp"

namespace gpudoctor {
namespace {

// Absolute, with the last part as it is: a venv's python is a link, and counts by where the link lies.
std::string absolute_keeping_link(const Host& host, const std::string& path) {
  return path_in(host.resolved(dir_name(path)), base_name(path));
}

std::string prefix_of_folder(const std::string& folder) {
  const std::string name = base_name(folder);
  return name == "bin" || name == "Scripts" ? dir_name(folder) : folder;
}

// "3.11" for python3.11 and python3.11t.
Version version_in_name(std::string_view name) {
  const Version version(name.starts_with("python") ? name.substr(6) : "");
  return version.size() >= 2 ? version.first(2) : Version();
}

Fact<std::string> minor_version(const Host& host, const Interpreter& interpreter) {
  const std::string program = host.resolved(interpreter.executable);
  if (const Version version = version_in_name(base_name(program))) return {version.text(), program};
  for (const std::string& library : host.glob("python??*.dll", interpreter.base_prefix)) {
    const std::string digits = base_name(library).substr(6);  // python311.dll
    if (const auto minor = parse_int(digits.substr(1))) return {cat(digits[0], '.', *minor), library};
  }
  Fact<std::string> newest = absent(Absence::failed, interpreter.prefix, "no standard library");
  for (const std::string& folder : host.glob("lib*/python?.*", interpreter.prefix)) {
    const Version version = version_in_name(base_name(folder));
    if (version > Version(newest.value_or(""))) newest = {version.text(), folder};
  }
  return newest;
}

Fact<std::string> full_version(const Host& host, const Interpreter& interpreter) {
  Fact<std::string> minor = minor_version(host, interpreter);
  if (!minor) return minor;
  for (const std::string& header :
       host.glob(cat("include/python", *minor, "*/patchlevel.h"), interpreter.base_prefix)) {
    const Version version(defined_text(host.read(header).value_or(""), "PY_VERSION").value_or(""));
    if (version) return {version.text(), header};
  }
  return minor;
}

void read_venv(const Host& host, const Fact<std::string>& config, Interpreter& interpreter) {
  const auto setting = [&config](const char* key) { return value_of(*config, key, '='); };
  interpreter.kind = EnvironmentKind::venv;
  interpreter.prefix = dir_name(config.source);
  interpreter.base_prefix = prefix_of_folder(replace_all(setting("home").value_or(interpreter.prefix), "\\", "/"));
  interpreter.sees_base_packages = lower(setting("include-system-site-packages").value_or("")) == "true";
  interpreter.made_by_uv = setting("uv").has_value();
  // After an upgrade of the system's Python the venv runs the new one, whatever its file says.
  const Version recorded(setting("version").value_or(setting("version_info").value_or("")));
  const Version running = version_in_name(base_name(host.real_path(interpreter.executable).value_or("")));
  if (recorded && (!running || running == recorded.first(2)))
    interpreter.version = {recorded.first(3).text(), config.source};
}

void read_installation(const Host& host, Interpreter& interpreter) {
  const std::string program = host.resolved(interpreter.executable);
  interpreter.prefix = interpreter.base_prefix = prefix_of_folder(dir_name(program));
  if (host.is_directory(interpreter.prefix + "/conda-meta")) interpreter.kind = EnvironmentKind::conda;
  if (!host.glob("python*._pth", interpreter.prefix).empty()) interpreter.kind = EnvironmentKind::embedded;
  // virtualenv before version 20 copied the interpreter, and left this note.
  for (const std::string& note : host.glob("lib/python*/orig-prefix.txt", interpreter.prefix)) {
    interpreter.kind = EnvironmentKind::venv;
    interpreter.base_prefix = host.read_line(note).value_or(interpreter.prefix);
    interpreter.sees_base_packages = !host.exists(dir_name(note) + "/no-global-site-packages.txt");
  }
}

// The Store's python.exe is an alias in a folder that names the package and holds nothing else.
void read_store_package(Interpreter& interpreter) {
  static const Pattern package(R"(/WindowsApps/(PythonSoftwareFoundation\.Python\.(3\.\d+))(?:_[^/]*)?(_\w+)$)");
  const auto found = package.search(interpreter.base_prefix);
  if (!found) return;
  interpreter.store_package = found->at(1) + found->at(3);
  if (!interpreter.version) interpreter.version = {found->at(2), interpreter.base_prefix};
}

std::optional<Interpreter> described(const Host& host, const std::string& executable) {
  Interpreter interpreter{.executable = absolute_keeping_link(host, executable)};
  const std::string folder = dir_name(interpreter.executable);
  auto config = host.read(folder + "/pyvenv.cfg");
  if (!config) config = host.read(dir_name(folder) + "/pyvenv.cfg");
  if (config) {
    read_venv(host, config, interpreter);
  } else {
    read_installation(host, interpreter);
  }
  interpreter.windows_layout = lower(executable).ends_with(".exe");
  read_store_package(interpreter);
  if (!interpreter.version) interpreter.version = full_version(host, interpreter);
  const bool has_library =
      host.is_directory(interpreter.prefix + "/Lib") || !host.glob("lib*/python?*", interpreter.prefix).empty();
  if (interpreter.kind == EnvironmentKind::system && !has_library && interpreter.store_package.empty()) return {};
  return interpreter;
}

std::optional<Interpreter> interpreter_in(const Host& host, const std::string& folder) {
  for (const char* pattern : {"bin/python", "bin/python3", "bin/python2", "bin/python?.?", "bin/python?.??",
                              "python.exe", "Scripts/python.exe", "python", "python3"}) {
    for (const std::string& program : host.glob(pattern, folder)) {
      if (host.is_file(program)) return described(host, program);
    }
  }
  // The packages can be judged even where the interpreter is gone, or lies outside the image.
  for (const std::string& library : host.glob("lib/python?.*/site-packages", folder)) {
    const std::string prefix = host.resolved(folder);
    Interpreter interpreter{
        prefix + "/bin/python", prefix, prefix, {version_in_name(base_name(dir_name(library))).text(), library}};
    interpreter.kind = host.is_directory(prefix + "/conda-meta") ? EnvironmentKind::conda : EnvironmentKind::venv;
    if (const auto config = host.read(prefix + "/pyvenv.cfg")) read_venv(host, config, interpreter);
    return interpreter;
  }
  return {};
}

}  // namespace

// ComfyUI spells it with one d; others follow Automatic1111.
Strings environment_folders() {
  return words(
      ".venv venv env .env .conda .pixi/envs/default .pixi/envs/* python_embeded python_embedded system/python "
      "installer_files/env ComfyUI/venv ComfyUI/.venv");
}

std::optional<Interpreter> interpreter_at(const Host& host, const std::string& path) {
  if (host.is_directory(path)) {
    if (auto interpreter = interpreter_in(host, path + "/.")) return interpreter;
    for (const std::string& pattern : environment_folders()) {
      for (const std::string& folder : host.glob(pattern, path)) {
        if (auto interpreter = interpreter_in(host, folder)) return interpreter;
      }
    }
    return {};
  }
  if (!host.exists(path))
    return host.read_link(path) ? interpreter_in(host, prefix_of_folder(dir_name(path))) : std::nullopt;
  const auto program = past_pyenv(host, path);
  const std::string name = lower(base_name(program.value_or("")));
  const std::string real_name = lower(base_name(host.real_path(program.value_or("")).value_or("")));
  if (!program || !(name == "py.exe" || contains(name, "python") || contains(real_name, "python"))) return {};
  if (auto interpreter = described(host, *program)) return interpreter;
  const auto behind = ask_wrapper(host, *program);
  return behind ? described(host, *behind) : std::nullopt;
}

std::vector<Interpreter> default_interpreters(const Host& host) {
  std::vector<Interpreter> found;
  if (host.is_live()) {
    for (const char* name : {"python", "python3"}) {
      const auto program = host.which(name);
      if (auto interpreter = program ? interpreter_at(host, *program) : std::nullopt) return {std::move(*interpreter)};
    }
    // By default, python.org's installer for Windows puts only its launcher on PATH.
    const auto launcher = host.which("py.exe");
    const auto program = launcher ? ask_wrapper(host, *launcher) : std::nullopt;
    if (auto interpreter = program ? described(host, *program) : std::nullopt) found.push_back(std::move(*interpreter));
    return found;
  }
  for (const std::string& folder :
       host.glob_each({"/opt/conda", "/opt/*venv", "/*venv", "/*/.venv", "/usr/local", "/usr", "/opt/conda/envs/*"})) {
    auto interpreter = interpreter_in(host, folder);
    if (interpreter && (host.exists(interpreter->executable) || folder != "/usr/local"))
      found.push_back(std::move(*interpreter));
  }
  return found;
}

std::optional<Interpreter> interpreter_of_pip(const Host& host, const std::string& pip) {
  const auto script = past_pyenv(host, pip);
  if (!script) return {};
  const auto program = interpreter_in_shebang(host, *script);
  return program ? interpreter_at(host, *program) : interpreter_in(host, prefix_of_folder(dir_name(*script)));
}

}  // namespace gpudoctor
