#include "model/json.hpp"

#include <cstring>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace gpudoctor {
namespace {

using Json = nlohmann::ordered_json;
// Reading needs no order, and the ordered kind copies whole subtrees whenever an object grows.
using ParsedJson = nlohmann::json;
using Kind = Type::Kind;

// Far above the model's own depth. The library's copies and destructors would otherwise follow any nesting.
constexpr int max_json_depth = 64;

Json encode(const Type& type, const void* value);

Json encode_fact(const Type& type, const void* fact) {
  const Origin& origin = type.origin(fact);
  Json json = Json::object();
  if (const auto held = type.elements(fact); !held.empty()) {
    json["value"] = encode(*type.element, held.front().value);
  } else {
    json["absent"] = name_of(origin.absence);
  }
  if (!origin.source.empty()) json["source"] = origin.source;
  if (origin.line != 0) json["line"] = origin.line;
  if (!origin.detail.empty()) json["detail"] = origin.detail;
  return json;
}

bool was_never_collected(const Type& type, const void* value) {
  if (type.kind != Kind::fact) return false;
  const Origin& origin = type.origin(value);
  return origin.absence == Absence::not_collected && origin.source.empty() && type.elements(value).empty();
}

Json encode(const Type& type, const void* value) {
  Json json = type.kind == Kind::list ? Json::array() : Json::object();
  switch (type.kind) {
    case Kind::boolean:
      return *static_cast<const bool*>(value);
    case Kind::int32:
      return *static_cast<const int*>(value);
    case Kind::int64:
      return *static_cast<const std::int64_t*>(value);
    case Kind::real:
      return *static_cast<const double*>(value);
    case Kind::text:
      return *static_cast<const std::string*>(value);
    case Kind::choice: {
      int index = 0;
      std::memcpy(&index, value, sizeof index);
      return std::string(nth_name(type.choices, index));
    }
    case Kind::optional: {
      const auto held = type.elements(value);
      return held.empty() ? Json() : encode(*type.element, held.front().value);
    }
    case Kind::fact:
      return encode_fact(type, value);
    case Kind::list:
      for (const auto& item : type.elements(value)) json.push_back(encode(*type.element, item.value));
      break;
    case Kind::map:
      for (const auto& item : type.elements(value)) json[std::string(item.key)] = encode(*type.element, item.value);
      break;
    case Kind::record:
      for (const Field& field : type.fields) {
        if (was_never_collected(*field.type, field.in(value))) continue;
        json[std::string(field.name)] = encode(*field.type, field.in(value));
      }
      break;
  }
  return json;
}

// The keys that lead to a value, spelled out only for an error message.
struct KeyPath {
  const KeyPath* parent;
  std::string_view key;

  std::string text() const { return parent ? cat(parent->text(), '.', key) : std::string(key); }
  void expect(bool holds, std::string_view what) const {
    if (!holds) throw InputError(cat(text(), " should be ", what));
  }
};

void decode(const ParsedJson& json, const Type& type, void* value, const KeyPath& path);

void decode_key(const ParsedJson& object, std::string_view key, const Type& type, void* value, const KeyPath& path) {
  if (const auto found = object.find(key); found != object.end()) decode(*found, type, value, {&path, key});
}

void decode_fact(const ParsedJson& json, const Type& type, void* fact, const KeyPath& path) {
  Origin& origin = type.origin(fact);
  if (json.contains("value")) decode_key(json, "value", *type.element, type.add(fact, {}), path);
  decode_key(json, "absent", type_of<Absence>(), &origin.absence, path);
  decode_key(json, "source", type_of<std::string>(), &origin.source, path);
  decode_key(json, "line", type_of<int>(), &origin.line, path);
  decode_key(json, "detail", type_of<std::string>(), &origin.detail, path);
}

void decode(const ParsedJson& json, const Type& type, void* value, const KeyPath& path) {
  switch (type.kind) {
    case Kind::boolean:
      path.expect(json.is_boolean(), "true or false");
      *static_cast<bool*>(value) = json.get<bool>();
      return;
    case Kind::int32:
      path.expect(json.is_number_integer() && json.get<std::int64_t>() == json.get<int>(), "a 32-bit whole number");
      *static_cast<int*>(value) = json.get<int>();
      return;
    case Kind::int64:
      path.expect(json.is_number_integer(), "a whole number");
      *static_cast<std::int64_t*>(value) = json.get<std::int64_t>();
      return;
    case Kind::real:
      // The library writes NaN as null.
      path.expect(json.is_number() || json.is_null(), "a number");
      *static_cast<double*>(value) = json.is_null() ? std::numeric_limits<double>::quiet_NaN() : json.get<double>();
      return;
    case Kind::text:
      path.expect(json.is_string(), "text");
      *static_cast<std::string*>(value) = json.get_ref<const std::string&>();
      return;
    case Kind::choice: {
      const auto index = index_of_name(type.choices, json.is_string() ? json.get<std::string>() : "");
      if (!index) throw InputError(cat(path.text(), " should be one of ", type.choices));
      std::memcpy(value, &*index, sizeof *index);
      return;
    }
    case Kind::optional:
      if (!json.is_null()) decode(json, *type.element, type.add(value, {}), path);
      return;
    case Kind::fact:
      path.expect(json.is_object(), "an object");
      return decode_fact(json, type, value, path);
    case Kind::list:
      path.expect(json.is_array(), "a list");
      for (const ParsedJson& item : json) decode(item, *type.element, type.add(value, {}), {&path, "[]"});
      return;
    case Kind::map:
      path.expect(json.is_object(), "an object");
      for (const auto& item : json.items()) {
        decode(item.value(), *type.element, type.add(value, item.key()), {&path, item.key()});
      }
      return;
    case Kind::record:
      path.expect(json.is_object(), "an object");
      for (const Field& field : type.fields) decode_key(json, field.name, *field.type, field.in(value), path);
      return;
  }
}

void refuse_deep_nesting(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      i += c == '\\' ? 1 : 0;
    } else if (c == '}' || c == ']') {
      --depth;
    } else if ((c == '{' || c == '[') && ++depth > max_json_depth) {
      throw InputError(cat("the JSON nests deeper than ", max_json_depth, " levels"));
    }
  }
}

// Indentation is nearly half of a report, and the library is slow to skip it.
std::string unindented(std::string_view text) {
  std::string bare;
  bare.reserve(text.size());
  while (!text.empty()) {
    const std::size_t line = std::min(text.find('\n'), text.size() - 1) + 1;
    bare += text.substr(0, line);
    text.remove_prefix(std::min(text.find_first_not_of(' ', line), text.size()));
  }
  return bare;
}

ParsedJson parse(std::string_view text) {
  const std::string bare = unindented(text);
  refuse_deep_nesting(bare);
  ParsedJson json = ParsedJson::parse(std::string_view(bare), nullptr, false);
  // Throws, with the fault's place in the text as it was given.
  if (json.is_discarded()) json = ParsedJson::parse(text);
  return json;
}

}  // namespace

std::string write_json(const Type& type, const void* value, Layout layout) {
  return encode(type, value).dump(layout == Layout::indented ? 2 : -1, ' ', false, Json::error_handler_t::replace);
}

void read_json(std::string_view text, const Type& type, void* value) {
  try {
    decode(parse(text), type, value, {nullptr, "$"});
  } catch (const ParsedJson::parse_error& error) {
    if (error.byte > text.size()) throw InputError("the JSON is truncated");
    throw InputError(cat("the JSON is malformed at byte ", error.byte));
  } catch (const ParsedJson::out_of_range&) {
    throw InputError("the JSON holds a number that is out of range");
  }
}

}  // namespace gpudoctor
