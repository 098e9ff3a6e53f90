#include "tables.hpp"

namespace dagward::store {

std::string upsert_sql(std::string_view table, std::string_view key, const std::vector<Column>& columns) {
  const std::string key_list = fmt::format(" {},", key);
  std::vector<std::string> names;
  std::vector<std::string> arrays;
  std::vector<std::string> updates;
  for (const Column& column : columns) {
    names.emplace_back(column.name);
    arrays.push_back(fmt::format("${}::{}[]", names.size(), column.type));
    if (!key_list.contains(fmt::format(" {},", column.name)))
      updates.push_back(fmt::format("{0} = excluded.{0}", column.name));
  }
  return fmt::format("INSERT INTO {} ({}) SELECT * FROM unnest({}) ON CONFLICT ({}) DO UPDATE SET {}", table,
                     fmt::join(names, ", "), fmt::join(arrays, ", "), key, fmt::join(updates, ", "));
}

std::string select_sql(std::string_view table, const std::vector<Column>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns) names.push_back(fmt::format("{}.{}", table, column.name));
  return fmt::format("SELECT {} FROM {}", fmt::join(names, ", "), table);
}

}  // namespace dagward::store
