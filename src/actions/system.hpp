// What changes the operating system, in each distribution's own way.
#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

Remedy reboot(const System& facts, Message why);
// The command, or nothing where it would have to run on the host or is not for this system.
std::string on_linux_host(const System& facts, std::string command);
// Takes a variable out of this shell's environment.
std::string unset_command(const System& facts, const std::string& name);

enum class Distro { other, ubuntu, debian, fedora, rhel, arch, suse, windows };
Distro distro_of(const System& facts);
// The command that installs the packages named for this distribution; empty where none are. Debian's names also serve
// Ubuntu, and Fedora's RHEL, unless those have their own.
std::string install_packages(const System& facts, const std::map<Distro, std::string>& packages);
// The command that installs again whichever package owns the file; empty where it is not known.
std::string reinstall_owner(const System& facts, const std::string& path);
// The command that rebuilds the boot image, which holds a copy of the modprobe rules; empty where it is not known.
std::string rebuild_initramfs(const System& facts);

}  // namespace gpudoctor
