#pragma once

#include <span>
#include <string>
#include <vector>

#include "dagward/alert/channel.hpp"

namespace dagward::alert {

/// An alert in words, in the order in which to read them. Each channel lays these out in its own way.
struct Wording {
  std::string title;
  std::string cause;
  std::string url;  ///< The link to the web page that shows the problem.
  std::vector<std::string> notes;
  std::vector<Step> steps;
  std::vector<std::string> listing;   ///< The lines of a report, or those that name a group's DAGs.
  std::vector<std::string> failures;  ///< A line for each failed task, if there are several.
  std::string log;
  std::vector<std::string> commits;  ///< A line for each commit since the last success, newest first.
  std::vector<std::pair<std::string, std::string>> facts;
  std::string footer;

  [[nodiscard]] std::string headline() const { return cause.empty() ? title : title + ": " + cause; }
};

inline constexpr const char* kCommitsLabel = "Commits since the last success";

Wording word(const Alert& alert, const Origin& origin);

/// Whether the alert stands for all the DAGs on a group's page.
inline bool lists_dags(const Alert& alert) { return alert.group && !alert.group->dags.empty(); }

/// Returns the title of a message with several alerts, such as `3 alerts: 2 failed, 1 resolved`.
std::string digest_title(std::span<const Alert> alerts);

}  // namespace dagward::alert
