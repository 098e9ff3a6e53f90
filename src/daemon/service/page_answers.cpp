// The API service's answers for the web page and for monitors.

#include "daemon/service/api_service.hpp"

namespace dagward::daemon {
namespace {

std::optional<std::string> present_source(const std::string& path) {
  try {
    // A named pipe by that name must not hold the request.
    std::string text = os::read_at(os::open_file(path, O_RDONLY | O_NONBLOCK), 0, kMiB + 1);
    return std::ssize(text) > kMiB ? std::nullopt : std::optional(std::move(text));
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

}  // namespace

using engine::Engine;

Answer<std::string> ApiService::page_url() {
  return on_loop([&] { return daemon_.config().listen ? daemon_.link_base() : ""; });
}

// By way of the loop, so that a daemon that hangs is not called healthy.
bool ApiService::is_healthy() {
  constexpr Duration kFreshness = 250ms;
  const std::scoped_lock one_at_a_time(health_mutex_);
  if (os::now().steady >= health_checked_at_ + kFreshness) {
    is_healthy_ = on_loop([&] { return daemon_.is_healthy(); }).value_or(false);
    health_checked_at_ = os::now().steady;
  }
  return is_healthy_;
}

Answer<Measures> ApiService::measures() {
  return on_loop([&] { return daemon_.measures(); });
}

Answer<DagView> ApiService::dag_view(const std::string& id) {
  return ask([&](Engine& engine, Instant now) { return engine.dag(id, now); });
}

Answer<std::vector<ListedDag>> ApiService::dags(const DagFilter& filter) {
  auto views = ask([](Engine& engine, Instant now) { return Answer<std::vector<DagView>>(engine.dags(now)); });
  if (!views) return std::unexpected(views.error());
  if (filter.only) std::erase_if(*views, [&](const DagView& view) { return !filter.only->contains(view.record.id); });
  std::vector<std::string> ids;
  for (const DagView& view : *views) ids.push_back(view.record.id);
  return read([&] {
    auto recent = reader_.recent_runs(ids);
    auto latest = filter.recent > 0 ? web_.page_queries().latest_runs(ids, filter.recent)
                                    : std::map<std::string, std::vector<RunBrief>>();
    std::vector<ListedDag> listed;
    for (const DagView& view : *views) {
      listed.push_back({{view, std::move(recent[view.record.id])}});
      if (filter.recent > 0) listed.back().recent = std::move(latest[view.record.id]);
    }
    return listed;
  });
}

Answer<DagDetail> ApiService::dag(const std::string& id) {
  const auto view = dag_view(id);
  if (!view) return std::unexpected(view.error());
  const DagRecord& record = view->record;
  return read([&] {
    return DagDetail{{*view, reader_.recent_runs({id})[id]},
                     record.error.empty() ? std::nullopt : present_source(record.path)};
  });
}

Answer<std::vector<RunSummary>> ApiService::history(const std::string& dag, Paging paging) {
  if (const auto known = dag_view(dag); !known) return std::unexpected(known.error());
  return read([&] { return web_.page_queries().history(dag, paging); });
}

Answer<std::vector<MissedSlots>> ApiService::missed_slots(const std::string& dag, std::int64_t limit) {
  if (const auto known = dag_view(dag); !known) return std::unexpected(known.error());
  return read([&] { return web_.page_queries().missed_slots(dag, limit); });
}

Answer<std::vector<Action>> ApiService::actions(const std::optional<std::string>& dag, Paging paging) {
  if (const auto known = dag ? dag_view(*dag) : DagView(); !known) return std::unexpected(known.error());
  return read([&] { return web_.page_queries().actions(dag, paging); });
}

Answer<RunGraph> ApiService::graph(RunId id) {
  return found_run(read([&] { return web_.page_queries().graph(id); }), id);
}

Answer<TaskPage> ApiService::tasks(const TaskFilter& filter) {
  return found_run(read([&] { return web_.page_queries().tasks(filter); }), filter.run);
}

}  // namespace dagward::daemon
