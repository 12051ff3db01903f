#include "report/redaction/scrubber.hpp"

#include "model/reflect.hpp"

namespace gpudoctor {
namespace {

bool holds_versions(std::string_view field) {
  return field.ends_with("version") || field == "specifier" || field == "settings";
}

void gather_texts(const Type& type, void* value, bool is_version, std::vector<Text>& texts) {
  if (type.kind == Type::Kind::text) texts.push_back({static_cast<std::string*>(value), type.privacy, is_version});
  if (type.kind == Type::Kind::fact) {
    texts.push_back({&type.origin(value).source});
    texts.push_back({&type.origin(value).detail});
  }
  for (const Field& field : type.fields) gather_texts(*field.type, field.in(value), holds_versions(field.name), texts);
  if (!type.elements) return;
  for (const Type::Element& item : type.elements(value)) gather_texts(*type.element, item.value, is_version, texts);
}

}  // namespace

std::vector<Text> texts_in(Report& report) {
  std::vector<Text> texts;
  gather_texts(report_type(), &report, false, texts);
  std::erase_if(texts, [](const Text& text) { return text.value->empty(); });
  return texts;
}

}  // namespace gpudoctor
