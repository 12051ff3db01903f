#include "actions/system.hpp"

namespace gpudoctor {

Distro distro_of(const System& facts) {
  if (is_windows(facts)) return Distro::windows;
  static const std::map<std::string, Distro> known{
      {"ubuntu", Distro::ubuntu}, {"debian", Distro::debian}, {"fedora", Distro::fedora}, {"rhel", Distro::rhel},
      {"centos", Distro::rhel},   {"amzn", Distro::rhel},     {"ol", Distro::rhel},       {"arch", Distro::arch},
      {"suse", Distro::suse},     {"opensuse", Distro::suse}, {"sles", Distro::suse}};
  for (const std::string& id : facts.system.os.ids.value_or({})) {
    if (const auto found = known.find(id); found != known.end()) return found->second;
  }
  return Distro::other;
}

std::string install_packages(const System& facts, const std::map<Distro, std::string>& packages) {
  static const std::map<Distro, std::string> installers{
      {Distro::ubuntu, "sudo apt install "}, {Distro::debian, "sudo apt install "},
      {Distro::fedora, "sudo dnf install "}, {Distro::rhel, "sudo dnf install "},
      {Distro::arch, "sudo pacman -S "},     {Distro::suse, "sudo zypper install "},
      {Distro::windows, "winget install "}};
  const Distro distro = distro_of(facts);
  auto names = packages.find(distro);
  if (names == packages.end() && distro == Distro::ubuntu) names = packages.find(Distro::debian);
  if (names == packages.end() && distro == Distro::rhel) names = packages.find(Distro::fedora);
  if (names == packages.end() || names->second.empty() || distro == Distro::other) return {};
  return installers.at(distro) + names->second;
}

std::string reinstall_owner(const System& facts, const std::string& path) {
  switch (distro_of(facts)) {
    case Distro::ubuntu:
    case Distro::debian:
      return cat("sudo apt install --reinstall $(dpkg -S ", shell_quote(path), " | cut -d: -f1)");
    case Distro::fedora:
    case Distro::rhel:
      return cat("sudo dnf reinstall $(rpm -qf ", shell_quote(path), ')');
    case Distro::arch:
      return cat("sudo pacman -S $(pacman -Qqo ", shell_quote(path), ')');
    default:
      return {};
  }
}

std::string rebuild_initramfs(const System& facts) {
  switch (distro_of(facts)) {
    case Distro::ubuntu:
    case Distro::debian:
      return "sudo update-initramfs -u";
    case Distro::fedora:
    case Distro::rhel:
    case Distro::suse:
      return "sudo dracut --force";
    case Distro::arch:
      return "sudo mkinitcpio -P";
    default:
      return {};
  }
}

std::string on_linux_host(const System& facts, std::string command) {
  return facts.system.container || facts.system.wsl || is_windows(facts) ? std::string() : std::move(command);
}

std::string unset_command(const System& facts, const std::string& name) {
  return (is_windows(facts) ? "Remove-Item Env:" : "unset ") + name;
}

Remedy reboot(const System& facts, Message why) {
  if (is_windows(facts)) return {std::move(why), "Restart-Computer"};
  if (facts.system.wsl) return {say("remedy.restart-wsl"), "wsl.exe --shutdown"};
  if (facts.system.container) return {say("remedy.reboot-host")};
  return {std::move(why), "sudo reboot"};
}

}  // namespace gpudoctor
