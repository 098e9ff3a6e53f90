#include "dagward/crontab/crontab.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "crontab/crontab_lines.hpp"
#include "crontab/debian_schedule.hpp"
#include "dagward/dagfile/source.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "dagward/schedule/zone.hpp"

namespace dagward::crontab {
namespace {

constexpr std::size_t kMostCronEntries = 10'000;
/// The variables are limited because each entry has a copy of them.
constexpr std::size_t kMostCronVariables = 200;
constexpr Bytes kMostCronVariableBytes = 32 * kKiB;

constexpr std::string_view kNoBreakSpace = "\u00A0";

std::string with_plain_spaces(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; (at = text.find(kNoBreakSpace)) != std::string_view::npos;) {
    plain.append(text.substr(0, at)).append(" ");
    text.remove_prefix(at + kNoBreakSpace.size());
  }
  return plain.append(text);
}

/// A lone CR ends a line only in a file with no LF. Elsewhere cron takes it for part of the command.
std::string crontab_text(std::string_view bytes) {
  if (!bytes.contains('\n') || bytes.contains('\0')) return dagfile::SourceFile("", bytes).text();
  return std::string(bytes.starts_with("\uFEFF") ? bytes.substr(3) : bytes);
}

std::vector<std::string_view> crontab_lines(std::string_view text) {
  auto lines = split(text, '\n');
  std::ranges::transform(lines, lines.begin(), trim);
  return lines;
}

Result<void> check_plain_text(std::string_view line) {
  if (find_unstorable(line) != std::string_view::npos) return std::unexpected("it is not UTF-8 text");
  const auto* control = std::ranges::find_if(line, [](unsigned char byte) { return byte < ' ' && byte != '\t'; });
  if (control == line.end()) return {};
  return std::unexpected(fmt::format("it holds the control character U+{:04X}", static_cast<int>(*control)));
}

enum class SixthWord : std::uint8_t { User, Command, Either };

/// `mail`, `sync` and `postgres` are accounts and programs too, and `deploy` may be either on another machine.
SixthWord judge_sixth_word(std::string_view rest) {
  const std::string word(take_word(rest));
  if (word == "root") return SixthWord::User;
  if (rest.empty() || id_problem(word) || rest.find_first_of("-<>|&;") == 0) return SixthWord::Command;
  const bool is_program =
      std::ranges::count(names("cd", "if", "for", "while", "source", "export", "exec", "command", "set"), word) > 0 ||
      std::ranges::any_of(names("/usr/bin/", "/usr/sbin/", "/usr/local/bin/"), [&](std::string_view folder) {
        return ::access((std::string(folder) + word).c_str(), X_OK) == 0;
      });
  if (is_program == os::find_account(word).has_value()) return SixthWord::Either;
  return is_program ? SixthWord::Command : SixthWord::User;
}

Result<bool> find_user_column(const std::vector<std::string_view>& lines, std::optional<bool> stated) {
  if (stated == true) return true;
  std::map<SixthWord, std::size_t> first_line;
  for (std::size_t number = 0; std::string_view line : lines) {
    ++number;
    if (!take_schedule(line) || line.empty() || count_extra_fields(line) > 0) continue;
    if (!stated) first_line.emplace(judge_sixth_word(line), number);
    if (stated && take_word(line) == "root")
      return std::unexpected(
          fmt::format("line {} has the user 'root' before its command, so this is no user's own crontab", number));
  }
  const bool has_user = first_line.contains(SixthWord::User);
  if (first_line.empty() || has_user != first_line.contains(SixthWord::Command)) return has_user;
  return std::unexpected((has_user ? fmt::format("line {} has a user before its command, but line {} has none",
                                                 first_line[SixthWord::User], first_line[SixthWord::Command])
                                   : fmt::format("in line {}, the word after the schedule could be a user or a program",
                                                 first_line[SixthWord::Either])) +
                         "; give --system if entries have a user column, or else --user NAME");
}

class CrontabReader {
 public:
  CrontabReader(const CrontabOrigin& origin, bool has_user_column) : origin_(origin), timezone_(origin.timezone) {
    crontab_.has_user_column = has_user_column;
  }

  Result<Crontab> read(const std::vector<std::string_view>& lines) {
    for (const std::string_view line : lines) {
      ++number_;
      read_line(line);
      if (crontab_.entries.size() > kMostCronEntries)
        return std::unexpected(fmt::format("it is over the limit of {} entries", kMostCronEntries));
      if (variables_.size() + spoiled_.size() > kMostCronVariables || variable_bytes_ > kMostCronVariableBytes)
        return std::unexpected(fmt::format("its variables are over the limit of {}, or {} in all", kMostCronVariables,
                                           format_size(kMostCronVariableBytes)));
    }
    return std::move(crontab_);
  }

 private:
  void remark(RemarkKind kind, std::string message) { crontab_.remarks.push_back({number_, kind, std::move(message)}); }

  void read_line(std::string_view line) {
    if (line.starts_with('#') && !line.contains('\r')) return read_comment(with_plain_spaces(line));
    if (auto assignment = read_assignment(line)) {
      read_variable(line, std::move(*assignment));
    } else if (!line.empty()) {
      const auto entry = read_entry(line);
      const char* hint = line.contains(kNoBreakSpace) ? "; it has a no-break space, U+00A0" : "";
      if (!entry) remark(RemarkKind::Mistake, entry.error() + hint);
    }
    comment_.clear();
  }

  void read_comment(std::string_view line) {
    line = trim(line.substr(std::min(line.find_first_not_of('#'), line.size())));
    if (find_unstorable(line) != std::string_view::npos) {
      remark(RemarkKind::LeftOut, "this comment is not UTF-8 text");
    } else if (ends_boilerplate(line)) {
      comment_.clear();
    } else if (line.find_first_not_of("#-=*_~ \t") != std::string_view::npos) {
      comment_.append(comment_.empty() ? "" : " ").append(one_line(line, kLargestCrontab));
    }
  }

  void read_variable(std::string_view line, Result<Assignment> read) {
    if (const auto plain = check_plain_text(line); !plain) read = std::unexpected(plain.error());
    if (read && read->name == "CRON_TZ" && !read->value.empty()) {
      if (const auto zone = schedule::find_zone(read->value); !zone) read = std::unexpected(zone.error());
    }
    if (!read) {
      spoiled_[std::string(trim(line.substr(0, line.find('='))))] = number_;
      return remark(RemarkKind::Mistake, read.error());
    }
    spoiled_.erase(read->name);
    explain_variable(read->name, read->value);
    if (read->name == "CRON_TZ") timezone_ = read->value.empty() ? origin_.timezone : read->value;
    const auto [place, is_new] = variables_.try_emplace(read->name);
    variable_bytes_ += (is_new ? std::ssize(read->name) : 0) + std::ssize(read->value) - std::ssize(place->second);
    place->second = std::move(read->value);
  }

  void explain_variable(const std::string& name, const std::string& value) {
    const auto is_in_name = [&](std::string_view word) { return upper_ascii(name).contains(word); };
    if (name == "MAILTO" || name == "MAILFROM") {
      remark(RemarkKind::LeftOut, name + ": output goes to the run's log, and failures to the alert channels");
    } else if (name == "RANDOM_DELAY") {
      remark(RemarkKind::LeftOut, "RANDOM_DELAY: each run starts on time");
    } else if (name == "CRON_TZ" && !value.empty() && value != origin_.timezone) {
      remark(RemarkKind::Note, fmt::format("the schedules below are in {}; Debian's cron ignores CRON_TZ, and has "
                                           "run them in {}",
                                           value, origin_.timezone));
    } else if (name == "TZ" && value != timezone_) {
      remark(RemarkKind::Note, "as in cron, TZ is only for the commands; the schedules stay in " + timezone_);
    } else if (std::ranges::any_of(names("PASSW", "SECRET", "TOKEN", "_KEY", "_PWD"), is_in_name)) {
      remark(RemarkKind::Note,
             one_line(name) + " is plain text in the DAG files, which the web page shows; move it to 'secrets'");
    } else if (value.contains('$') || value.starts_with('~')) {
      remark(RemarkKind::Note, fmt::format("as in cron, '$' and '~' in {} are not expanded", one_line(name)));
    }
  }

  Result<void> read_entry(std::string_view line) {
    if (auto plain = check_plain_text(line); !plain) return plain;
    const auto rule = take_schedule(line);
    if (!rule) return std::unexpected(rule.error());
    if (*rule == "@reboot") {
      remark(RemarkKind::LeftOut, "@reboot is no schedule; keep it in cron, or make it a systemd unit");
      return {};
    }
    if (const std::size_t extra = count_extra_fields(line); extra > 0) {
      return std::unexpected(fmt::format("it has {} fields, but cron has five", extra == 1   ? "six"
                                                                                : extra == 2 ? "seven"
                                                                                             : "over seven"));
    }
    const std::string user(crontab_.has_user_column ? take_word(line) : origin_.user);
    auto [command, input] = split_at_percent(line);
    if (command.empty()) return std::unexpected("it has no command");
    if (user.contains('/') || user.contains('$')) return std::unexpected(in_quotes(user) + " is not a user's name");
    if (command.starts_with('*')) return std::unexpected("its command starts with '*'");
    if (command.starts_with('-')) return std::unexpected("its command starts with an option");
    if (line.ends_with(" \\")) return std::unexpected("it ends in '\\', but cron joins no lines");
    if (!spoiled_.empty())
      return std::unexpected(fmt::format("it depends on the variable in line {}", spoiled_.begin()->second));
    const auto [kept, words] = as_in_debian(*rule);
    if (!words.empty()) remark(kept ? RemarkKind::Note : RemarkKind::LeftOut, words);
    if (!kept) return {};
    crontab_.entries.push_back(
        {number_, comment_, *kept, timezone_, user, std::move(command), std::move(input), environment_of(user)});
    return {};
  }

  /// The first source to set a name wins. `LANG`, `TMPDIR` and `TZ` override what a task would get and cron's command
  /// does not.
  [[nodiscard]] Variables environment_of(const std::string& user) const {
    Variables env = variables_;
    env["LOGNAME"] = user;
    env.insert({{"SHELL", "/bin/sh"}, {"PATH", "/usr/bin:/bin"}});
    for (const auto& variable : origin_.environment) {
      if (variable.first != "HOME") env.insert(variable);
    }
    env.insert({{"LANG", ""}, {"TMPDIR", "/tmp"}});
    if (timezone_ != origin_.timezone) env.emplace("TZ", origin_.timezone);
    return env;
  }

  const CrontabOrigin& origin_;
  Crontab crontab_;
  std::size_t number_ = 0;
  std::string comment_;
  std::string timezone_;
  Variables variables_;
  Bytes variable_bytes_ = 0;
  std::map<std::string, std::size_t> spoiled_;  ///< The line of each variable that could not be read.
};

}  // namespace

Result<Crontab> read_crontab(std::string_view bytes, const CrontabOrigin& origin) {
  if (std::ssize(bytes) > kLargestCrontab)
    return std::unexpected("it is over the limit of " + format_size(kLargestCrontab));
  const std::string text = crontab_text(bytes);
  if (text.contains('\0')) return std::unexpected("it is not text; save it as UTF-8");
  const auto lines = crontab_lines(text);
  const auto has_user_column = find_user_column(lines, origin.has_user_column);
  if (!has_user_column) return std::unexpected(has_user_column.error());
  return CrontabReader(origin, *has_user_column).read(lines);
}

Variables read_environment_file(std::string_view text) {
  Variables env;
  for (std::string_view line : crontab_lines(text)) {
    if (line.starts_with("export ")) take_word(line);
    // PAM takes any '#' for the start of a comment.
    const auto read = read_assignment(line.substr(0, line.find('#')));
    if (read && *read && check_plain_text(line)) env[(*read)->name] = (*read)->value;
  }
  return env;
}

}  // namespace dagward::crontab
