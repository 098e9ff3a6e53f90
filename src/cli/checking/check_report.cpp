#include "cli/checking/check_report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/framework/terminal.hpp"
#include "dagward/dagfile/dagfile.hpp"
#include "dagward/dagfile/folder.hpp"
#include "dagward/model/text.hpp"

namespace dagward::cli {
namespace {

using dagfile::DagChange;

bool breaks_dag(const DagChange& change) { return change.kind == DagChange::Kind::Broken; }

std::int64_t count_invalid(const CheckReport& report) {
  return std::ranges::count_if(report.checked.files, [](const auto& file) { return !file.diagnostics.empty(); });
}

template <class Predicate>
std::int64_t count_changes(const CheckReport& report, Predicate predicate) {
  return report.changes ? std::ranges::count_if(*report.changes, predicate) : 0;
}

Json file_json(const CheckReport& report, const std::string& path, const dagfile::Checked& file) {
  Json errors = Json::array();
  for (const dagfile::Diagnostic& each : file.diagnostics)
    errors.push_back({{"file", each.file}, {"line", each.line}, {"column", each.column}, {"message", each.message}});
  Json json = {{"file", path}, {"id", file.id}, {"valid", file.diagnostics.empty()}, {"errors", errors}};
  if (report.changes) json["changes"] = Json::array();
  return json;
}

Json change_json(const DagChange& change) {
  const auto text_or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return {{"kind", name_of(change.kind)},
          {"dag", change.dag},
          {"message", change.message},
          {"remedy", text_or_null(change.remedy)},
          {"loss", !change.accept_line.empty()},
          {"accepted", change.is_accepted},
          {"accept_line", text_or_null(change.accept_line)}};
}

void print_passed_over(const CheckReport& report) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const auto& [path, reason] : report.passed_over) by_reason[reason].push_back(one_line(path));
  for (const auto& [reason, paths] : by_reason) {
    print_line(fmt::format("{} {} {}: {}", styled("passed over", Tone::Faint),
                           reason == dagfile::kIgnoreFileName ? "by" : "as belonging to", reason, some_of(paths)));
  }
}

void print_change(const DagChange& change) {
  const std::string label = change.is_open_loss() ? styled("loss    ", Tone::Bad)
                            : breaks_dag(change)  ? styled("broken  ", Tone::Bad)
                            : change.is_accepted  ? styled("accepted", Tone::Notable)
                                                  : styled("change  ", Tone::Faint);
  print_line(fmt::format("{}  {}: {}", label, change.dag, change.message));
  // Other shards stop the DAG until somebody acts, even if they are meant.
  const bool needs_remedy = !change.is_accepted || change.kind == DagChange::Kind::Shards;
  if (!change.remedy.empty() && needs_remedy) print_line(fmt::format("{:10}{}", "", change.remedy));
  if (change.is_open_loss()) {
    print_line(
        fmt::format("{:10}If it is meant, add a line '{}' to {}.", "", change.accept_line, dagfile::kAcceptFileName));
  }
}

std::string verdict_of(const CheckReport& report) {
  const std::string all = count_of(std::ssize(report.checked.files), "DAG file");
  const std::int64_t invalid = count_invalid(report);
  std::vector<std::string> parts{invalid == 0 ? all : fmt::format("{} of {}", invalid, all)};
  if (report.changes) parts.push_back(count_of(std::ssize(*report.changes), "change"));
  if (const auto losses = count_changes(report, &DagChange::is_open_loss); losses > 0)
    parts.push_back(fmt::format("{} with a loss", losses));
  if (const auto broken = count_changes(report, breaks_dag); broken > 0)
    parts.push_back(fmt::format("{} that would break a DAG", broken));
  const std::string word =
      report.has_passed() ? styled("ok", Tone::Good) : styled(invalid > 0 ? "invalid" : "unsafe", Tone::Bad);
  return fmt::format("{}: {}", word, fmt::join(parts, ", "));
}

}  // namespace

bool CheckReport::has_passed() const {
  return count_invalid(*this) + count_changes(*this, &DagChange::is_open_loss) + count_changes(*this, breaks_dag) == 0;
}

Json check_json(const CheckReport& report) {
  Json json = Json::array();
  std::map<std::string_view, std::size_t> places;
  for (const std::string& path : report.checked.paths) {
    const std::size_t place = places[path] = json.size();
    json.push_back(file_json(report, path, report.checked.files[place]));
  }
  for (const DagChange& change : report.changes ? std::span(*report.changes) : std::span<const DagChange>()) {
    const auto [place, is_new] = places.emplace(change.file, json.size());
    if (is_new) json.push_back(file_json(report, change.file, {.id = change.dag}));
    json[place->second]["changes"].push_back(change_json(change));
  }
  for (const auto& [path, reason] : report.passed_over) {
    json.push_back(file_json(report, path, {}));
    json.back()["passed_over"] = reason;
  }
  return json;
}

void print_mistakes(const CheckReport& report) {
  const auto mistakes = dagfile::distinct_diagnostics(report.checked.files);
  if (!mistakes.empty()) print_error(dagfile::render(mistakes) + "\n");
}

void print_findings(const CheckReport& report) {
  print_passed_over(report);
  if (report.changes) std::ranges::for_each(*report.changes, print_change);
  print_line(verdict_of(report));
}

}  // namespace dagward::cli
