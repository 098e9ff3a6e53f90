// The API's answers about gaps, and the backfills that fill them.

#include <fmt/format.h>

#include "daemon/service/service_parts.hpp"

namespace dagward::daemon {
namespace {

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

  Answer<BackfillPlans> start_backfill(BackfillRequest request, const std::string& actor) override {
    if (const auto seen = access_.load_saved_dags(); !seen) return std::unexpected(seen.error());
    auto plans = access_.ask([&](engine::Engine& engine, Instant now) {
      const auto definition = prepare_run(engine, request.dag, request.params);
      return definition ? engine.backfill(request, actor, now) : std::unexpected(definition.error());
    });
    if (!plans) return plans;
    for (PlannedBackfill& plan : *plans) {
      // A refusal now would have the caller start a second one.
      if (const BackfillId id = plan.backfill.record.id; id != 0) plan.backfill = backfill(id).value_or(plan.backfill);
    }
    return plans;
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

  Answer<std::vector<BackfillView>> backfills(const std::string& dag) override {
    if (const auto known = access_.dag_view(dag); !known) return std::unexpected(known.error());
    return access_.read([&] { return reader_.backfills(dag); });
  }

  Answer<> cancel_backfill(BackfillId id, const std::string& actor) override {
    auto answer =
        access_.ask([&](engine::Engine& engine, Instant now) { return engine.cancel_backfill(id, actor, now); });
    if (answer || answer.error().kind != Refusal::Kind::Conflict) return answer;
    const auto stored = backfill(id);
    return stored ? answer : std::unexpected(stored.error());
  }

 private:
  DaemonProxy& access_;
  store::Reader& reader_;
  WaitingClients& end_waiters_;
};

}  // namespace

std::unique_ptr<api::BackfillService> make_backfill_service(const ServiceParts& parts) {
  return std::make_unique<BackfillServiceImpl>(parts);
}

}  // namespace dagward::daemon
