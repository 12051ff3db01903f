#include "knowledge/xid.hpp"

#include "base/table.hpp"

namespace gpudoctor {

XidMeaning xid_meaning(const KernelEvent& event) {
  static const std::vector<Row> rows = read_table("src/knowledge/xid.csv");
  if (event.kind != KernelEventKind::xid) return {};
  bool has_two_forms = false;
  for (const Row& row : rows) {
    if (parse_int(row["xid"]) != event.xid) continue;
    has_two_forms = has_two_forms || !row["fatal"].empty();
    if (!row["fatal"].empty() && event.fatal != (row["fatal"] == "yes")) continue;
    XidMeaning meaning{row["name"], row["class"], std::nullopt, row["lasts"] == "yes", has_two_forms && !event.fatal};
    if (!row["severity"].empty()) meaning.severity = row["severity"] == "error" ? Severity::error : Severity::warning;
    return meaning;
  }
  return {};
}

}  // namespace gpudoctor
