// FFmpeg opens NVENC at run time, and states the driver that its version of that API needs (libavcodec/nvenc.c).
#include "probes/programs/native/native.hpp"

namespace gpudoctor {

void read_ffmpeg(const Host& host, InstalledProgram& program) {
  static const Pattern texts(
      R"((libnvidia-encode\.so\.1|nvEncodeAPI(?:64)?\.dll|FFmpeg version [\w.+~-]+|\x00[3-9]\d\d\.\d\d?(?:\.\d\d)?)\x00)");
  StartedProgram started(host, program.path);
  if (!started.executable) return read_any_program(host, program);
  auto codecs = started.executable;
  for (const auto& module : started.loaded.loader.modules()) {
    if (contains(base_name(module->path), "avcodec")) codecs = module;
  }
  Framework& build = started.loaded.framework;
  build.source = codecs->real_path;
  Strings drivers;
  bool has_nvenc = false;
  for (const std::string& text : constants_of(host, *codecs, texts)) {
    if (text.starts_with("FFmpeg")) {
      program.version = words(text).back();
    } else if (is_encoder_library(text)) {
      has_nvenc = true;
      started.loaded.open(text, codecs, NeededFor::gpu);
    } else {
      drivers.push_back(text.substr(1));
    }
  }
  if (has_nvenc && drivers.size() == 1) build.least_driver = drivers.front();
  set_builds(program, {finish_build(started.loaded, has_nvenc ? Backend::cuda : Backend::cpu, started.index)});
}

}  // namespace gpudoctor
