#include "kubernetes/following/pod_attempt.hpp"

#include <fmt/core.h>

#include <system_error>

#include "dagward/kubernetes/volume_notes.hpp"
#include "dagward/model/definition/pod_override.hpp"
#include "dagward/os/machine.hpp"
#include "kubernetes/pod/pod_names.hpp"

namespace dagward::kubernetes {

PodAttempt::PodAttempt(PodContext& context, NamespacePods& pods, PodAssignment assignment,
                       const AttemptListener& listener)
    : context_(context),
      pods_(pods),
      assignment_(std::move(assignment)),
      listener_(listener),
      pod_(context.client, pods,
           assignment_.pod ? assignment_.pod->name : pod_name(context.installation.id, assignment_.launch),
           assignment_.pod ? assignment_.pod->uid : "", [this] { wake(); }) {
  if (assignment_.pod) {
    take_handle(*assignment_.pod);
    note_committed();
  } else {
    start_.emplace(context_, assignment_.launch, pods_, pod_, [this] { wake(); });
  }
  wake();
}

void PodAttempt::reconcile(const std::optional<PodHandle>& committed) {
  if (committed) note_committed();
  // A handle that was never stored may have grown old while the database was away, and would leave the task less time.
  if (handle_ && !committed_at_) make_handle();
  placement_.reset();
  has_asked_for_job_ = false;
  if (report_) listener_.report(*report_);
  if (!outcome_) return wake();
  tell_placement({});
  listener_.outcome(*outcome_);
}

void PodAttempt::note_committed() {
  if (handle_ && !committed_at_) committed_at_ = os::now().steady;
  wake();
}

void PodAttempt::take_job(Result<worker::Job> job) {
  if (outcome_ || !link_ || std::exchange(has_taken_job_, true)) return;
  // A job is asked for only when the worker has said that it has none, so the task has not begun.
  if (!job) return end(Ending{Reason::StartError, std::move(job.error())});
  const bool has_run_volume = pod_.status()->has_run_volume;
  if (has_run_volume && !context_.installation.is_temporary) note_run_folder();
  link_->send_job({.job = std::move(*job), .ends_by = ends_by_, .has_run_volume = has_run_volume});
  wake();
}

void PodAttempt::note_run_folder() const try {
  VolumeNotes(context_.installation.volume_notes).add({run_folder(), pod_.name_space()});
} catch (const std::system_error& error) {
  listener_.warning(fmt::format("the folder {} may stay on the 'run_volume' for good: {}", run_folder(), error.what()));
}

std::optional<ExecCommand> PodAttempt::place_for_volume_work() const {
  if (!outcome_ || !link_ || !link_->facts().is_heard) return std::nullopt;
  if (!pod_.status()->has_run_volume || pod_.status()->deleted_by) return std::nullopt;
  return ExecCommand{pod_.name_space(), pod_.name(), std::string(kTaskContainer)};
}

void PodAttempt::stop() {
  is_stop_wanted_ = true;
  wake();
}

bool PodAttempt::dismiss_worker() {
  if (!link_ || !outcome_) return false;
  link_->dismiss();
  return link_->facts().is_heard && !pod_.status()->has_sidecars && !pod_.status()->deleted_by;
}

void PodAttempt::release() {
  is_released_ = true;
  start_.reset();
  timer_ = {};
  const bool is_own = !is_foreign() || link_.has_value();
  // With no stream, the worker of an unwanted pod goes on SIGTERM.
  if (!outcome_) link_.reset();
  pod_.release(!outcome_, is_own);
}

bool PodAttempt::is_foreign() const {
  const PodStatus* pod = pod_.status();
  return pod != nullptr && !pod->installation.empty() && pod->installation != context_.installation.id;
}

void PodAttempt::wake() {
  if (outcome_ || is_released_ || std::exchange(is_awake_, true)) return;
  timer_ = context_.loop.after({}, [this] { advance(); });
}

void PodAttempt::advance() {
  is_awake_ = false;
  Deadlines clock(os::now().steady);
  if (link_ && std::exchange(watched_since_, pods_.in_step_since()) != watched_since_) link_->hurry();
  pod_.check_if_unwatched(clock);
  Step step = start_ ? advance_start(clock) : Step();
  if (!start_) step = advance_end(clock);
  if (step.action == Step::Action::End) return end(step.ending);
  // Until the worker answers, what an earlier daemon has stored may still hold, and its incident must stay open.
  const bool is_unknown =
      assignment_.pod && !placement_ && step.obstacle.empty() && !(link_ && link_->facts().is_heard);
  if (!is_unknown) tell_placement(step);
  if (!is_awake_ && clock.next() != Deadlines::kNever)
    timer_ = context_.loop.after(clock.next() - clock.now(), [this] { advance(); });
}

Step PodAttempt::advance_start(Deadlines& clock) {
  Step step = start_->advance(is_stop_wanted_, link_ ? link_->obstacle() : std::nullopt, clock);
  if (pod_.is_being_replaced()) link_.reset();
  if (step.action != Step::Action::Follow) return step;
  follow(clock);
  // Until the worker has answered, the attempt can still end at once if its pod turns out to be out of reach.
  if (link_->facts().is_heard) make_handle();
  return step;
}

Step PodAttempt::advance_end(Deadlines& clock) {
  const WorkerFacts worker = link_ ? link_->facts() : WorkerFacts{.heard_at = clock.now()};
  Step step = step_towards_end({.handle = *handle_,
                                .ends_by = ends_by_,
                                .committed_at = committed_at_,
                                .memory = assignment_.launch.dag->tasks.at(assignment_.launch.spec).memory,
                                .watch_failure = pods_.failure(),
                                .watched_since = pods_.in_step_since(),
                                .pod = pod_.status(),
                                .is_pod_gone = pod_.is_gone(),
                                .is_foreign = is_foreign(),
                                .confirmed_at = pod_.confirmed_at(),
                                .worker = worker},
                               clock);
  if (step.action == Step::Action::Follow || step.action == Step::Action::Confirm) follow(clock);
  if (step.action == Step::Action::Confirm) pod_.confirm(clock);
  if (step.action == Step::Action::Dismiss) link_->dismiss();
  if (step.action == Step::Action::End) return step;
  if (worker.is_heard || step.is_unproved) listener_.heard(key());
  if (is_stop_wanted_ && link_) {
    link_->stop();
    // The kubelet may be able to end a pod that no stream reaches.
    if (step.is_unproved) pod_.ask_for_deletion(clock);
  } else if (worker.needs_job && committed_at_ && !std::exchange(has_asked_for_job_, true)) {
    listener_.job_wanted(key());
  }
  return step;
}

worker::PodSession PodAttempt::make_session(const std::string& uid) const {
  return {key(), uid, assignment_.log, assignment_.max_log_size};
}

void PodAttempt::follow(Deadlines& clock) {
  if (!link_) {
    link_.emplace(
        context_.client,
        ExecCommand{pod_.name_space(), pod_.name(), std::string(kTaskContainer), worker::PodLayout().stream_command()},
        make_session(pod_.status()->uid), [this](const worker::PodNews& news) { take_news(news); });
  }
  link_->keep_open(clock);
}

void PodAttempt::make_handle() {
  const Launch& launch = assignment_.launch;
  const Task& task = launch.dag->tasks.at(launch.spec);
  const Instant now = os::now();
  const SteadyTime end = std::min({now.steady + task.timeout, launch.run_deadline.value_or(Deadlines::kNever),
                                   launch.poll_deadline.value_or(Deadlines::kNever)});
  const PodStatus& pod = *pod_.status();
  take_handle(
      {.name_space = pod_.name_space(),
       .name = pod.name,
       .uid = pod.uid,
       .node = pod.node,
       .ends_by = now.wall + worker::longest_pod_attempt(std::max(end - now.steady, Duration()), task.kill_grace)});
  start_.reset();
}

void PodAttempt::take_handle(const PodHandle& handle) {
  const Instant now = os::now();
  handle_ = handle;
  ends_by_ = now.steady + (handle.ends_by - now.wall);
}

void PodAttempt::take_news(const worker::PodNews& news) {
  if (outcome_ || is_released_) return;
  const Launch& launch = assignment_.launch;
  if (!news.warning.empty())
    listener_.warning(fmt::format("run {} of {}: {}: {}", key().run, launch.dag->id, launch.name, news.warning));
  if (news.report) listener_.report(report_.emplace(*news.report));
  wake();
}

void PodAttempt::tell_placement(const Step& step) {
  Placement placement{.key = key(), .pod = handle_, .obstacle = step.obstacle, .is_unproved = step.is_unproved};
  if (placement_ != placement) listener_.placement(placement_.emplace(std::move(placement)));
}

void PodAttempt::end(const std::optional<Ending>& ending) {
  Outcome outcome{.key = key(), .stopped = true};
  if (link_ && link_->session().outcome()) {
    outcome = *link_->session().outcome();
  } else if (ending->reason) {
    outcome = link_ ? link_->session().outcome_without_worker(*ending->reason, ending->cause)
                    : make_session("").outcome_without_worker(*ending->reason, ending->cause);
  }
  if (ending && ending->reason) {
    outcome.reason = ending->reason;
    outcome.cause = ending->cause;
    outcome.cause_is_last_line = false;
  }
  if (pod_.status() != nullptr) outcome.image_digest = pod_.status()->image_digest;
  // A stream that stayed open could add to the log after its size has been told.
  if (link_ && !link_->session().outcome() && !link_->facts().needs_job) link_->hang_up();
  start_.reset();
  timer_ = {};
  // The handle goes first, since the daemon tells by it where the log is.
  if (handle_ && (!placement_ || !placement_->pod)) tell_placement({});
  listener_.heard(key());
  listener_.outcome(outcome_.emplace(std::move(outcome)));
}

}  // namespace dagward::kubernetes
