// The API's answers about what is wrong.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <future>

#include "daemon/service/service_parts.hpp"
#include "dagward/model/json.hpp"
#include "dagward/model/text.hpp"

namespace dagward::daemon {
namespace {

bool is_chosen(const Incident& incident, const Selectors& selectors, const ChosenDags& dags) {
  return (!dags || std::ranges::binary_search(*dags, incident.dag)) &&
         (!selectors.failed || incident.kind == IncidentKind::Failed || incident.kind == IncidentKind::Flapping) &&
         (!selectors.since || incident.opened_at >= *selectors.since) &&
         (!selectors.cause || lower_ascii(incident.trouble.cause).contains(lower_ascii(*selectors.cause))) &&
         (!selectors.group || std::ranges::count(incident.groups, *selectors.group, &Membership::group) > 0);
}

/// Lists the newest first.
Answer<std::vector<ListedIncident>> list_open_incidents(const engine::Engine& engine, Instant now) {
  std::vector<ListedIncident> listed;
  for (Incident& incident : engine.open_incidents()) {
    const auto dag = incident.dag.empty() ? DagView() : engine.dag(incident.dag, now);
    const std::optional<Time> silence_end = dag ? dag->record.silenced_until : std::nullopt;
    const bool is_acked = incident.acked_until > now.wall;
    listed.push_back({std::move(incident), is_acked, silence_end > now.wall ? silence_end : std::nullopt});
  }
  std::ranges::sort(listed, std::greater(), [](const ListedIncident& each) { return each.incident.id; });
  return listed;
}

class IncidentServiceImpl : public api::IncidentService {
 public:
  explicit IncidentServiceImpl(const ServiceParts& parts)
      : access_(parts.access), daemon_(parts.daemon), reader_(parts.reader) {}

  Answer<std::vector<Explanation>> why(const std::string& subject) override {
    bool has_failed_incident = false;
    auto points = access_.ask([&](engine::Engine& engine, Instant now) -> Answer<std::vector<Explanation>> {
      const auto dag = engine.dag(subject, now);
      if (!dag) return std::unexpected(dag.error());
      has_failed_incident = std::ranges::count(dag->open_incidents, IncidentKind::Failed) > 0;
      return engine.explain_dag(subject, now);
    });
    if (const auto id = parse_integer(subject); id && !points && points.error().kind == Refusal::Kind::NotFound)
      return why_run(*id);
    if (!points || has_failed_incident) return points;
    const auto latest = access_.read([&] { return reader_.runs({.dag = subject}); });
    if (!latest) return std::unexpected(latest.error());
    if (const auto last = std::ranges::find_if(*latest, [](const RunRecord& run) { return has_ended(run.state); });
        last != latest->end()) {
      std::ranges::copy(explain_tasks(last->id).value_or(std::vector<Explanation>()), std::back_inserter(*points));
    }
    return points;
  }

  Answer<std::vector<ListedIncident>> incidents(std::int64_t most_resolved, const Selectors& selectors) override {
    const auto dags = access_.chosen_dags(selectors);
    if (!dags) return std::unexpected(dags.error());
    auto found = all_incidents(most_resolved);
    if (found)
      std::erase_if(*found, [&](const ListedIncident& each) { return !is_chosen(each.incident, selectors, *dags); });
    return found;
  }

  Answer<Incident> acknowledge(IncidentId id, const std::optional<std::string>& seen,
                               const std::string& actor) override {
    return access_.ask([&](engine::Engine& engine, Instant now) -> Answer<Incident> {
      const std::vector<Incident> open = seen ? engine.open_incidents() : std::vector<Incident>();
      const auto found = std::ranges::find(open, id, &Incident::id);
      if (found != open.end() && found->trouble.cause != seen)
        return refuse(Refusal::Kind::Conflict, fmt::format("incident {} has another cause now; read that first", id));
      if (found != open.end() && found->acked_until > now.wall) return *found;
      return engine.acknowledge(id, actor, now);
    });
  }

  Answer<Time> silence(const std::string& id, Duration span, const std::optional<std::string>& seen,
                       const std::string& actor) override {
    if (const auto loaded = access_.load_saved_dags(); !loaded) return std::unexpected(loaded.error());
    return access_.ask([&](engine::Engine& engine, Instant now) -> Answer<Time> {
      const auto dag = engine.dag(id, now);
      if (!dag) return std::unexpected(dag.error());
      const std::optional<Time> end = dag->record.silenced_until;
      if (seen && (end > now.wall ? Json(end) : Json("")) != *seen) {
        return refuse(Refusal::Kind::Conflict,
                      fmt::format("{} {} meanwhile, so nothing was changed", in_quotes(id),
                                  end > now.wall ? "has been silenced" : "has come to the end of its silence"));
      }
      return engine.silence(id, span, actor, now);
    });
  }

  Answer<std::vector<ChannelTest>> test_channels(const std::optional<std::string>& name,
                                                 const std::string& actor) override {
    auto setup = access_.on_loop([&] { return std::pair(daemon_.config().channels, daemon_.alerts().origin()); });
    if (!setup) return std::unexpected(setup.error());
    const std::vector<alert::Channel>& channels = setup->first;
    if (channels.empty())
      return refuse(Refusal::Kind::Conflict,
                    "no channel is configured, so nobody would be told; add 'channels' to the configuration, and run "
                    "'dagward reload'");
    std::vector<std::string_view> known;
    std::vector<std::future<ChannelTest>> tries;
    for (const alert::Channel& channel : channels) {
      known.push_back(channel.name);
      // `dagward doctor` gives an incident's subject as the name, and that may be one of the channel's recipients.
      if (name && alert::channel_of(*name) != channel.name) continue;
      // If no thread can be had, the channel is tried on this one, in its turn.
      tries.push_back(std::async(std::launch::async | std::launch::deferred, [&] {
        return ChannelTest{channel.name, alert::test_channel(channel, setup->second, actor)};
      }));
    }
    if (tries.empty())
      return refuse(Refusal::Kind::NotFound, fmt::format("there is no channel {}; there is: {}",
                                                         in_quotes(name.value_or("")), fmt::join(known, ", ")));
    std::vector<ChannelTest> results;
    results.reserve(tries.size());
    for (auto& each : tries) results.push_back(each.get());
    return access_.on_loop([&] {
      for (const ChannelTest& result : results) {
        if (result.error.empty()) daemon_.alerts().channel_works(result.channel);
      }
      // A test must work while the database is away, so it does not wait for its record.
      daemon_.record_action(actor, "alert test", name.value_or(""), [](const Answer<>&) {});
      return results;
    });
  }

 private:
  Answer<std::vector<ListedIncident>> all_incidents(std::int64_t most_resolved) {
    auto found = access_.ask(list_open_incidents);
    if (!found || most_resolved == 0) return found;
    return access_.read([&] {
      for (Incident& resolved : reader_.resolved_incidents(most_resolved)) {
        std::erase_if(*found, [&](const ListedIncident& listed) { return listed.incident.id == resolved.id; });
        found->push_back({std::move(resolved)});
      }
      return *found;
    });
  }

  Answer<std::vector<Explanation>> why_run(RunId id) {
    auto points = explain_tasks(id);
    if (!points) return points;
    const auto open = all_incidents(0);
    if (!open) return std::unexpected(open.error());
    // The run's own records do not show that one of its successes is suspect.
    for (const ListedIncident& listed : *open) {
      const Incident& incident = listed.incident;
      if (incident.kind == IncidentKind::Suspect && incident.trouble.run == id)
        points->push_back(engine::explain_incident(incident));
    }
    return points;
  }

  Answer<std::vector<Explanation>> explain_tasks(RunId id) {
    auto active = access_.ask([&](engine::Engine& engine, Instant now) {
      return Answer<std::optional<std::vector<Explanation>>>(engine.explain_run(id, now));
    });
    if (!active || *active) return found_run(std::move(active), id);
    const auto stored = found_run(access_.read([&] { return reader_.run_with_definition(id); }), id);
    if (!stored) return std::unexpected(stored.error());
    std::vector<Explanation> points = engine::explain_ended_run(*stored, os::now().wall);
    if (stored->record.state != RunState::Failed) return points;
    return access_.ask([&](engine::Engine& engine, Instant) -> Answer<std::vector<Explanation>> {
      if (auto commits = engine.explain_commits(stored->record)) points.push_back(std::move(*commits));
      return std::move(points);
    });
  }

  DaemonProxy& access_;
  Daemon& daemon_;
  store::Reader& reader_;
};

}  // namespace

std::unique_ptr<api::IncidentService> make_incident_service(const ServiceParts& parts) {
  return std::make_unique<IncidentServiceImpl>(parts);
}

}  // namespace dagward::daemon
