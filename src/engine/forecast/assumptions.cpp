#include "engine/forecast/assumptions.hpp"

namespace dagward::engine {

void Assumptions::report(Duration assumed, Forecast& forecast) const {
  using enum Assumption::Kind;
  const std::map<Assumption::Kind, std::string> texts{
      {UnknownDuration, "These tasks have no known duration, so each is played as " + format_duration(assumed)},
      {Overdue, "These tasks have run for longer than expected, and are played as ending now"},
      {Approval, "These approvals are given at once"},
      {Poll, "These polls take as many tries as in their last run"},
      {Matrix, "These matrices are made at run time, and get the instances of their last run, or else one"},
      {Pod, "The pods of these tasks start at once"},
      {Watch, "No further file starts a run of these DAGs"},
      {Paused, "These DAGs stay paused"},
      {Broken, "These DAGs stay broken"},
      {Retired, "These DAGs have no file in the folder, and retire"}};
  for (const auto& [kind, subjects] : subjects_) {
    Assumption& assumption = forecast.assumptions.emplace_back(kind, texts.at(kind));
    for (const auto& [subject, detail] : subjects)
      assumption.subjects.push_back({subject.first, subject.second, detail});
  }
}

}  // namespace dagward::engine
