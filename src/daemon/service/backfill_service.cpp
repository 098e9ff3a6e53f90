// The API's answers about backfills.

#include <fmt/format.h>

#include "daemon/service/service_parts.hpp"

namespace dagward::daemon {
namespace {

class BackfillServiceImpl : public api::BackfillService {
 public:
  explicit BackfillServiceImpl(const ServiceParts& parts)
      : access_(parts.access), reader_(parts.reader), end_waiters_(parts.end_waiters) {}

  Answer<PlannedBackfill> start_backfill(BackfillRequest request, const std::string& actor) override {
    if (const auto seen = access_.load_saved_dags(); !seen) return std::unexpected(seen.error());
    const auto definition =
        access_.ask([&](engine::Engine& engine, Instant) { return prepare_run(engine, request.dag, request.params); });
    if (!definition) return std::unexpected(definition.error());
    auto plan = engine::plan_backfill(**definition, request, os::now().wall);
    if (!plan) return plan;
    BackfillRecord& record = plan->backfill.record;
    if (request.missing) {
      const auto done = access_.read([&] { return reader_.succeeded_slots(request.dag, record.first, record.last); });
      if (!done) return std::unexpected(done.error());
      plan->left_out = std::ssize(plan->slots);
      std::erase_if(plan->slots, [&](const Interval& slot) { return done->contains(slot.end); });
      plan->left_out -= std::ssize(plan->slots);
    }
    record.total = std::ssize(plan->slots);
    if (plan->slots.empty()) return plan;
    record.first = plan->slots.front().end;
    record.last = plan->slots.back().end;
    if (request.dry_run) return plan;
    const auto id = access_.ask(
        [&](engine::Engine& engine, Instant now) { return engine.backfill(request, plan->slots, actor, now); });
    if (!id) return std::unexpected(id.error());
    record.id = *id;
    // A refusal now would have the caller start a second one.
    plan->backfill = backfill(*id).value_or(plan->backfill);
    return plan;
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
