#include "store/run_conditions.hpp"

#include <fmt/core.h>

#include "store/cells.hpp"

namespace dagward::store {
namespace {

constexpr std::string_view kHasFailed = "(runs.state = 'failed' OR runs.doomed AND runs.ended_at IS NULL)";

constexpr std::string_view kHasCause =
    "(strpos(lower(runs.cause), lower({0})) > 0 OR EXISTS (SELECT FROM tasks caused "
    "WHERE caused.run = runs.id AND caused.cause <> '' AND strpos(lower(caused.cause), lower({0})) > 0))";

/// A called run's failure counts for its caller, so the run is in no group itself.
constexpr std::string_view kIsInGroup = R"(runs.id IN (
  SELECT member.id FROM incidents, jsonb_array_elements(incidents.groups) AS membership, runs member
  WHERE (membership ->> 'group')::bigint = {0} AND member.dag = incidents.dag AND member.parent IS NULL
    AND (member.id = (membership ->> 'first_run')::bigint OR member.ended_at IS NULL
         OR member.ended_at >= (membership ->> 'joined_at')::timestamptz)
    AND (incidents.resolved_at IS NULL OR member.created_at <= incidents.resolved_at)))";

constexpr std::string_view kIsUndone = R"(
  NOT (runs.for_slot AND runs.interval_start < runs.interval_end AND EXISTS (
    SELECT FROM spans WHERE spans.dag = runs.dag AND spans.state IN ('done', 'accepted')
      AND span_start < runs.interval_end AND span_end > runs.interval_start
    HAVING range_agg(tstzrange(span_start, span_end, '(]')) @> tstzrange(runs.interval_start, runs.interval_end, '(]')))
  AND NOT (runs.file IS NOT NULL AND EXISTS (
    SELECT FROM runs later WHERE later.dag = runs.dag AND later.state = 'success' AND later.id > runs.id
                             AND later.file = runs.file)))";

}  // namespace

Statement condition_on_runs(const RunFilter& filter, const ChosenDags& dags) {
  const Selectors& selectors = filter.selectors;
  Statement condition{"true"};
  const auto require = [&](std::string_view sql) { condition.sql.append(" AND ").append(sql); };
  const auto require_of = [&](const Cell& value, std::string_view sql) {
    if (!value) return;
    condition.parameters.push_back(value);
    require(fmt::format(fmt::runtime(sql), fmt::format("${}", condition.parameters.size())));
  };
  require_of(cell(filter.dag), "runs.dag = {0}");
  require_of(dags ? array_cell(*dags) : Cell(), "runs.dag = ANY ({0}::text[])");
  require_of(cell(filter.state), "runs.state = {0}");
  require_of(cell(filter.backfill), "runs.backfill = {0}");
  require_of(cell(filter.before), "runs.id < {0}");
  require_of(cell(selectors.since), "(runs.ended_at >= {0} OR runs.ended_at IS NULL AND runs.created_at >= {0})");
  require_of(cell(selectors.cause), kHasCause);
  require_of(cell(selectors.group), kIsInGroup);
  if (selectors.failed || selectors.group) require(kHasFailed);
  if (filter.unfinished) require("runs.ended_at IS NULL");
  if (filter.undone) require(kIsUndone);
  return condition;
}

}  // namespace dagward::store
