// A run-time description of the model's types, built from GPUDOCTOR_FIELDS.
#pragma once

#include "model/fact.hpp"

namespace gpudoctor {

struct Type;

struct Field {
  std::string_view name;
  const Type* type;
  std::size_t offset;

  void* in(void* record) const { return static_cast<char*>(record) + offset; }
  const void* in(const void* record) const { return static_cast<const char*>(record) + offset; }
};

// A `void*` of a kind points to: bool, int, int64_t, double, std::string, an enum (an int), or the container itself.
struct Type {
  enum class Kind { boolean, int32, int64, real, text, choice, optional, fact, list, map, record };

  Kind kind = Kind::record;
  Privacy privacy = Privacy::none;  // text
  std::string_view choices;         // choice: the names, as nth_name() reads them
  std::vector<Field> fields;        // record
  const Type* element = nullptr;    // optional, fact, list, map

  // Containers. An optional or a fact has no element or one, and `key` serves maps alone.
  struct Element {
    std::string_view key;
    void* value;
  };
  std::vector<Element> (*elements)(const void* container) = nullptr;
  void* (*add)(void* container, const std::string& key) = nullptr;
  Origin& (*origin)(const void* fact) = nullptr;
};

template <class T>
const Type& type_of();

namespace reflection {

template <class Container>
Container& as(const void* pointer) {
  return *static_cast<Container*>(const_cast<void*>(pointer));
}

template <class T>
std::vector<Type::Element> elements_of(std::optional<T>& slot) {
  if (!slot) return {};
  return {{{}, &*slot}};
}

inline Type describe(bool*) { return {Type::Kind::boolean}; }
inline Type describe(int*) { return {Type::Kind::int32}; }
inline Type describe(std::int64_t*) { return {Type::Kind::int64}; }
inline Type describe(double*) { return {Type::Kind::real}; }
inline Type describe(std::string*) { return {Type::Kind::text}; }

template <Privacy privacy>
Type describe(Private<privacy>*) {
  return {Type::Kind::text, privacy};
}

inline Type describe(TextOrNull*) {
  Type type{.kind = Type::Kind::optional, .element = &type_of<std::string>()};
  type.elements = [](const void* slot) {
    std::string& text = as<TextOrNull>(slot);
    return text.empty() ? std::vector<Type::Element>() : std::vector<Type::Element>{{{}, &text}};
  };
  type.add = [](void* slot, const std::string&) -> void* { return &static_cast<std::string&>(as<TextOrNull>(slot)); };
  return type;
}

template <class Enum, std::enable_if_t<std::is_enum_v<Enum>, int> = 0>
Type describe(Enum*) {
  return {.kind = Type::Kind::choice, .choices = enum_names(Enum{})};
}

template <class T>
Type describe(std::optional<T>*) {
  return {.kind = Type::Kind::optional,
          .element = &type_of<T>(),
          .elements = [](const void* slot) { return elements_of(as<std::optional<T>>(slot)); },
          .add = [](void* slot, const std::string&) -> void* { return &as<std::optional<T>>(slot).emplace(); }};
}

template <class T>
Type describe(Fact<T>*) {
  return {.kind = Type::Kind::fact,
          .element = &type_of<T>(),
          .elements = [](const void* fact) { return elements_of(as<Fact<T>>(fact).value); },
          .add = [](void* fact, const std::string&) -> void* { return &as<Fact<T>>(fact).value.emplace(); },
          .origin = [](const void* fact) -> Origin& { return as<Fact<T>>(fact); }};
}

template <class T>
Type describe(std::vector<T>*) {
  Type type{.kind = Type::Kind::list, .element = &type_of<T>()};
  type.elements = [](const void* list) {
    std::vector<Type::Element> all;
    for (T& item : as<std::vector<T>>(list)) all.push_back({{}, &item});
    return all;
  };
  type.add = [](void* list, const std::string&) -> void* { return &as<std::vector<T>>(list).emplace_back(); };
  return type;
}

template <class T>
Type describe(std::map<std::string, T>*) {
  using Map = std::map<std::string, T>;
  Type type{.kind = Type::Kind::map, .element = &type_of<T>()};
  type.elements = [](const void* map) {
    std::vector<Type::Element> all;
    for (auto& [key, item] : as<Map>(map)) all.push_back({key, &item});
    return all;
  };
  type.add = [](void* map, const std::string& key) -> void* { return &as<Map>(map)[key]; };
  return type;
}

void add_field(Type& record, std::string_view names, const Type& type, const void* base, const void* member);

template <class Record, class = decltype(Record::field_names)>
Type describe(Record*) {
  Type type{Type::Kind::record};
  Record sample{};
  Record::require_every_field(sample);
  sample.visit_fields([&]<class... Members>(Members&... members) {
    (add_field(type, Record::field_names, type_of<Members>(), &sample, &members), ...);
  });
  return type;
}

}  // namespace reflection

template <class T>
const Type& type_of() {
  static const Type type = reflection::describe(static_cast<T*>(nullptr));
  return type;
}

}  // namespace gpudoctor
