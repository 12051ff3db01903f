#include "probes/fleet/splitter.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/pattern.hpp"
#include "probes/logs/scan/failures.hpp"

namespace gpudoctor {
namespace {

constexpr std::size_t longest_host_name = 253;
constexpr std::size_t longest_complaint = 200;
// Unfinished reports may together take this many times the largest one.
constexpr std::size_t open_reports_share = 4;

struct HostLine {
  std::string_view host;
  std::string_view body;
  bool announces = false;  // the lines that follow are this host's too
};

// kubectl's --timestamps.
std::string_view without_time_stamp(std::string_view body) {
  static const Pattern stamp(R"(^\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+) )");
  const bool has_stamp = body.size() > 20 && body[10] == 'T' && stamp.found_in(body);
  return has_stamp ? body.substr(body.find(' ') + 1) : body;
}

HostLine split_host(std::string_view line) {
  line = without_time_stamp(line);
  // kubectl's --prefix: [pod/NAME/CONTAINER].
  if (const std::size_t end = line.starts_with("[pod/") ? line.find("] ") : 0; end != 0 && end != line.npos) {
    return {line.substr(5, std::min(line.find('/', 5), end) - 5), without_time_stamp(line.substr(end + 2))};
  }
  const auto in_name = [](char c) { return is_letter_or_digit(c) || contains("._-@", {&c, 1}); };
  const auto length = static_cast<std::size_t>(std::ranges::find_if_not(line, in_name) - line.begin());
  if (length == 0 || length > longest_host_name) return {{}, line};
  const std::string_view host = line.substr(0, length);
  const std::string_view rest = line.substr(length);
  // The tools' own remarks: "pdsh@head: gpu03: ssh exited with exit code 255".
  if (rest.starts_with(": ") && (host.starts_with("pdsh@") || host == "clush")) {
    const std::string_view remark = rest.substr(2);
    return remark.starts_with("pdsh@") || remark.starts_with("clush") ? HostLine{{}, line} : split_host(remark);
  }
  // ssh's own, in a loop over machines.
  static const Pattern unreachable(R"(^: (?:connect to host|Could not resolve hostname) ([\w.-]+))");
  const auto named = host == "ssh" ? unreachable.capture_all(rest) : std::vector<std::string_view>{};
  if (!named.empty()) return {named.front(), line};
  if (rest.starts_with(": ")) return {host, rest.substr(2)};
  if (!rest.starts_with(" | ")) return {{}, line};
  constexpr std::string_view one_line_output = "| (stdout) ";
  const std::size_t output = rest.substr(0, 64).find(one_line_output);
  return output == rest.npos ? HostLine{host, rest.substr(3), true}
                             : HostLine{host, rest.substr(output + one_line_output.size())};
}

}  // namespace

Splitter::Splitter(std::string file, std::size_t largest_report, Receiver receive)
    : file_(std::move(file)), largest_report_(largest_report), receive_(std::move(receive)) {}

bool Splitter::names_a_host(std::string_view line) {
  const HostLine parts = split_host(line);
  return parts.announces || (!parts.host.empty() && parts.body.starts_with('{'));
}

void Splitter::take_line(std::string_view line) {
  ++line_;
  const HostLine parts = split_host(without_byte_order_mark(line));
  if (parts.announces) announced_ = parts.host;
  const std::string host(parts.host.empty() ? announced_ : parts.host);
  const std::string_view bare = trim(parts.body);
  if (bare.empty()) return;

  const bool in_report = open_.contains(host);
  if (parts.body.starts_with('{') || (!in_report && bare.starts_with('{'))) {
    if (in_report) deliver(host);
    open_[host] = {host.empty() ? cat(file_, ':', line_) : host, std::string(bare)};
    held_bytes_ += bare.size();
    heard_[host].clear();
    if (bare != "{") deliver(host);
  } else if (in_report) {
    // What a node prints on stderr lands among the report's lines, and is never indented.
    const bool closes = parts.body.starts_with('}');
    if (!closes && !parts.body.starts_with(' ') && !parts.body.starts_with('\t')) return;
    open_[host].text += closes ? "}" : bare;
    held_bytes_ += bare.size();
    if (closes || open_[host].text.size() > largest_report_) deliver(host);
  } else if (!host.empty()) {
    heard_.emplace(host, bare.substr(0, longest_complaint));
  } else if (contains(bare, "\"") || file_.ends_with(".jsonl") || file_.ends_with(".ndjson")) {
    receive_({cat(file_, ':', line_), std::string(bare)});
  } else if (bare.size() > 1 && find_failure(bare)) {
    receive_({cat(file_, ':', line_), "", "it is no report: " + std::string(bare.substr(0, longest_complaint))});
  }
  if (held_bytes_ > largest_report_ * open_reports_share) throw InputError("it holds too many unfinished reports");
}

void Splitter::finish() {
  while (!open_.empty()) deliver(std::string(open_.begin()->first));
  for (const auto& [host, complaint] : heard_) {
    if (!complaint.empty()) receive_({host, "", "it sent no report: " + complaint});
  }
}

void Splitter::deliver(const std::string& host) {
  Delivery delivery = std::move(open_.extract(host).mapped());
  held_bytes_ -= delivery.text.size();
  receive_(std::move(delivery));
}

}  // namespace gpudoctor
