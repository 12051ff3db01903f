#include "probes/programs/programs.hpp"
#include "knowledge/packages.hpp"

namespace gpudoctor {

std::vector<NativeProgram> probe_programs(const Host& host) {
  const Host searched = host.is_live() ? host : host.with_environment({{"PATH", "/usr/local/bin:/usr/bin"}});
  std::vector<NativeProgram> programs;
  for (const std::string& name : gpu_commands()) {
    if (const auto path = searched.which(name)) programs.push_back({name, *path});
  }
  return programs;
}

}  // namespace gpudoctor
