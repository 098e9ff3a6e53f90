#include "dagfile/keys/start_keys.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "dagward/os/file.hpp"

namespace dagward::dagfile {
namespace {

/// A file's path is part of a key in the database, and PostgreSQL limits the size of those.
constexpr std::size_t kLongestPattern = 1024;

std::optional<Duration> parse_time_of_day(std::string_view text) {
  const bool has_short_hour = text.find(':') == 1;
  const bool is_bare_clock = text.find_first_not_of("0123456789:") == std::string_view::npos;
  const auto time = parse_time(fmt::format("1970-01-01T{}{}", has_short_hour ? "0" : "", text));
  return is_bare_clock && time && time->time_since_epoch() < 24h ? std::optional(time->time_since_epoch())
                                                                 : std::nullopt;
}

/// Each of these would match no file, and so leave the DAG waiting in silence.
std::optional<std::string> pattern_problem(const os::Path& pattern) {
  const std::string& text = pattern.native();
  const std::string name = pattern.filename();
  if (text.starts_with('~') || text.starts_with('$') || text.contains("${"))
    return "no shell reads 'watch', so write the path out in full";
  if (name.empty() || name == "." || name == "..")
    return fmt::format("'watch' needs a pattern for the files, as in {}", in_quotes((pattern / "*").native()));
  if (name.starts_with('.')) return "names that start with '.' are passed over, so this would match no file";
  if (name.contains("**") || pattern.parent_path().native().find_first_of("*?") != std::string::npos)
    return "'watch' looks into one folder, so only the file's name may have '*', '?' or '[...]'";
  if (name.contains('{') && name.contains(','))
    return "'watch' knows '*', '?' and '[...]', but not '{a,b}'; write a wider pattern, or a DAG for each";
  return std::nullopt;
}

}  // namespace

void read_due(const Value& value, Dag& dag) {
  std::string text;
  if (!value.nonempty_text(text)) return;
  if (const auto span = parse_duration(text); span && *span > 0s) {
    dag.due_after = *span;
  } else if (const auto time = parse_time_of_day(trim(text))) {
    dag.due_at = time;
  } else {
    value.report_must("be a time of day from '00:00' to '23:59', or a time after the slot such as 3h");
  }
}

void read_watch(const Value& value, Dag& dag) {
  if (value.node().kind == Node::Kind::List) return value.report_must("be one pattern, such as /srv/in/*.csv");
  std::string pattern;
  if (!value.nonempty_text(pattern)) return;
  // Files are remembered by their paths, which must not change when the DAG's file moves and its `..` are adjusted.
  dag.watch = (os::Path(dag.folder) / pattern).lexically_normal();
  if (const auto problem = pattern_problem(pattern)) value.report(*problem);
  if (dag.watch.size() > kLongestPattern) value.report_must(fmt::format("have at most {} bytes", kLongestPattern));
}

void check_start_keys(const Value& root) {
  const auto has_items = [&](std::string_view key) {
    const Entry* entry = root.node().find(key);
    return entry != nullptr && !root.value_of(*entry).items().empty();
  };
  const auto refuse_key = [&](std::string_view key, const char* why) {
    if (const Entry* entry = root.node().find(key)) root.key_of(*entry).report(why);
  };
  if (!has_items("schedule")) refuse_key("holidays", "'holidays' takes days out of a 'schedule', and there is none");
  if (!has_items("schedule") && !has_items("after")) {
    refuse_key("due", "'due' counts from a slot, so it needs 'schedule' or 'after'; without one, use 'freshness'");
  } else {
    refuse_key("watch",
               "'watch' starts a run for each file, so it does not go with 'schedule' or 'after'; to have a slot wait "
               "for a file, give a task 'poll'");
  }
  if (root.node().find("watch") == nullptr)
    refuse_key("settle", "'settle' is for the files of 'watch', and there is none");
}

}  // namespace dagward::dagfile
