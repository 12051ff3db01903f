#include "model/reflect.hpp"

#include "model/report.hpp"

namespace gpudoctor {

std::string_view nth_name(std::string_view comma_separated, int index) {
  for (; index > 0; --index) {
    const auto comma = comma_separated.find(',');
    if (comma == std::string_view::npos) return {};
    comma_separated.remove_prefix(comma + 1);
  }
  return trim(comma_separated.substr(0, comma_separated.find(',')));
}

std::optional<int> index_of_name(std::string_view comma_separated, std::string_view name) {
  for (int index = 0; !nth_name(comma_separated, index).empty(); ++index) {
    if (nth_name(comma_separated, index) == name) return index;
  }
  return std::nullopt;
}

void reflection::add_field(Type& record, std::string_view names, const Type& type, const void* base,
                           const void* member) {
  const auto offset = static_cast<const char*>(member) - static_cast<const char*>(base);
  record.fields.push_back(
      {nth_name(names, static_cast<int>(record.fields.size())), &type, static_cast<std::size_t>(offset)});
}

const Type& report_type() { return type_of<Report>(); }

}  // namespace gpudoctor
