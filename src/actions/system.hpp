// Actions on the operating system, in each distribution's own way. One that is not known here has no steps.
#pragma once

#include "actions/action.hpp"
#include "resolve/system.hpp"

namespace gpudoctor {

enum class Distro { other, ubuntu, debian, fedora, rhel, arch, suse };
Distro distro_of(const System& facts);
// "apt install", or its like.
std::string_view system_installer(const System& facts);

Action install_packages(std::string names);
// Debian's names also serve Ubuntu, and Fedora's RHEL, unless those have their own.
Action install_packages(const System& facts, const std::map<Distro, std::string>& names);
// Installs again whichever package owns the file.
Action reinstall_owner(const System& facts, const std::string& path);
// The boot image holds a copy of the modprobe rules.
Action rebuild_initramfs(const System& facts);
Action load_module(std::string name);
// Changes a setting of one card, or of the first.
Action configure_card(const std::optional<std::string>& pci_address, Strings smi_options);
// The action, or a manual one where it would have to run on the host or is not for this system.
Action on_linux_host(const System& facts, Action action);
Remedy reboot(const System& facts, Message why);

}  // namespace gpudoctor
