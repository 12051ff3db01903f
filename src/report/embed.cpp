#include "report/embed.hpp"

#include <zlib.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "model/json.hpp"
#include "report/redaction/shapes.hpp"

namespace gpudoctor {
namespace {

constexpr std::string_view base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

struct Packed {
  int schema_version = current_schema_version;
  std::int64_t bytes = 0;
  std::string packed;  // zlib's format, in Base64
  GPUDOCTOR_FIELDS(schema_version, bytes, packed)
};

std::string to_base64(const std::vector<Bytef>& bytes) {
  std::string text;
  unsigned bits = 0;
  unsigned count = 0;
  for (const Bytef byte : bytes) {
    bits = (bits & 0xFFFF) << 8 | byte;
    for (count += 8; count >= 6; count -= 6) text += base64_digits[bits >> (count - 6) & 63];
  }
  if (count > 0) text += base64_digits[bits << (6 - count) & 63];
  return text + std::string((4 - text.size() % 4) % 4, '=');
}

std::vector<Bytef> from_base64(std::string_view text) {
  std::vector<Bytef> bytes;
  unsigned bits = 0;
  unsigned count = 0;
  for (const char digit : text) {
    const std::size_t value = base64_digits.find(digit);
    if (value == std::string_view::npos) continue;
    bits = (bits & 0xFFFF) << 6 | static_cast<unsigned>(value);
    count += 6;
    if (count < 8) continue;
    count -= 8;
    bytes.push_back(static_cast<Bytef>(bits >> count));
  }
  return bytes;
}

std::string pack(const std::string& json) {
  uLongf size = compressBound(json.size());
  std::vector<Bytef> bytes(size);
  compress2(bytes.data(), &size, reinterpret_cast<const Bytef*>(json.data()), json.size(), Z_BEST_COMPRESSION);
  bytes.resize(size);
  return to_json(Packed{.bytes = static_cast<std::int64_t>(json.size()), .packed = to_base64(bytes)});
}

std::string escaped_or_packed(const Report& report, std::size_t room) {
  const std::string json = write_json(report_type(), &report, Layout::one_line);
  // These occur only inside strings, where an escape means the same.
  std::string escaped = json;
  for (const char sign : {'<', '>', '&', '`'}) escaped = replace_all(escaped, {&sign, 1}, "\\u" + hex(sign, 4));
  return escaped.size() > room ? pack(json) : escaped;
}

// Leaves out a quarter of the packages that no rule looks at. Returns whether there were any.
bool omit_packages(Report& report) {
  Python& python = report.facts.python;
  if (!python.distributions) return false;
  std::set<std::string> needed;
  for (const NotChecked& program : report.not_checked) needed.insert(program.name);
  for (const Distribution& package : *python.distributions) {
    for (const Dependency& dependency : package.dependencies.value_or({})) needed.insert(dependency.name);
  }
  const auto matters = [&](const Distribution& one) {
    return one.dependencies.absence != Absence::not_collected || one.dependencies || needed.contains(one.name) ||
           is_own_word(one.name);
  };
  const std::size_t spare = python.distributions->end() -
                            std::stable_partition(python.distributions->begin(), python.distributions->end(), matters);
  const std::size_t count = std::min(spare, spare / 4 + 50);
  python.distributions->resize(python.distributions->size() - count);
  python.omitted_distributions += static_cast<int>(count);
  return count > 0;
}

}  // namespace

std::string embeddable(Report& report, std::size_t room) {
  std::vector<Attachment> attachments = std::exchange(report.attachments, {});
  std::string data = escaped_or_packed(report, room);
  while (data.size() > room && omit_packages(report)) data = escaped_or_packed(report, room);
  report.attachments = std::move(attachments);
  return data;
}

std::string unpack(std::string_view object, std::size_t limit) {
  const auto parcel = from_json<Packed>(object);
  if (parcel.bytes < 0 || static_cast<std::uint64_t>(parcel.bytes) > limit) {
    throw InputError(cat("the report is larger than ", format_bytes(static_cast<std::int64_t>(limit))));
  }
  const std::vector<Bytef> bytes = from_base64(parcel.packed);
  std::string json(static_cast<std::size_t>(parcel.bytes), '\0');
  uLongf size = json.size();
  if (uncompress(reinterpret_cast<Bytef*>(json.data()), &size, bytes.data(), bytes.size()) != Z_OK) {
    throw InputError("the report's packed data is damaged or truncated");
  }
  json.resize(size);
  return json;
}

}  // namespace gpudoctor
