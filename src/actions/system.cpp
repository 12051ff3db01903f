#include "actions/system.hpp"

#include "resolve/platform.hpp"

namespace gpudoctor {

Distro distro_of(const System& facts) {
  if (is_windows(facts)) return Distro::other;
  static const std::map<std::string, Distro> known{
      {"ubuntu", Distro::ubuntu}, {"debian", Distro::debian}, {"fedora", Distro::fedora}, {"rhel", Distro::rhel},
      {"centos", Distro::rhel},   {"amzn", Distro::rhel},     {"ol", Distro::rhel},       {"arch", Distro::arch},
      {"suse", Distro::suse},     {"opensuse", Distro::suse}, {"sles", Distro::suse}};
  for (const std::string& id : facts.system.os.ids.value_or({})) {
    if (const auto found = known.find(id); found != known.end()) return found->second;
  }
  return Distro::other;
}

std::string_view system_installer(const System& facts) {
  static const std::map<Distro, std::string_view> installers{
      {Distro::ubuntu, "apt install"}, {Distro::debian, "apt install"}, {Distro::fedora, "dnf install"},
      {Distro::rhel, "dnf install"},   {Distro::arch, "pacman -S"},     {Distro::suse, "zypper install"}};
  return installers.at(distro_of(facts));
}

Action install_packages(std::string names) { return as_root({FixKind::install, {{SystemPackages{std::move(names)}}}}); }

Action install_packages(const System& facts, const std::map<Distro, std::string>& names) {
  const Distro distro = distro_of(facts);
  auto own = names.find(distro);
  if (own == names.end() && distro == Distro::ubuntu) own = names.find(Distro::debian);
  if (own == names.end() && distro == Distro::rhel) own = names.find(Distro::fedora);
  return own == names.end() || own->second.empty() || distro == Distro::other ? Action()
                                                                              : install_packages(own->second);
}

Action reinstall_owner(const System& facts, const std::string& path) {
  const Distro distro = distro_of(facts);
  if (distro == Distro::fedora || distro == Distro::rhel)
    return as_root(in_shell(FixKind::install, cat("dnf reinstall $(rpm -qf ", shell_quote(path), ')')));
  return install_packages(facts, {{Distro::debian, cat("--reinstall $(dpkg -S ", shell_quote(path), " | cut -d: -f1)")},
                                  {Distro::arch, cat("$(pacman -Qqo ", shell_quote(path), ')')}});
}

Action rebuild_initramfs(const System& facts) {
  const Distro distro = distro_of(facts);
  if (distro == Distro::other) return {};
  if (distro == Distro::ubuntu || distro == Distro::debian) return as_root(run({"update-initramfs", "-u"}));
  return as_root(distro == Distro::arch ? run({"mkinitcpio", "-P"}) : run({"dracut", "--force"}));
}

Action load_module(std::string name) { return as_root(run({"modprobe", std::move(name)})); }

Action configure_card(const std::optional<std::string>& pci_address, Strings smi_options) {
  smi_options.insert(smi_options.begin(), {"nvidia-smi", "-i", pci_address.value_or("0")});
  return as_root(run(smi_options));
}

Action on_linux_host(const System& facts, Action action) {
  if (facts.system.container || facts.system.wsl || is_windows(facts)) action.steps.clear();
  return action;
}

Remedy reboot(const System& facts, Message why) {
  if (is_windows(facts)) return {std::move(why), then_reboot(run({"Restart-Computer"}))};
  if (facts.system.wsl) return {say("remedy.restart-wsl"), then_reboot(run({"wsl.exe", "--shutdown"}))};
  if (facts.system.container) return {say("remedy.reboot-host")};
  return {std::move(why), then_reboot(as_root(run({"reboot"})))};
}

}  // namespace gpudoctor
