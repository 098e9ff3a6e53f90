#include "cells.hpp"

#include "dagward/model/json.hpp"
#include "dagward/model/text.hpp"

// These names are the stored format: one may be added, and none may change without a migration.
// clang-format off
namespace dagward {

void each_field(Instant*, auto visit) { visit("wall", &Instant::wall); visit("steady", &Instant::steady); }

void each_field(CursorSpec*, auto visit) {
  using T = CursorSpec;
  visit("name", &T::name); visit("initial", &T::initial); visit("order", &T::order);
}

void each_field(Task*, auto visit) {
  using T = Task;
  visit("id", &T::id); visit("script", &T::script); visit("argv", &T::argv); visit("needs", &T::needs);
  visit("when", &T::when); visit("timeout", &T::timeout); visit("kill_grace", &T::kill_grace);
  visit("retries", &T::retries); visit("retry_delay", &T::retry_delay); visit("max_retry_delay", &T::max_retry_delay);
  visit("fatal_exit_codes", &T::fatal_exit_codes); visit("skip_exit_codes", &T::skip_exit_codes);
  visit("allow_failure", &T::allow_failure); visit("env", &T::env); visit("secrets", &T::secrets);
  visit("workdir", &T::workdir); visit("cursor", &T::cursor); visit("memory", &T::memory); visit("user", &T::user);
}

void each_field(Dag*, auto visit) {
  using T = Dag;
  visit("id", &T::id); visit("name", &T::name); visit("description", &T::description); visit("owner", &T::owner);
  visit("runbook", &T::runbook); visit("tags", &T::tags); visit("renamed_from", &T::renamed_from);
  visit("start_paused", &T::start_paused); visit("schedules", &T::schedules); visit("timezone", &T::timezone);
  visit("catchup", &T::catchup); visit("max_active_runs", &T::max_active_runs);
  visit("max_active_tasks", &T::max_active_tasks); visit("timeout", &T::timeout); visit("env", &T::env);
  visit("secrets", &T::secrets); visit("tasks", &T::tasks); visit("folder", &T::folder); visit("source", &T::source);
}
// clang-format on

namespace store {
namespace {

template <class T>
T from_json_text(std::string_view text) {
  try {
    return Json::parse(text).get<T>();
  } catch (const std::exception&) {
    throw_unreadable(text);
  }
}

template <class T>
T or_unreadable(std::optional<T> value, std::string_view text) {
  if (!value) throw_unreadable(text);
  return *value;
}

}  // namespace

void throw_unreadable(std::string_view text) {
  throw Unsuitable("the database holds a value that this Dagward cannot read: " + in_quotes(text));
}

std::string SqlType<std::int64_t>::write(const std::int64_t& value) { return std::to_string(value); }
std::int64_t SqlType<std::int64_t>::read(std::string_view text) { return or_unreadable(parse_integer(text), text); }

std::string SqlType<bool>::write(const bool& value) { return value ? "t" : "f"; }
bool SqlType<bool>::read(std::string_view text) { return text == "t"; }

// The last guard: libpq would cut a value short at a NUL, and the server would refuse the whole batch for bad UTF-8.
std::string SqlType<std::string>::write(const std::string& value) { return storable(value); }
std::string SqlType<std::string>::read(std::string_view text) { return std::string(text); }

std::string SqlType<Time>::write(const Time& value) { return format_time(value); }
Time SqlType<Time>::read(std::string_view text) { return or_unreadable(parse_time(text), text); }

std::string SqlType<Duration>::write(const Duration& value) { return std::to_string(value.count()); }
Duration SqlType<Duration>::read(std::string_view text) { return Duration(SqlType<std::int64_t>::read(text)); }

std::string SqlType<Instant>::write(const Instant& value) { return json_text(value); }
Instant SqlType<Instant>::read(std::string_view text) { return from_json_text<Instant>(text); }

std::string SqlType<Variables>::write(const Variables& value) { return value.empty() ? "{}" : json_text(value); }
Variables SqlType<Variables>::read(std::string_view text) { return from_json_text<Variables>(text); }

std::string SqlType<DagPtr>::write(const DagPtr& value) { return json_text(*value); }
DagPtr SqlType<DagPtr>::read(std::string_view text) { return std::make_shared<const Dag>(from_json_text<Dag>(text)); }

void ArrayCell::add(const Cell& element) {
  if (text_.size() > 1) text_ += ',';
  if (!element) {
    text_ += "NULL";
    return;
  }
  text_ += '"';
  for (const char byte : *element) {
    if (byte == '"' || byte == '\\') text_ += '\\';
    text_ += byte;
  }
  text_ += '"';
}

}  // namespace store
}  // namespace dagward
