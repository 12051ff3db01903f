// ComfyUI and the Stable Diffusion web UIs have no binaries: torch does their work, unless an option forbids it.
#include "probes/programs/native/native.hpp"
#include "probes/programs/python/metadata.hpp"

namespace gpudoctor {

void read_web_ui(const Host& host, InstalledProgram& program) {
  static const Pattern on_cpu(R"((?mi)^\s*(?:export|set)\s+"?COMMANDLINE_ARGS=.*(--use-cpu[ =]all|--always-cpu))");
  program.uses = {"torch"};
  for (const std::string& file : host.glob_each({"comfyui_version.py", "*/comfyui_version.py"}, program.path))
    program.version = assigned_text(host.read(file).value_or(""), "__version__").value_or("");
  // Both files are there, and one of them is for this system.
  const bool windows = !host.glob_each({"venv/Scripts", "system/python"}, program.path).empty();
  for (const char* folder : {"/", "/webui/"}) {
    const auto settings = host.read(cat(program.path, folder, windows ? "webui-user.bat" : "webui-user.sh"));
    if (auto option = on_cpu.capture(without_byte_order_mark(settings.value_or(""))))
      program.cpu_option = {std::move(*option), settings.source};
  }
}

}  // namespace gpudoctor
