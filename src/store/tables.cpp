#include "store/tables.hpp"

#include <fmt/ranges.h>

namespace dagward::store {

std::string upsert_sql(std::string_view table, std::string_view key, const std::vector<Column>& columns,
                       ColumnSet sent) {
  const std::string key_list = fmt::format(" {},", key);
  std::vector<std::string> names;
  std::vector<std::string> values;
  std::vector<std::string> updates;
  int parameters = 0;
  for (const Column& column : columns) {
    names.emplace_back(column.name);
    if (std::exchange(sent, sent / 2) % 2 == 1) {
      values.push_back(fmt::format("unnest(${}::{}[])", ++parameters, column.type));
    } else {
      values.push_back(column.initial ? fmt::format("'{}'::{}", *column.initial, column.type)
                                      : fmt::format("NULL::{}", column.type));
    }
    if (!key_list.contains(fmt::format(" {},", column.name)))
      updates.push_back(fmt::format("{0} = excluded.{0}", column.name));
  }
  return fmt::format("INSERT INTO {} ({}) SELECT {} ON CONFLICT ({}) DO UPDATE SET {}", table, fmt::join(names, ", "),
                     fmt::join(values, ", "), key, fmt::join(updates, ", "));
}

std::string select_sql(std::string_view table, const std::vector<Column>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns) names.push_back(fmt::format("{}.{}", table, column.name));
  return fmt::format("SELECT {} FROM {}", fmt::join(names, ", "), table);
}

}  // namespace dagward::store
