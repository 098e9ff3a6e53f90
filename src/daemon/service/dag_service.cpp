// The API's answers about DAGs.

#include "daemon/plots/plots.hpp"
#include "daemon/service/service_parts.hpp"

namespace dagward::daemon {
namespace {

/// Gives nothing if the file cannot be read or is too large to show.
std::optional<std::string> present_source(const std::string& path) {
  try {
    // A named pipe by that name must not hold the request.
    std::string text = os::read_at(os::open_file(path, O_RDONLY | O_NONBLOCK), 0, kMiB + 1);
    return std::ssize(text) > kMiB ? std::nullopt : std::optional(std::move(text));
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

/// Counts those of the slots whose work is still not done. It gives nothing if they are too many to count.
std::optional<std::int64_t> gaps_among(const engine::Engine& engine, const MissedSlots& missed) {
  const auto gaps = engine.gaps(missed.dag, {format_time(missed.first), format_time(missed.last)});
  std::int64_t count = 0;
  for (const Gap& gap : gaps.value_or(std::vector<Gap>())) {
    if (!gap.slots) return std::nullopt;
    count += *gap.slots;
  }
  return count;
}

class DagServiceImpl : public api::DagService {
 public:
  explicit DagServiceImpl(const ServiceParts& parts)
      : access_(parts.access), reader_(parts.reader), page_queries_(parts.page_queries) {}

  Answer<std::vector<ListedDag>> dags(const DagFilter& filter) override {
    auto views =
        access_.ask([](engine::Engine& engine, Instant now) { return Answer<std::vector<DagView>>(engine.dags(now)); });
    if (!views) return std::unexpected(views.error());
    const auto chosen = chosen_dags(filter.selectors);
    if (!chosen) return std::unexpected(chosen.error());
    if (const ChosenDags& wanted = *chosen)
      std::erase_if(*views, [&](const DagView& view) { return !std::ranges::binary_search(*wanted, view.record.id); });
    if (filter.only) std::erase_if(*views, [&](const DagView& view) { return !filter.only->contains(view.record.id); });
    std::vector<std::string> ids;
    for (const DagView& view : *views) ids.push_back(view.record.id);
    return access_.read([&] {
      auto recent = reader_.recent_runs(ids);
      auto latest = filter.recent > 0 ? page_queries_.latest_runs(ids, filter.recent)
                                      : std::map<std::string, std::vector<RunListEntry>>();
      std::vector<ListedDag> listed;
      for (const DagView& view : *views) {
        listed.push_back({{view, std::move(recent[view.record.id])}});
        if (filter.recent > 0) listed.back().recent = std::move(latest[view.record.id]);
      }
      return listed;
    });
  }

  Answer<DagDetail> dag(const std::string& id) override {
    const auto view = access_.dag_view(id);
    if (!view) return std::unexpected(view.error());
    const DagRecord& record = view->record;
    return access_.read([&] {
      return DagDetail{{*view, reader_.recent_runs({id})[id]},
                       record.error.empty() ? std::nullopt : present_source(record.path)};
    });
  }

  Answer<std::vector<RunSummary>> history(const std::string& dag, Paging paging) override {
    if (const auto known = access_.dag_view(dag); !known) return std::unexpected(known.error());
    return access_.read([&] { return page_queries_.history(dag, paging); });
  }

  Answer<DagPlots> plots(const PlotFilter& filter) override {
    const auto view = access_.dag_view(filter.dag);
    if (!view) return std::unexpected(view.error());
    return access_.read([&] { return make_plots(page_queries_, view->definition.get(), filter); });
  }

  Answer<std::vector<ListedMissedSlots>> missed_slots(const std::string& dag, std::int64_t limit) override {
    if (const auto known = access_.dag_view(dag); !known) return std::unexpected(known.error());
    const auto stored = access_.read([&] { return page_queries_.missed_slots(dag, limit); });
    if (!stored) return std::unexpected(stored.error());
    return access_.ask([&](engine::Engine& engine, Instant) -> Answer<std::vector<ListedMissedSlots>> {
      std::vector<ListedMissedSlots> listed;
      listed.reserve(stored->size());
      for (const MissedSlots& missed : *stored) listed.push_back({missed, gaps_among(engine, missed)});
      return listed;
    });
  }

  Answer<std::vector<Action>> actions(const std::optional<std::string>& dag, Paging paging) override {
    if (const auto known = dag ? access_.dag_view(*dag) : DagView(); !known) return std::unexpected(known.error());
    return access_.read([&] { return page_queries_.actions(dag, paging); });
  }

  Answer<std::vector<std::string>> set_paused(const std::optional<std::string>& dag, const Selectors& selectors,
                                              bool paused, const std::string& actor) override {
    if (const auto seen = access_.load_saved_dags(); !seen) return std::unexpected(seen.error());
    const auto chosen = chosen_dags(selectors);
    if (!chosen) return std::unexpected(chosen.error());
    return access_.ask(
        [&](engine::Engine& engine, Instant now) { return engine.set_paused(dag, paused, actor, now, *chosen); });
  }

 private:
  Answer<ChosenDags> chosen_dags(const Selectors& selectors) {
    auto chosen = access_.chosen_dags(selectors);
    if (!chosen || !selectors.are_about_runs()) return chosen;
    return access_.read([&] {
      std::vector<std::string> ids = reader_.dags_with_run(selectors);
      if (const ChosenDags& wanted = *chosen)
        std::erase_if(ids, [&](const std::string& id) { return !std::ranges::binary_search(*wanted, id); });
      std::ranges::sort(ids);
      return ChosenDags(std::move(ids));
    });
  }

  DaemonProxy& access_;
  store::Reader& reader_;
  store::WebPageQueries& page_queries_;
};

}  // namespace

std::unique_ptr<api::DagService> make_dag_service(const ServiceParts& parts) {
  return std::make_unique<DagServiceImpl>(parts);
}

}  // namespace dagward::daemon
