#include "backfills.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "baselines.hpp"
#include "dagward/model/params.hpp"
#include "dagward/model/text.hpp"
#include "incidents.hpp"
#include "progress.hpp"
#include "values.hpp"

namespace dagward::engine {
namespace {

constexpr std::size_t kMostSlots = 100'000;

/// It is far enough from the year 1 that no zone or interval leads before that, which PostgreSQL would refuse.
constexpr Time kEarliestSlot = std::chrono::sys_days(std::chrono::year(1800) / 1 / 1);

/// A deploy that removes a file and writes it again is over by then.
constexpr Duration kAbsenceUntilGivenUp = 5s;

constexpr std::string_view kBackfillSubject = "backfill ";

/// A bare date is that whole day, which a clock change makes 23 or 25 hours long.
Parsed<Time> parse_end(const std::string& text, const schedule::Zone& zone) {
  auto time = schedule::parse_in_zone(text, zone);
  if (!time || text.size() > std::string_view("2026-01-31").size()) return time;
  const cctz::civil_day day(cctz::convert(std::chrono::floor<std::chrono::seconds>(*time), zone));
  return Time(cctz::convert(cctz::civil_second(day + 1), zone)) - 1us;
}

std::optional<std::string> why_unfit(const DagState& dag, const BackfillRecord& backfill) {
  if (dag.record.retired_at) return fmt::format("{} is gone, or has another id now", one_line(dag.record.path));
  if (!dag.definition) return dag.record.id + " has no valid file";
  if (const auto params = settle_params(*dag.definition, backfill.params); !params)
    return "its params no longer fit the file: " + one_line(params.error(), 2000);
  if (!backfill.ignores_cursors && has_cursors(*dag.definition))
    return "the file has cursors now, and it was not asked for with --ignore-cursors";
  return std::nullopt;
}

void give_up(State& state, const DagState& dag, Backfill& backfill, std::string cause) {
  BackfillRecord& record = backfill.record;
  record.cancelled = true;
  record.cause = std::move(cause);
  state.ledger.save(record);
  const std::string rest = fmt::format("dagward backfill {} --from {} --to {} --missing", record.dag,
                                       format_time(record.first), format_time(record.last));
  raise(state, {dag.record.id, IncidentKind::Orphaned, fmt::format("{}{}", kBackfillSubject, record.id)},
        {.summary = fmt::format("backfill {} of {} is given up after {} of its {}", record.id, record.dag,
                                record.started, count_of(record.total, "slot")),
         .cause = record.cause,
         .steps = {{"Once that is mended, run the rest, with the params that it needs", rest}}});
}

}  // namespace

Answer<PlannedBackfill> plan_backfill(const Dag& dag, const BackfillRequest& request, Time now) {
  using enum Refusal::Kind;
  if (dag.schedules.empty())
    return refuse(Conflict, in_quotes(dag.id) + " has no schedule, so it has no slots to backfill");
  if (!request.ignore_cursors && has_cursors(dag)) {
    return refuse(Conflict, fmt::format("{} has cursors, and a backfill run gets no DAGWARD_CURSOR and moves none; add "
                                        "--ignore-cursors if its tasks work from the interval without one, or else use "
                                        "'dagward cursor set'",
                                        in_quotes(dag.id)));
  }
  const auto zone = schedule::find_zone(dag.timezone);
  const auto slots = zone ? schedule::Schedule::parse(dag.schedules, *zone) : std::unexpected(zone.error());
  if (!slots) return refuse(Conflict, slots.error());
  const auto from = schedule::parse_in_zone(request.from, *zone);
  const auto to = parse_end(request.to, *zone);
  if (!from || !to) return refuse(Invalid, (from ? to : from).error() + " or 2026-01-31");
  if (*from > *to) return refuse(Invalid, "the backfill's start is after its end");
  if (*from < kEarliestSlot) return refuse(Invalid, "a backfill cannot start before the year 1800");

  PlannedBackfill plan;
  plan.timezone = dag.timezone;
  auto slot = slots->next(*from - 1us);
  for (; slot && *slot <= std::min(*to, now); slot = slots->next(*slot)) {
    if (plan.slots.size() == kMostSlots) {
      return refuse(Invalid, "that is over the limit of 100,000 slots for a backfill; those end at " +
                                 schedule::format_in_zone(plan.slots.back().end, *zone));
    }
    plan.slots.push_back({plan.slots.empty() ? slots->previous(*slot).value_or(*slot) : plan.slots.back().end, *slot});
  }
  plan.cut_at_now = slot && *slot <= *to;
  if (plan.slots.empty()) {
    return refuse(Invalid, fmt::format("{} has no slot from {} to {}{}", dag.id, one_line(request.from),
                                       one_line(request.to), plan.cut_at_now ? " that is due yet" : ""));
  }
  BackfillRecord& record = plan.backfill.record;
  record.dag = dag.id;
  record.first = plan.slots.front().end;
  record.last = plan.slots.back().end;
  record.parallel = request.parallel;
  record.created_at = now;
  return plan;
}

BackfillId add_backfill(State& state, DagState& dag, const BackfillRequest& request, std::vector<Interval> slots) {
  if (dag.backfills.empty()) forget_backfill_baselines(state, dag);
  const BackfillRecord record{.id = state.ledger.next_serial(),
                              .dag = dag.record.id,
                              .first = slots.front().end,
                              .last = slots.back().end,
                              .total = std::ssize(slots),
                              .parallel = request.parallel,
                              .params = request.params,
                              .created_at = state.now.wall,
                              .ignores_cursors = request.ignore_cursors};
  state.ledger.save(record);
  state.ledger.add(BackfillPlan{record.id, slots});
  dag.backfills[record.id] = {record, std::move(slots)};
  state.to_admit.insert(dag.record.id);
  return record.id;
}

Backfill* find_backfill(State& state, BackfillId id) {
  for (auto& [name, dag] : state.dags) {
    if (const auto found = dag.backfills.find(id); found != dag.backfills.end()) return &found->second;
  }
  return nullptr;
}

bool has_slots_left(const Backfill& backfill) {
  return !backfill.record.cancelled && backfill.record.started < backfill.record.total;
}

std::optional<BackfillId> overlapping_backfill(const State& state, const DagState& dag, const Variables& params,
                                               const std::vector<Interval>& slots) {
  const auto is_wanted = [&](Time slot) { return std::ranges::binary_search(slots, slot, {}, &Interval::end); };
  for (const auto& [id, other] : dag.backfills) {
    const auto to_come =
        std::span(other.slots)
            .subspan(has_slots_left(other) ? static_cast<std::size_t>(other.record.started) : other.slots.size());
    const auto slot_of = [&](RunId run) { return state.runs.at(run).record.interval_end; };
    if (other.record.params == params && (std::ranges::any_of(to_come, is_wanted, &Interval::end) ||
                                          std::ranges::any_of(other.runs, is_wanted, slot_of)))
      return id;
  }
  return std::nullopt;
}

void cancel_backfill(State& state, Backfill& backfill) {
  backfill.record.cancelled = true;
  state.ledger.save(backfill.record);
  state.to_admit.insert(backfill.record.dag);
  for (const RunId id : std::set(backfill.runs)) halt_run(state, state.runs.at(id), Halt::Cancel);
}

std::optional<Time> give_up_unfit_backfills(State& state, DagState& dag) {
  for (auto& [id, backfill] : dag.backfills) {
    if (!has_slots_left(backfill)) continue;
    if (const auto retired_at = dag.record.retired_at;
        retired_at && std::chrono::abs(state.now.wall - *retired_at) < kAbsenceUntilGivenUp)
      return *retired_at + kAbsenceUntilGivenUp;
    if (auto cause = why_unfit(dag, backfill.record)) give_up(state, dag, backfill, std::move(*cause));
  }
  return std::nullopt;
}

bool is_about_backfill(const Topic& topic) {
  return topic.kind == IncidentKind::Orphaned && topic.subject.starts_with(kBackfillSubject);
}

void drop_unused_params(State& state, DagState& dag, const Dag& earlier) {
  for (auto& [id, backfill] : dag.backfills) {
    backfill.record.params = without_dropped_defaults(backfill.record.params, earlier, *dag.definition);
    state.ledger.save(backfill.record);
  }
}

void end_finished_backfills(State& state, DagState& dag) {
  std::erase_if(dag.backfills, [&](const auto& entry) {
    if (has_slots_left(entry.second) || !entry.second.runs.empty()) return false;
    BackfillRecord record = entry.second.record;
    record.ended_at = state.now.wall;
    state.ledger.save(record);
    state.ledger.note(Notice::Level::Info, fmt::format("backfill {} of {} has ended, after {} of {}{}{}", record.id,
                                                       record.dag, record.started, count_of(record.total, "slot"),
                                                       record.cause.empty() ? "" : ": ", record.cause));
    return true;
  });
}

void move_backfills(State& state, DagState& from, DagState& to) {
  for (auto& [id, backfill] : from.backfills) {
    backfill.record.dag = to.record.id;
    state.ledger.save(backfill.record);
  }
  to.backfills.merge(from.backfills);
}

}  // namespace dagward::engine
