#include "crontab/crontab_lines.hpp"

#include <algorithm>

#include "dagward/model/text.hpp"
#include "dagward/schedule/schedule.hpp"

namespace dagward::crontab {
namespace {

void skip_blanks(std::string_view& text) { text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size())); }

bool starts_with_quote(std::string_view text) { return text.starts_with('"') || text.starts_with('\''); }

/// Removes what a pair of quotes holds, and the quotes.
std::optional<std::string_view> take_quoted(std::string_view& text) {
  const std::size_t end = text.find(text.front(), 1);
  if (end == std::string_view::npos) return std::nullopt;
  return std::exchange(text, text.substr(end + 1)).substr(1, end - 1);
}

}  // namespace

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text.remove_prefix(word.size());
  skip_blanks(text);
  return word;
}

std::optional<Result<Assignment>> read_assignment(std::string_view line) {
  std::string_view name = line.substr(0, line.find_first_of(" \t="));
  if (starts_with_quote(line)) {
    name = take_quoted(line).value_or("");
  } else {
    line.remove_prefix(name.size());
  }
  skip_blanks(line);
  if (name.empty() || name.contains('=') || !line.starts_with('=')) return std::nullopt;
  line = trim(line.substr(1));
  if (!starts_with_quote(line)) return Assignment{std::string(name), std::string(line)};
  auto value = take_quoted(line);
  if (!value || !line.empty()) return std::unexpected("a value that starts with a quote must end at the next one");
  // Cron removes a second pair of quotes too.
  if (value->size() >= 2 && starts_with_quote(*value) && value->ends_with(value->front()))
    value = value->substr(1, value->size() - 2);
  return Assignment{std::string(name), std::string(*value)};
}

Result<std::string> take_schedule(std::string_view& line) {
  // Some crons take a leading '-' for "do not log it".
  if (line.starts_with('-')) line.remove_prefix(1);
  if (line.empty() || !std::string_view("@*0123456789").contains(line.front()))
    return std::unexpected("it is neither NAME=VALUE nor a schedule and a command");
  std::string rule(take_word(line));
  if (rule == "@reboot") return rule;
  for (int field = 1; field < 5 && !rule.starts_with('@'); ++field) rule.append(" ").append(take_word(line));
  if (const auto slots = schedule::Schedule::parse({&rule, 1}, schedule::Zone()); !slots)
    return std::unexpected(slots.error());
  return rule;
}

CommandAndInput split_at_percent(std::string_view text) {
  CommandAndInput parts;
  for (; !text.empty() && text.front() != '%'; text.remove_prefix(1)) {
    if (text.starts_with("\\%") || text.starts_with("\\\\")) text.remove_prefix(1);
    parts.command += text.front();
  }
  parts.command = trim(parts.command);
  if (text.size() <= 1) return parts;
  std::string& input = parts.input.emplace();
  // Unlike in the command, two backslashes in the input stay two.
  for (text.remove_prefix(1); !text.empty(); text.remove_prefix(1)) {
    const bool is_escaped = text.starts_with("\\%");
    if (is_escaped) text.remove_prefix(1);
    input += text.front() == '%' && !is_escaped ? '\n' : text.front();
  }
  if (input.ends_with('\n')) input.pop_back();
  return parts;
}

bool ends_boilerplate(std::string_view comment) {
  const auto words = split_words(comment);
  const auto has = [&](std::string_view word) {
    return std::ranges::any_of(words, [&](std::string_view each) { return lower_ascii(each) == word; });
  };
  if ((has("dom") && has("dow")) || comment.starts_with("(Cron version")) return true;
  return read_assignment(comment).has_value() || take_schedule(comment).has_value();
}

}  // namespace dagward::crontab
