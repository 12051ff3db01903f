// How a struct or an enum declares its members once, for JSON in both directions, the schema, diff and redaction.
#pragma once

#include <optional>
#include <string>
#include <string_view>

// Ends a struct. The names become the JSON keys, and the build fails if one is left out.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define GPUDOCTOR_FIELDS(...)                                   \
  static constexpr std::string_view field_names = #__VA_ARGS__; \
  template <class Visitor>                                      \
  void visit_fields(Visitor&& visitor) {                        \
    visitor(__VA_ARGS__);                                       \
  }                                                             \
  template <class Self>                                         \
  static void require_every_field(Self& self) {                 \
    [[maybe_unused]] auto& [__VA_ARGS__] = self;                \
  }

// An enum that is written to JSON by name.
#define GPUDOCTOR_ENUM(Name, ...)  \
  enum class Name { __VA_ARGS__ }; \
  constexpr std::string_view enum_names(Name) { return #__VA_ARGS__; }
// NOLINTEND(bugprone-macro-parentheses)

namespace gpudoctor {

std::string_view nth_name(std::string_view comma_separated, int index);
std::optional<int> index_of_name(std::string_view comma_separated, std::string_view name);

template <class Enum>
std::string name_of(Enum value) {
  return std::string(nth_name(enum_names(value), static_cast<int>(value)));
}

template <class Enum>
std::optional<Enum> enum_named(std::string_view name) {
  const auto index = index_of_name(enum_names(Enum{}), name);
  return index ? std::optional(static_cast<Enum>(*index)) : std::nullopt;
}

GPUDOCTOR_ENUM(Privacy, none, user_name, host_name, home_folder, uuid, serial_number, command_line)

// A string that identifies a person or a machine. Redaction removes its value from everywhere in a report.
template <Privacy kind>
struct Private : std::string {
  Private() = default;
  Private(std::string text) : std::string(std::move(text)) {}
  Private(const char* text) : std::string(text) {}
};

// A string that is empty when it is unknown, and then null in JSON.
struct TextOrNull : std::string {
  TextOrNull() = default;
  TextOrNull(std::string text) : std::string(std::move(text)) {}
  TextOrNull(const char* text) : std::string(text) {}
};

}  // namespace gpudoctor
