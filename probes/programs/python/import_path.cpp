#include "probes/programs/python/interpreter.hpp"

#include "knowledge/packages.hpp"
#include "probes/programs/python/metadata.hpp"

namespace gpudoctor {
namespace {

class ImportPathBuilder {
 public:
  ImportPathBuilder(const Host& host, const Interpreter& interpreter)
      : host_(host), interpreter_(interpreter), version_(interpreter.release()) {}

  ImportPath build() {
    if (interpreter_.kind == EnvironmentKind::embedded) {
      add_embedded();
      return path_;
    }
    for (const std::string& folder : host_.search_path("PYTHONPATH")) add_folder(folder.empty() ? "." : folder);
    if (interpreter_.kind == EnvironmentKind::venv) add_sites_of(interpreter_.prefix);
    if (interpreter_.sees_base_packages) {
      add_user_site();
      add_sites_of(interpreter_.base_prefix);
    }
    return path_;
  }

 private:
  void add_folder(const std::string& folder) {
    const auto real = host_.real_path(folder);
    if (folder.starts_with(interpreter_.prefix + "/")) {
      const Origin look = real ? host_.list(*real).origin() : real.origin();
      if (look.absence == Absence::no_permission) path_.closed = look;
    }
    if (real && host_.is_directory(*real)) add_once(path_.folders, *real);
  }

  // A .pth file lists folders. Its lines of code are not run, but the finder of an editable install is read.
  void add_listed(const std::string& file) {
    for (const std::string& line : lines(host_.read(file).value_or(""))) {
      const std::string entry = replace_all(trim(line), "\\", "/");
      const Strings statement = words(entry.substr(0, entry.find(';')));
      if (statement.size() == 2 && statement[0] == "import" && contains(statement[1], "editable"))
        read_finder(dir_name(file), statement[1]);
      if (entry.empty() || entry.starts_with('#') || entry.starts_with("import ")) continue;
      add_folder(is_absolute(entry) ? entry : cat(dir_name(file), '/', entry));
    }
  }

  // setuptools maps a package to its folder; Hatch and scikit-build-core map it to its __init__.py.
  void read_finder(const std::string& site, const std::string& module) {
    const std::string source = host_.read(cat(site, '/', module, ".py")).value_or("");
    for (const GpuPackage& package : gpu_packages()) {
      const auto mapped = assigned_text(source, package.name);
      if (!mapped) continue;
      const std::string target = replace_all(*mapped, "\\\\", "/");
      const bool by_file = target.ends_with("/__init__.py");
      path_.editable.emplace(package.name, by_file ? dir_name(target) : target);
      if (const std::string built = cat(site, '/', package.name); by_file && host_.is_directory(built))
        path_.built.emplace(package.name, built);
    }
  }

  void add_site(const std::string& folder) {
    add_folder(folder);
    for (const std::string& file : host_.glob("*.pth", folder)) add_listed(file);
  }

  void add_sites_of(const std::string& prefix) {
    if (interpreter_.windows_layout) return add_site(prefix + "/Lib/site-packages");
    // Debian and Fedora send pip to /usr/local, and Debian renames the folder.
    for (const std::string& base : prefix == "/usr" ? Strings{"/usr/local", prefix} : Strings{prefix}) {
      for (const char* library : {"/lib64/python", "/lib/python"}) {
        for (const char* site : {"/site-packages", "t/site-packages", "/dist-packages"}) {
          add_site(cat(base, library, version_.text(), site));
        }
      }
    }
    // A venv that the system's Python has outgrown still holds its packages, and their binaries then show the fault.
    const bool outgrown = interpreter_.kind == EnvironmentKind::venv && prefix == interpreter_.prefix &&
                          host_.glob(cat("lib*/python", version_.text(), '*'), prefix).empty();
    for (const std::string& folder : outgrown ? host_.glob("lib/python*/site-packages", prefix) : Strings{})
      add_site(folder);
    if (version_[0] == 3) add_site(prefix + "/lib/python3/dist-packages");
  }

  void add_user_site() {
    if (host_.nonempty_variable("PYTHONNOUSERSITE")) return;
    const bool windows = interpreter_.windows_layout;
    const auto home = host_.variable(windows ? "APPDATA" : "HOME");
    const auto chosen = host_.variable("PYTHONUSERBASE");
    if (!home && !chosen) return;
    std::string base = portable_path(chosen ? *chosen : *home + (windows ? "/Python" : "/.local"));
    if (!chosen && !interpreter_.store_package.empty()) {
      base = cat(portable_path(host_.variable("LOCALAPPDATA").value_or("")), "/Packages/", interpreter_.store_package,
                 "/LocalCache/local-packages");
    }
    add_site(windows ? cat(base, "/Python", version_[0], version_[1], "/site-packages")
                     : cat(base, "/lib/python", version_.text(), "/site-packages"));
  }

  // A ._pth file shuts out PYTHONPATH, and site-packages too unless it imports site.
  void add_embedded() {
    for (const std::string& file : host_.glob("python*._pth", interpreter_.prefix)) {
      add_listed(file);
      if (!has(lines(host_.read(file).value_or("")), "import site")) continue;
      add_user_site();
      add_sites_of(interpreter_.prefix);
    }
  }

  const Host& host_;
  const Interpreter& interpreter_;
  Version version_;
  ImportPath path_;
};

}  // namespace

ImportPath import_path_of(const Host& host, const Interpreter& interpreter) {
  return ImportPathBuilder(host, interpreter).build();
}

}  // namespace gpudoctor
