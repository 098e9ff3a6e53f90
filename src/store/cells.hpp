#pragma once

// How each C++ type is written to a column and read from one.

#include <concepts>

#include "dagward/model/definition/dag.hpp"
#include "store/connection.hpp"

namespace dagward::store {

/// A type without a specialisation is stored as JSON. cells.cpp lists those types, so that no other file has to compile
/// the JSON library.
template <class T>
struct SqlType {
  static constexpr const char* kName = "jsonb";
  static std::string write(const T& value);
  static T read(std::string_view text);
};

#define DAGWARD_SQL_TYPE(Type, sql_name)           \
  template <>                                      \
  struct SqlType<Type> {                           \
    static constexpr const char* kName = sql_name; \
    static std::string write(const Type& value);   \
    static Type read(std::string_view text);       \
  }

DAGWARD_SQL_TYPE(std::int64_t, "bigint");
DAGWARD_SQL_TYPE(bool, "boolean");
DAGWARD_SQL_TYPE(std::string, "text");
DAGWARD_SQL_TYPE(Time, "timestamptz");
DAGWARD_SQL_TYPE(Duration, "bigint");
DAGWARD_SQL_TYPE(DagPtr, "text");

#undef DAGWARD_SQL_TYPE

[[noreturn]] void throw_unreadable(std::string_view text);

template <std::integral T>
struct SqlType<T> : SqlType<std::int64_t> {
  static T read(std::string_view text) { return static_cast<T>(SqlType<std::int64_t>::read(text)); }
};

template <Named E>
struct SqlType<E> {
  static constexpr const char* kName = "text";
  static std::string write(E value) { return std::string(name_of(value)); }
  static E read(std::string_view text) {
    const auto value = from_name<E>(text);
    if (!value) throw_unreadable(text);
    return *value;
  }
};

template <class T>
struct SqlType<std::optional<T>> : SqlType<T> {};

template <class T>
Cell cell(const T& value) {
  return SqlType<T>::write(value);
}

template <class T>
Cell cell(const std::optional<T>& value) {
  return value ? cell(*value) : std::nullopt;
}

/// Reads a cell into `value`. A NULL leaves `value` as it is.
template <class T>
void read_cell(std::optional<std::string_view> text, T& value) {
  if (text) value = SqlType<T>::read(*text);
}

/// Builds an array's text form.
class SqlArrayBuilder {
 public:
  void add(const Cell& element);
  Cell take() { return std::move(text_ += '}'); }

 private:
  std::string text_ = "{";
};

template <class Range, class Projection = std::identity>
Cell array_cell(const Range& range, Projection projection = {}) {
  SqlArrayBuilder array;
  for (const auto& each : range) array.add(cell(std::invoke(projection, each)));
  return array.take();
}

}  // namespace dagward::store
