// Theano, and pygpu with libgpuarray, through which it reaches a GPU.
#include "probes/programs/python/frameworks/frameworks.hpp"
#include "probes/programs/python/metadata.hpp"

namespace gpudoctor {
namespace {

// THEANO_FLAGS wins over the files of THEANORC, and a later file over an earlier one.
void read_theano_flag(Inspection& theano, const std::string& name, const std::string& fallback) {
  const Host& host = theano.site.host;
  Fact<std::string> setting;
  const std::string home = host.variable("HOME").value_or(host.variable("USERPROFILE").value_or(""));
  Strings files = host.search_path("THEANORC");
  if (files.empty()) files = {"~/.theanorc", "~/.theanorc.txt"};
  for (const std::string& file : files) {
    const auto text = host.read(file.starts_with('~') ? home + file.substr(1) : file);
    if (const auto found = ini_value(text.value_or(""), "global", name)) setting = {*found, text.source};
  }
  for (const std::string& flag : split(host.variable("THEANO_FLAGS").value_or(""), ',')) {
    if (const auto found = value_of(flag, name, '=')) setting = {*found, "THEANO_FLAGS"};
  }
  theano.framework.settings[name] = setting.value_or(fallback);
  if (setting) theano.framework.settings[name + "_source"] = setting.source;
}

// Each release compares libgpuarray's API with a number in its own source, in one of these ways.
std::optional<std::int64_t> expected_gpuarray_api(std::string_view source) {
  for (const std::string_view lead :
       {"gpuarray_version_major_supported = ", "api_version()[0] != ", "expected = ", "v[0] != "}) {
    const std::size_t at = source.find(lead);
    if (at != std::string_view::npos) return parse_int(source.substr(at + lead.size()));
  }
  return {};
}

}  // namespace

void read_theano(Inspection& theano) {
  Framework& framework = theano.framework;
  framework.compiles_kernels = true;
  read_theano_flag(theano, "device", "cpu");
  read_theano_flag(theano, "floatX", "float64");
  const std::string& device = framework.settings["device"];
  framework.backend = device.starts_with("opencl") ? Backend::opencl : device == "cpu" ? Backend::cpu : Backend::cuda;
  framework.gpu_optional = device == "cpu";  // a flag, and not the build, keeps it there
  const auto api =
      expected_gpuarray_api(theano.text("gpuarray/__init__.py") + theano.text("sandbox/gpuarray/__init__.py"));
  if (api) framework.settings["gpuarray_api"] = cat(*api);
}

void read_pygpu(Inspection& pygpu) {
  Framework& framework = pygpu.framework;
  framework.extends = "theano";
  const auto module = pygpu.load(pygpu.on_windows() ? "gpuarray.*pyd" : "gpuarray.*so");
  Strings prefixes{pygpu.site.interpreter.prefix, pygpu.site.interpreter.prefix + "/Library", "/usr/local", "/usr"};
  for (const Load& load : module ? pygpu.loader.dependencies_of(*module) : std::vector<Load>{}) {
    if (load.module && load.name.starts_with("libgpuarray")) prefixes = {dir_name(dir_name(load.module->real_path))};
  }
  for (const std::string& prefix : prefixes) {
    const std::string header = prefix + "/include/gpuarray/config.h";
    const auto api = defined_text(pygpu.site.host.read(header).value_or(""), "GPUARRAY_API_VERSION");
    if (!api) continue;
    framework.settings = {{"gpuarray_api", *api}, {"gpuarray_api_source", header}};
    return;
  }
}

}  // namespace gpudoctor
