#include "rules/driver/remedies.hpp"

#include <algorithm>

#include "knowledge/nvidia.hpp"
#include "rules/driver/packages.hpp"

namespace gpudoctor {
namespace {

int preferred(const BranchRange& range) { return range.newest.value_or(std::max(range.oldest, broadest_branch)); }

Remedy from_nvidias_site(const BranchRange& range) {
  if (range.newest) return {say("remedy.download-legacy").with("branch", *range.newest)};
  if (range.oldest > 0) return {say("remedy.download-at-least").with("branch", range.oldest)};
  return {say("remedy.download")};
}

Remedy for_ubuntu(const BranchRange& range, bool any_will_do) {
  if (any_will_do) return {say("remedy.install"), as_root(run({"ubuntu-drivers", "install"}, FixKind::install))};
  return {say("remedy.install-branch").with("branch", preferred(range)),
          install_packages(cat("nvidia-driver-", preferred(range), range.needs_open ? "-open" : ""))};
}

Remedy for_debian(const System& facts, const BranchRange& range) {
  const auto with_headers = [&](const std::string& names) {
    return install_packages(cat(kernel_headers_package(facts), ' ', names));
  };
  const int release = release_of(facts);
  const int packaged = release == 11 ? 470 : release == 12 ? 535 : 550;
  if (range.newest == 470 && release == 12) return {say("remedy.debian"), with_headers("nvidia-tesla-470-driver")};
  if (range.newest && *range.newest < packaged) return from_nvidias_site(range);
  if (range.oldest <= packaged) return {say("remedy.debian"), with_headers("nvidia-driver libcuda1 nvidia-smi")};
  // NVIDIA's repository for Debian 13 starts at 590 (github.com/NVIDIA/cuda-repo-management/issues/38).
  if (range.newest && release != 11 && release != 12) return from_nvidias_site(range);
  return {say("remedy.nvidia-repository"),
          with_headers(range.newest ? cat("cuda-drivers-", *range.newest) : "nvidia-open")};
}

Remedy for_fedora(const System& facts, const BranchRange& range) {
  const std::string suffix = legacy_suffix(facts, range.newest);
  return {say("remedy.rpm-fusion"),
          install_packages(cat("akmod-nvidia", suffix, " xorg-x11-drv-nvidia", suffix, "-cuda"))};
}

// As in NVIDIA's driver installation guide. Amazon Linux 2023 has module streams, like RHEL 8 and 9.
Remedy for_rhel(const System& facts, const BranchRange& range) {
  const int release = release_of(facts);
  const bool has_streams = release == 8 || release == 9 || release == 2023;
  if (!has_streams && (range.newest || release < 8)) return from_nvidias_site(range);
  const Message text = say(release == 2023 ? "remedy.nvidia-repository" : "remedy.nvidia-repository-and-epel");
  const Action headers = install_kernel_headers(facts);
  if (!has_streams) return {text, headers + install_packages("nvidia-open")};
  const std::string stream = cat("nvidia-driver:", range.newest ? cat(*range.newest) : "open", "-dkms");
  if (!driver_version(facts.nvidia)) return {text, headers + as_root(run({"dnf", "module", "install", stream}))};
  // dnf refuses to install one stream while another is enabled.
  return {text, headers + as_root(run({"dnf", "module", "reset", "nvidia-driver"}) +
                                  run({"dnf", "module", "install", "--allowerasing", stream}))};
}

Remedy for_arch(const System& facts, const BranchRange& range) {
  const std::string headers = kernel_headers_package(facts);
  if (range.newest)
    return {say("remedy.aur").with("package", cat("nvidia-", *range.newest, "xx-dkms")).with("headers", headers)};
  return {say("remedy.install"),
          as_root(in_shell(FixKind::install, cat("pacman -Syu ", headers, " nvidia-open-dkms nvidia-utils")))};
}

// G07 serves Turing and later cards, and G06 is the 580 branch (the notes of SUSE's maintainer, sndirsch.github.io).
Remedy for_suse(const BranchRange& range) {
  if (range.newest && *range.newest < broadest_branch) return from_nvidias_site(range);
  return {say("remedy.suse"),
          install_packages(range.newest ? "nvidia-driver-G06-kmp-meta" : "nvidia-open-driver-G07-signed-kmp-meta")};
}

Remedy for_distribution(const System& facts, const BranchRange& range, bool any_will_do) {
  switch (distro_of(facts)) {
    case Distro::ubuntu:
      return for_ubuntu(range, any_will_do);
    case Distro::debian:
      return for_debian(facts, range);
    case Distro::fedora:
      return for_fedora(facts, range);
    case Distro::rhel:
      return for_rhel(facts, range);
    case Distro::arch:
      return for_arch(facts, range);
    case Distro::suse:
      return for_suse(range);
    default:
      return from_nvidias_site(any_will_do ? BranchRange{} : range);
  }
}

}  // namespace

Remedy install_nvidia_driver(const System& facts, std::optional<int> minimum_branch) {
  Strings cards;
  for (const Device* card : gpus(facts, Vendor::nvidia)) cards.push_back(card->architecture.value_or(""));
  BranchRange range = branches_for(cards);
  if (range.newest && (range.oldest > *range.newest || range.needs_open))
    return {say("remedy.cards-disagree").with("branch", *range.newest)};
  range.oldest = std::max(range.oldest, minimum_branch.value_or(0));
  if (range.newest && range.oldest > *range.newest) return {say("remedy.card-too-old").with("branch", *range.newest)};
  if (is_tegra(facts)) return {say("remedy.jetpack")};
  const bool any_will_do = !minimum_branch && !range.newest && !range.needs_open;
  if (facts.system.wsl || facts.system.container) {
    const bool wsl = facts.system.wsl.value.has_value();
    if (any_will_do) return {say(wsl ? "remedy.on-windows" : "remedy.on-host")};
    return {say(wsl ? "remedy.branch-on-windows" : "remedy.branch-on-host").with("branch", preferred(range))};
  }
  Remedy remedy = for_distribution(facts, range, any_will_do);
  remedy.action.needs_reboot = true;
  return remedy;
}

}  // namespace gpudoctor
