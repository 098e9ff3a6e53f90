#pragma once

// How model values look in JSON and CBOR. Include it from source files only: it is slow to compile.

#include <nlohmann/json.hpp>

#include <optional>
#include <stdexcept>

#include "dagward/model/fields.hpp"
#include "dagward/model/shared.hpp"
#include "dagward/model/states.hpp"
#include "dagward/model/time.hpp"

namespace dagward {

using Json = nlohmann::json;

/// Serialises the value. Bytes that are not UTF-8 become U+FFFD.
inline std::string json_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

inline Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace dagward

namespace nlohmann {

template <class T>
struct adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional<T>(in.get<T>());
  }
};

template <>
struct adl_serializer<dagward::Duration> {
  static void to_json(json& out, dagward::Duration value) { out = value.count(); }
  static void from_json(const json& in, dagward::Duration& value) { value = dagward::Duration(in.get<std::int64_t>()); }
};

template <>
struct adl_serializer<dagward::SteadyTime> {
  static void to_json(json& out, dagward::SteadyTime value) { out = value.time_since_epoch(); }
  static void from_json(const json& in, dagward::SteadyTime& value) {
    value = dagward::SteadyTime(in.get<dagward::Duration>());
  }
};

template <>
struct adl_serializer<dagward::Time> {
  static void to_json(json& out, dagward::Time value) { out = dagward::format_time(value); }
  static void from_json(const json& in, dagward::Time& value) {
    const auto time = dagward::parse_time(in.get_ref<const std::string&>());
    if (!time) throw std::invalid_argument("not a time: " + in.dump());
    value = *time;
  }
};

template <dagward::Named E>
struct adl_serializer<E, void> {
  static void to_json(json& out, E value) { out = dagward::name_of(value); }
  static void from_json(const json& in, E& value) {
    const auto named = dagward::from_name<E>(in.get_ref<const std::string&>());
    if (!named) throw std::invalid_argument("unknown name " + in.dump());
    value = *named;
  }
};

/// Converts a struct by its `each_field` list. Writing leaves out fields at their initial value, and reading ignores
/// unknown fields, so a format can gain fields.
template <dagward::Described T>
struct adl_serializer<T, void> {
  static_assert(dagward::kIsFullyDescribed<T>, "each_field must list every field once");

  static void to_json(json& out, const T& value) {
    [[maybe_unused]] static const T initial{};
    out = json::object();
    each_field(static_cast<T*>(nullptr), [&](const char* name, auto member) {
      if (value.*member != initial.*member) write(out, name, value.*member);
    });
  }
  static void from_json(const json& in, T& value) {
    each_field(&value, [&](const char* name, auto member) { read(in, name, value.*member); });
  }

 private:
  static void write(json& out, const char* name, const auto& field) { out[name] = field; }
  static void read(const json& in, const char* name, auto& field) {
    if (const auto found = in.find(name); found != in.end()) found->get_to(field);
  }

  // Sharing only saves memory, so the fields of a shared part stand among those of its owner.
  template <class Part>
  static void write(json& out, const char* /*name*/, const dagward::Shared<Part>& part) {
    out.update(json(*part));
  }
  template <class Part>
  static void read(const json& in, const char* /*name*/, dagward::Shared<Part>& part) {
    in.get_to(part.edit());
  }
};

}  // namespace nlohmann
