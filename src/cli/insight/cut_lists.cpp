#include "cli/insight/cut_lists.hpp"

#include <fmt/core.h>

#include "dagward/model/units.hpp"

namespace dagward::cli {

std::string span_of(const Json& seconds) {
  return brief(std::chrono::round<Duration>(std::chrono::duration<double>(seconds.get<double>())));
}

std::string slots_of(const Json& count) { return count.is_null() ? "many" : count.dump(); }

std::int64_t left_out_of(const Json& list) { return list["total"].get<std::int64_t>() - std::ssize(list["items"]); }

void print_rows(std::string_view title, const std::vector<std::string_view>& headings, std::vector<Row> rows,
                std::int64_t left_out) {
  if (rows.empty()) return;
  print_line("\n" + styled(title, Tone::Strong));
  Table table(headings);
  for (Row& row : rows) table.add(std::move(row));
  table.print();
  if (left_out > 0) print_line(fmt::format("and {} more; a higher --limit lists them", left_out));
}

void print_list(std::string_view title, const Json& list, const std::vector<std::string_view>& headings,
                Row (*row_of)(const Json&)) {
  std::vector<Row> rows;
  for (const Json& item : list["items"]) rows.push_back(row_of(item));
  print_rows(title, headings, std::move(rows), left_out_of(list));
}

}  // namespace dagward::cli
