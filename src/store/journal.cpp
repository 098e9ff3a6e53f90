#include "store/journal.hpp"

#include <boost/pfr/core.hpp>

#include "store/tables.hpp"

namespace dagward::store {
namespace {

constexpr std::size_t kMostRowsOfKind = 16;

bool has_only_rows_of_steps(const Changes& changes) {
  bool has_others = false;
  boost::pfr::for_each_field(changes, [&]<class Part>(const Part& part) {
    if constexpr (std::same_as<Part, std::vector<TaskRecord>> || std::same_as<Part, std::vector<AttemptRecord>> ||
                  std::same_as<Part, std::vector<Baseline>>) {
      has_others = has_others || part.size() > kMostRowsOfKind;
    } else if constexpr (!std::same_as<Part, Counters>) {
      has_others = has_others || !part.empty();
    }
  });
  return !has_others;
}

template <class Row>
void add_pairs(SqlArrayBuilder& pairs, const std::vector<Row>& rows) {
  static const Row initial{};
  for (const Row& row : rows) {
    pairs.add(std::string(Table<Row>::kName));
    pairs.add(std::nullopt);
    Table<Row>::columns([&](const char* column, auto field) {
      if (row.*field == initial.*field) return;
      pairs.add(column);
      pairs.add(cell(row.*field));
    });
  }
}

/// Takes the pair into `rows` if it is of their table, and returns whether it has.
template <class Row>
bool take_pair(std::vector<Row>& rows, std::string_view table, std::string_view name,
               std::optional<std::string_view> value) {
  if (table != Table<Row>::kName) return false;
  if (!value) rows.emplace_back();
  bool is_taken = !value;
  Table<Row>::columns([&](const char* column, auto field) {
    if (!value || name != column) return;
    read_cell(value, rows.back().*field);
    is_taken = true;
  });
  return is_taken;
}

}  // namespace

bool fits_journal(const Changes& changes) {
  if (changes.attempts.empty() || !has_only_rows_of_steps(changes)) return false;
  const RunId run = changes.attempts.front().run;
  const auto is_plain_task = [&](const TaskRecord& row) { return row.run == run && row.outputs.empty(); };
  const auto is_plain_attempt = [&](const AttemptRecord& row) {
    const bool is_first_start = row.state == TaskState::Running && row.number == 1 && !row.pod;
    return row.run == run && row.outputs.empty() && (is_first_start || row.state == TaskState::Success);
  };
  return std::ranges::all_of(changes.tasks, is_plain_task) && std::ranges::all_of(changes.attempts, is_plain_attempt);
}

std::string journal_text(const Changes& changes) {
  SqlArrayBuilder pairs;
  add_pairs(pairs, changes.tasks);
  add_pairs(pairs, changes.attempts);
  add_pairs(pairs, changes.baselines);
  return pairs.take().value_or("");
}

std::optional<Changes> read_journal(Connection& connection) {
  const Rows items = connection.query("SELECT unnest(journal::text[]) FROM daemon");
  if (items.size() == 0) return std::nullopt;
  Changes changes;
  std::string table;
  for (int item = 0; item < items.size(); item += 2) {
    const std::string name = items.text(item, 0);
    if (item + 1 == items.size()) throw_unreadable(name);
    const auto value = items.cell(item + 1, 0);
    if (!value) table = name;
    if (!take_pair(changes.tasks, table, name, value) && !take_pair(changes.attempts, table, name, value) &&
        !take_pair(changes.baselines, table, name, value))
      throw_unreadable(name);
  }
  if (changes.attempts.empty()) throw_unreadable(table);
  return changes;
}

void apply_journal(Connection& connection, const Changes& changes, Statement emptying) {
  std::vector<Statement> statements{std::move(emptying)};
  if (!changes.tasks.empty()) statements.push_back(upsert(std::span(changes.tasks)));
  statements.push_back(upsert(std::span(changes.attempts)));
  if (!changes.baselines.empty()) statements.push_back(upsert(std::span(changes.baselines)));
  connection.pipeline(statements);
}

}  // namespace dagward::store
