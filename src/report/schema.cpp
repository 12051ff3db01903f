#include "report/schema.hpp"

#include "base/resources.hpp"
#include "model/reflect.hpp"
#include "model/report.hpp"

namespace gpudoctor {
namespace {

// The keys of schema 1 that scripts rely on. Every other key may be missing from a report that an older release wrote.
bool is_promised(std::string_view key) {
  static const Strings keys = words(
      "schema_version command status primary findings undecided requirements facts id severity confidence subject "
      "title explanation evidence fixes caused_by text source reason expression met actual path before after "
      "package version variant");
  return has(keys, key);
}

std::string quoted_list(const Strings& names) {
  return names.empty() ? "[]" : cat("[\"", join(names, "\", \""), "\"]");
}

std::string enum_of(std::string_view choices) {
  return cat("{\"enum\": ", quoted_list(words(replace_all(choices, ",", " "))), '}');
}

std::string schema_of(const Type& type, const std::string& indent, bool in_facts);

std::string members_of(const Type& record, const std::string& indent, bool in_facts) {
  Strings required;
  Strings properties;
  const std::string deeper = indent + "  ";
  for (const Field& field : record.fields) {
    if (!in_facts && is_promised(field.name)) required.emplace_back(field.name);
    const std::string schema = field.name == "schema_version"
                                   ? cat("{\"const\": ", current_schema_version, '}')
                                   : schema_of(*field.type, deeper, in_facts || field.name == "facts");
    properties.push_back(cat(deeper, '"', field.name, "\": ", schema));
  }
  return cat(R"("type": "object", )", required.empty() ? "" : cat("\"required\": ", quoted_list(required), ", "),
             "\"properties\": {\n", join(properties, ",\n"), '\n', indent, '}');
}

std::string schema_of(const Type& type, const std::string& indent, bool in_facts) {
  const std::string element = type.element ? schema_of(*type.element, indent, in_facts) : "";
  switch (type.kind) {
    case Type::Kind::boolean:
      return R"({"type": "boolean"})";
    case Type::Kind::int32:
    case Type::Kind::int64:
      return R"({"type": "integer"})";
    case Type::Kind::real:
      return R"({"type": ["number", "null"]})";
    case Type::Kind::text:
      if (type.privacy == Privacy::none) return R"({"type": "string"})";
      return cat(R"({"type": "string", "description": "Private: )", name_of(type.privacy), "\"}");
    case Type::Kind::choice:
      return enum_of(type.choices);
    case Type::Kind::optional:
      return type.element->kind == Type::Kind::real ? element : cat(R"({"anyOf": [{"type": "null"}, )", element, "]}");
    case Type::Kind::fact:
      return cat(R"({"$ref": "#/$defs/fact", "properties": {"value": )", element, "}}");
    case Type::Kind::list:
      return cat(R"({"type": "array", "items": )", element, '}');
    case Type::Kind::map:
      return cat(R"({"type": "object", "additionalProperties": )", element, '}');
    case Type::Kind::record:
      break;
  }
  return cat('{', members_of(type, indent, in_facts), '}');
}

}  // namespace

std::string report_schema() {
  std::string schema = replace_all(resource("src/report/schema.txt"), "@VERSION@", cat(current_schema_version));
  schema = replace_all(schema, "@ABSENCES@", enum_of(enum_names(Absence{})));
  return replace_all(schema, "@MEMBERS@", members_of(report_type(), "  ", false));
}

}  // namespace gpudoctor
