// The API's answers about gaps, and the backfills that fill them.

#include <fmt/format.h>

#include <algorithm>

#include "daemon/service/backfill_fingerprint.hpp"
#include "daemon/service/service_parts.hpp"

namespace dagward::daemon {
namespace {

/// A backfill goes on from no more than this many of the latest ones.
constexpr std::int64_t kMostResumedBackfills = 100;

class BackfillServiceImpl : public api::BackfillService {
 public:
  explicit BackfillServiceImpl(const ServiceParts& parts)
      : access_(parts.access), reader_(parts.reader), end_waiters_(parts.end_waiters) {}

  Answer<std::vector<Gap>> gaps(const std::optional<std::string>& dag, const SlotRange& range) override {
    return access_.ask([&](engine::Engine& engine, Instant) { return engine.gaps(dag, range); });
  }

  Answer<std::vector<Gap>> accept_gaps(const std::string& dag, const SlotRange& range,
                                       const std::string& actor) override {
    if (const auto seen = access_.load_saved_dags(); !seen) return std::unexpected(seen.error());
    return access_.ask([&](engine::Engine& engine, Instant now) { return engine.accept_gaps(dag, range, actor, now); });
  }

  Answer<api::BackfillAnswer> start_backfill(BackfillRequest request, const std::optional<std::string>& seen,
                                             const std::string& actor) override {
    if (const auto loaded = access_.load_saved_dags(); !loaded) return std::unexpected(loaded.error());
    const std::scoped_lock one_at_a_time(start_mutex_);
    if (const auto settled = access_.wait_for_earlier_commits(); !settled) return std::unexpected(settled.error());
    const auto earlier = earlier_backfills(request);
    if (!earlier) return std::unexpected(earlier.error());
    const auto last = access_.read([&] { return reader_.last_backfill(request.dag); });
    if (!last) return std::unexpected(last.error());
    auto plans = access_.ask([&](engine::Engine& engine, Instant now) -> Answer<BackfillPlans> {
      const auto definition = prepare_run(engine, request.dag, request.params, request.without_defaults);
      if (!definition) return std::unexpected(definition.error());
      if (seen) {
        BackfillRequest dry = request;
        dry.dry_run = true;
        const auto unchanged = check_fingerprint(*seen, *last, engine.backfill(dry, actor, now, *earlier));
        if (!unchanged) return std::unexpected(unchanged.error());
      }
      return engine.backfill(request, actor, now, *earlier);
    });
    if (!plans) return std::unexpected(plans.error());
    for (PlannedBackfill& plan : *plans) {
      // A refusal now would have the caller start a second one.
      if (const BackfillId id = plan.backfill.record.id; id != 0) plan.backfill = backfill(id).value_or(plan.backfill);
    }
    auto fingerprint = request.dry_run ? std::optional(fingerprint_of(*last, *plans)) : std::nullopt;
    return api::BackfillAnswer{std::move(*plans), std::move(fingerprint)};
  }

  Answer<BackfillView> backfill(BackfillId id) override {
    const auto waited = access_.wait_for_earlier_commits();
    const auto stored = waited ? access_.read([&] { return reader_.backfill(id); }) : std::unexpected(waited.error());
    if (!stored) return std::unexpected(stored.error());
    if (*stored) return **stored;
    return refuse(Refusal::Kind::NotFound,
                  fmt::format("there is no backfill {}; 'dagward why DAG' lists those that are under way", id));
  }

  api::CancelWait wait_for_end(BackfillId id, Duration patience, std::function<void(const Answer<>&)> done) override {
    return end_waiters_.add({WaitingClients::Kind::Backfill, id}, patience,
                            [done = std::move(done)](const WaitingClients::Result& result) {
                              done(result ? Answer<>() : std::unexpected(result.error()));
                            });
  }

  Answer<std::vector<BackfillView>> backfills(const std::string& dag, std::int64_t limit) override {
    if (const auto known = access_.dag_view(dag); !known) return std::unexpected(known.error());
    return access_.read([&] { return reader_.backfills(dag, limit); });
  }

  Answer<> cancel_backfill(BackfillId id, const std::string& actor) override {
    auto answer =
        access_.ask([&](engine::Engine& engine, Instant now) { return engine.cancel_backfill(id, actor, now); });
    if (answer || answer.error().kind != Refusal::Kind::Conflict) return answer;
    const auto stored = backfill(id);
    return stored ? answer : std::unexpected(stored.error());
  }

 private:
  /// Reads the backfills that the request may go on from, which are those that have each of the params that it gives.
  Answer<std::vector<engine::EarlierBackfill>> earlier_backfills(const BackfillRequest& request) {
    if (!request.missing || request.params.empty()) return {};
    return access_.read([&] {
      std::vector<engine::EarlierBackfill> earlier;
      for (const BackfillView& view : reader_.backfills(request.dag, kMostResumedBackfills)) {
        const BackfillRecord& record = view.record;
        if (!std::ranges::includes(record.params, request.params)) continue;
        std::vector<Interval>& succeeded = earlier.emplace_back(record).succeeded;
        const RunFilter filter{.state = RunState::Success, .limit = record.total, .backfill = record.id};
        for (const RunRecord& run : reader_.runs(filter)) succeeded.push_back({run.interval_start, run.interval_end});
      }
      return earlier;
    });
  }

  DaemonProxy& access_;
  store::Reader& reader_;
  WaitingClients& end_waiters_;

  /// One request must not read the DAG's backfills while another is between its read and its commit.
  std::mutex start_mutex_;
};

}  // namespace

std::unique_ptr<api::BackfillService> make_backfill_service(const ServiceParts& parts) {
  return std::make_unique<BackfillServiceImpl>(parts);
}

}  // namespace dagward::daemon
