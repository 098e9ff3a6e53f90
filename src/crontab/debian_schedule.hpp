#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace dagward::crontab {

/// A schedule of a crontab, written so that Dagward reads it as Debian's cron does.
struct DebianSchedule {
  std::optional<std::string> rule;  ///< There is none if cron never fires it.
  std::string remark;               ///< It is empty if the schedule means the same to both as it stands.
};

/// `rule` must be a valid schedule of Dagward's, with single spaces between its fields.
DebianSchedule as_in_debian(const std::string& rule);

/// Returns how many more words of a schedule, such as other schedulers take, come before the command.
std::size_t count_extra_fields(std::string_view command);

}  // namespace dagward::crontab
