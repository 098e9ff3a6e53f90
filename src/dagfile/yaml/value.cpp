#include "dagward/dagfile/value.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagward/model/ids.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

using Synonym = std::pair<std::string_view, std::string_view>;

/// Airflow's values for `catchup` and `trigger_rule`, with Dagward's. Without catch-up, Airflow still runs the latest
/// slot.
constexpr auto kAirflowChoices = std::to_array<Synonym>({{"true", "all"},
                                                         {"false", "latest"},
                                                         {"all_success", "success"},
                                                         {"all_done", "always"},
                                                         {"none_failed", "no_failure"},
                                                         {"one_failed", "failure"}});

}  // namespace

void Value::report_must(std::string_view what) const { report(fmt::format("{} must {}", in_quotes(key_), what)); }

bool Value::text(std::string& out) const {
  if (node_->kind == Node::Kind::Text) {
    out = node_->text;
    return true;
  }
  report_must(fmt::format("be text, not a {}; if it is meant as text, put it in quotes",
                          node_->kind == Node::Kind::List ? "list" : "map"));
  return false;
}

bool Value::nonempty_text(std::string& out) const {
  if (node_->kind != Node::Kind::Text || !trim(node_->text).empty()) return text(out);
  report_must("have a value");
  return false;
}

bool Value::id(std::string& out) const {
  std::string written;
  if (!text(written)) return false;
  if (const auto problem = id_problem(written)) {
    report(fmt::format("{} is not a valid id: {}", in_quotes(written), *problem));
    return false;
  }
  out = std::move(written);
  return true;
}

bool Value::variable_name(std::string& out) const {
  std::string written;
  if (!text(written)) return false;
  if (!is_variable_name(written)) {
    report(in_quotes(written) + " is not a variable name; use ASCII letters, digits and '_', and no digit first");
    return false;
  }
  out = std::move(written);
  return true;
}

bool Value::boolean(bool& out) const {
  const std::string word = lower_ascii(node_->text);
  const bool yes = word == "true" || word == "yes" || word == "on";
  if (!yes && word != "false" && word != "no" && word != "off") {
    report_must("be true or false");
    return false;
  }
  out = yes;
  return true;
}

bool Value::integer(int& out, int least, int most) const {
  const auto number = parse_integer(node_->text);
  if (!number || *number < least || *number > most) {
    report_must(fmt::format("be a whole number from {} to {}", least, most));
    return false;
  }
  out = static_cast<int>(*number);
  return true;
}

template <class T>
bool Value::quantity(T& out, T least, Result<T> (*parse)(std::string_view), std::string (*format)(T)) const {
  std::string written;
  if (!nonempty_text(written)) return false;
  const Result<T> parsed = parse(written);
  if (!parsed) {
    report(parsed.error());
    return false;
  }
  if (*parsed < least) {
    report_must("be at least " + format(least));
    return false;
  }
  out = *parsed;
  return true;
}

bool Value::duration(Duration& out, Duration least) const {
  return quantity(out, least, parse_duration, format_duration);
}

void Value::span(std::optional<Duration>& out) const {
  if (Duration read{}; duration(read, 1ms)) out = read;
}

bool Value::size(Bytes& out, Bytes least) const { return quantity(out, least, parse_size, format_size); }

std::optional<std::size_t> Value::choose(std::span<const std::string_view> choices) const {
  if (const auto found = std::ranges::find(choices, node_->text); found != choices.end()) {
    return found - choices.begin();
  }
  const auto* foreign = std::ranges::find(kAirflowChoices, lower_ascii(node_->text), &Synonym::first);
  const std::string_view meant = foreign == kAirflowChoices.end() ? std::string_view(node_->text) : foreign->second;
  report_must(fmt::format("be {} or {}{}", fmt::join(choices.first(choices.size() - 1), ", "), choices.back(),
                          did_you_mean(meant, choices)));
  return std::nullopt;
}

std::vector<Value> Value::items() const {
  if (node_->null) return {};
  if (node_->kind != Node::Kind::List) return {*this};
  std::vector<Value> items;
  items.reserve(node_->items.size());
  for (const Node* item : node_->items) items.emplace_back(*source_, *item, key_);
  return items;
}

void Value::each(std::vector<std::string>& out, bool (Value::*read)(std::string&) const) const {
  for (const Value& item : items()) {
    if (std::string text; (item.*read)(text)) out.push_back(std::move(text));
  }
}

std::span<const Entry> Value::entries(std::string_view example) const {
  if (node_->kind != Node::Kind::Map && !node_->null) {
    report(
        fmt::format("{} must be a map, with entries like '{}'", key_.empty() ? "the file" : in_quotes(key_), example));
  }
  return node_->entries;
}

void Value::report_unknown_key(std::span<const std::string_view> known, KeyAdvice advice) const {
  const std::string& key = node_->text;
  std::string hint = advice(key);
  if (!hint.empty()) hint = "; " + hint;
  if (key.contains("\u00A0")) hint = "; it holds a no-break space, where YAML needs a plain one";
  if (hint.empty()) hint = did_you_mean(key, known);
  if (hint.empty()) hint = fmt::format("; the keys here are {}", fmt::join(known, ", "));
  report("unknown key " + in_quotes(key) + hint);
}

}  // namespace dagward::dagfile
