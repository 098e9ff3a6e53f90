#pragma once

// Prints the API's lists that have a `total` beside their `items`, because a limit may have cut them.

#include "cli/framework/terminal.hpp"
#include "dagward/model/json.hpp"

namespace dagward::cli {

using Row = std::vector<Table::Cell>;

std::string span_of(const Json& seconds);
std::string slots_of(const Json& count);

std::int64_t left_out_of(const Json& list);

/// Prints nothing if there is no row.
void print_rows(std::string_view title, const std::vector<std::string_view>& headings, std::vector<Row> rows,
                std::int64_t left_out);
void print_list(std::string_view title, const Json& list, const std::vector<std::string_view>& headings,
                Row (*row_of)(const Json&));

}  // namespace dagward::cli
