#include "daemon/watching/watch_trouble.hpp"

#include <fmt/core.h>

#include "daemon/host/log.hpp"
#include "dagward/model/text.hpp"

namespace dagward::daemon {
namespace {

IncidentKey key_of(const std::string& dag) { return {dag, IncidentKind::Broken, "watch"}; }

}  // namespace

void WatchTrouble::note_scan(const std::string& folder_problem, const std::string& file_problem, SteadyTime now) {
  const std::string& cause = folder_problem.empty() ? file_problem : folder_problem;
  if (cause.empty()) {
    since_.reset();
    due_.emplace();
    return;
  }
  if (!since_) {
    since_ = now;
    log::warning(fmt::format("{}: {}", dag_, cause));
  }
  if (now - *since_ < grace_) return;
  const bool is_blind = !folder_problem.empty();
  due_ = IncidentDetails{
      .summary = dag_ + (is_blind ? " cannot see the files that it watches" : " cannot run a file that it watches"),
      .cause = cause,
      .notes = {is_blind ? "Once the folder can be read, the files that have come meanwhile get their runs."
                         : "The other files get their runs."},
      .steps = {{"Look at it", "ls -lbL " + shell_word(folder_)}, {"Check everything", "dagward doctor"}}};
}

void WatchTrouble::note_hang(SteadyTime now) {
  since_ = now - grace_;
  note_scan(fmt::format("the folder {} does not answer", one_line(folder_, 4 * kKiB)), "", now);
}

void WatchTrouble::tell(engine::Engine& engine, Instant now) {
  if (!has_news()) return;
  told_ = due_;
  if (told_->cause.empty()) {
    engine.resolve_incident(key_of(dag_), dag_ + " sees all of its files again", now);
  } else {
    engine.raise_incident(key_of(dag_), *told_, now);
  }
}

void WatchTrouble::resolve_others(engine::Engine& engine, const std::function<bool(const std::string&)>& is_watched,
                                  Instant now) {
  for (const Incident& incident : engine.open_incidents()) {
    if (incident.key() == key_of(incident.dag) && !is_watched(incident.dag))
      engine.resolve_incident(incident.key(), incident.dag + " no longer watches a folder", now);
  }
}

}  // namespace dagward::daemon
