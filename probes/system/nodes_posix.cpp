#include "probes/system/nodes.hpp"

#include "os/machine.hpp"

namespace gpudoctor {
namespace {

std::string group_name(const std::string& group_file, unsigned id) {
  for (const std::string& line : lines(group_file)) {
    const Strings fields = split(line, ':');
    if (fields.size() > 2 && fields[2] == cat(id)) return fields[0];
  }
  return cat(id);
}

}  // namespace

Fact<std::vector<DeviceNode>> probe_device_nodes(const Host& host) {
  const auto names = host.list("/dev");
  // An image's /dev is filled only when it boots.
  if (!names || (!host.is_live() && names->empty())) return absent(Absence::not_collected, "/dev");
  const std::string groups = host.read("/etc/group").value_or("");
  std::vector<DeviceNode> nodes;
  for (const std::string& path :
       host.glob_each({"/dev/nvidia*", "/dev/kfd", "/dev/dri/renderD*", "/dev/dxg", "/dev/nvhost-gpu",
                       "/dev/nvhost-ctrl-gpu", "/dev/nvgpu/*/ctrl", "/dev/nvmap"})) {
    const FileInfo file = host.info(path).value_or({});
    if (file.kind == FileKind::directory) continue;
    NodeAccess access = host.is_live() ? machine::node_access(path) : NodeAccess::allowed;
    if (access == NodeAccess::denied && (file.mode & 0666) == 0666) access = NodeAccess::blocked;
    nodes.push_back({path, access, group_name(groups, file.group),
                     cat('0', file.mode >> 6 & 7, file.mode >> 3 & 7, file.mode & 7)});
  }
  return {std::move(nodes), "/dev"};
}

}  // namespace gpudoctor
