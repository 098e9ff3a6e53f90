#include "engine/retry/action_details.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"

namespace dagward::engine {
namespace {

/// Says which files a reopened run has now, if they are not those that it had. The text is empty otherwise.
std::string change_of_tree(const Tree& before, const Tree& now) {
  if (before.folder.empty() || now.folder.empty() || before == now) return "";
  if (before.folder == now.folder) return fmt::format("with the files that are now in {}", one_line(now.folder));
  const auto name = [](const Tree& tree) {
    return tree.revision.empty() ? one_line(tree.folder) : "commit " + short_id(tree.revision);
  };
  return fmt::format("in {}, no longer in {}", name(now), name(before));
}

void add_clause(std::string& text, const std::string& clause) {
  text += text.empty() || clause.empty() ? clause : ", " + clause;
}

}  // namespace

std::string retry_detail(const RetryRequest& request, const std::vector<std::string>& remade, const Tree& before,
                         const Tree& now) {
  std::string detail = request.from ? "--from " + *request.from : "";
  if (request.without_files) detail += detail.empty() ? "--without-files" : " --without-files";
  if (!remade.empty())
    add_clause(detail, fmt::format("with {}, whose files the run's folder no longer has", some_of(remade)));
  add_clause(detail, change_of_tree(before, now));
  return detail;
}

std::string mark_detail(const std::string& task, const Tree& before, const Tree& now) {
  std::string detail = task + " success";
  add_clause(detail, change_of_tree(before, now));
  return detail;
}

}  // namespace dagward::engine
