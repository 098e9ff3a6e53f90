#include "daemon/forecast/daemon_state.hpp"

#include "dagward/model/json.hpp"

namespace dagward::engine {

// clang-format off
static constexpr void each_field(Limits*, auto visit) {
  using T = Limits;
  visit("workers", &T::workers); visit("memory_budget", &T::memory_budget); visit("start_runs", &T::start_runs);
  visit("start_tasks", &T::start_tasks); visit("start_cleanups", &T::start_cleanups); visit("hold", &T::hold);
  visit("pools", &T::pools); visit("follows_schedules", &T::follows_schedules); visit("max_pods", &T::max_pods);
  visit("has_run_volume", &T::has_run_volume);
  visit("is_trial", &T::is_trial);
}

static constexpr void each_field(WaitingTask*, auto visit) {
  visit("run", &WaitingTask::run); visit("task", &WaitingTask::task); visit("claim", &WaitingTask::claim);
}

static constexpr void each_field(WaitingOrder*, auto visit) {
  visit("tasks", &WaitingOrder::tasks); visit("slot_went_last", &WaitingOrder::slot_went_last);
}
// clang-format on

}  // namespace dagward::engine

namespace dagward::daemon {

std::string DaemonState::serialised() const {
  Json json{{"layout", store::ForecastRows::layout()},
            {"wall", now.wall},
            {"steady", now.steady},
            {"limits", limits},
            {"order", order},
            {"timezone", timezone}};
  json["tables"] = rows.tables;
  return json_text(json);
}

Result<DaemonState> DaemonState::parse(std::string_view text) {
  const Json json = Json::parse(text);
  if (json.at("layout") != store::ForecastRows::layout())
    return std::unexpected("the daemon runs another version of Dagward than this command; restart the daemon");
  DaemonState state;
  json.at("wall").get_to(state.now.wall);
  json.at("steady").get_to(state.now.steady);
  json.at("limits").get_to(state.limits);
  json.at("order").get_to(state.order);
  json.at("timezone").get_to(state.timezone);
  json.at("tables").get_to(state.rows.tables);
  return state;
}

engine::ForecastInputs DaemonState::take_inputs() && {
  const store::ForecastRows taken = std::move(rows);
  return {taken.snapshot(), taken.last_runs(), std::move(limits), now, std::move(order)};
}

}  // namespace dagward::daemon
