// The API's views of all DAGs at once. The loop only copies what it knows, and the handler's thread does the rest.

#include "daemon/fleet/fleet_service.hpp"

#include "daemon/fleet/hold_ups.hpp"
#include "dagward/engine/coverage_days.hpp"

namespace dagward::daemon {
namespace {

/// No zone's date is further than this from that of UTC, with a whole day to spare.
constexpr std::chrono::days kReachOfZones(2);

class FleetServiceImpl : public api::FleetService {
 public:
  FleetServiceImpl(const ServiceParts& parts, api::DagService& dags) : access_(parts.access), dags_(dags) {}

  Answer<CoverageTable> coverage(const std::optional<std::string>& dag, std::optional<Date> last_day,
                                 std::chrono::days length) override {
    CoverageTable table;
    const auto states = access_.ask([&](const engine::Engine& engine, Instant now) {
      table.last_day = last_day.value_or(std::chrono::floor<std::chrono::days>(now.wall));
      return engine.slot_states(dag, {table.last_day - length - kReachOfZones, table.last_day + kReachOfZones}, now);
    });
    if (!states) return std::unexpected(states.error());
    if (!last_day && !states->empty())
      table.last_day = engine::today_of(*std::ranges::max_element(*states, {}, engine::today_of));
    table.first_day = table.last_day - length + std::chrono::days(1);
    table.dags.reserve(states->size());
    for (const engine::SlotStates& each : *states)
      table.dags.push_back(engine::days_of(each, table.first_day, table.last_day));
    return table;
  }

  Answer<DagLinks> links() override {
    const auto awaited = access_.ask([](engine::Engine& engine, Instant now) {
      return Answer<std::map<std::string, std::set<std::string>>>(engine.awaited_upstreams(now));
    });
    if (!awaited) return std::unexpected(awaited.error());
    const auto listed = dags_.dags({});
    if (!listed) return std::unexpected(listed.error());
    return link_dags(*listed, *awaited);
  }

 private:
  DaemonProxy& access_;
  api::DagService& dags_;
};

}  // namespace

std::unique_ptr<api::FleetService> make_fleet_service(const ServiceParts& parts, api::DagService& dags) {
  return std::make_unique<FleetServiceImpl>(parts, dags);
}

}  // namespace dagward::daemon
