// The API's commands that start or change runs.

#include "daemon/service/service_parts.hpp"
#include "daemon/watching/file_by_hand.hpp"
#include "dagward/model/json.hpp"
#include "dagward/model/text.hpp"

namespace dagward::daemon {
namespace {

constexpr std::size_t kLongestKey = 512;

class RunCommandsImpl : public api::RunCommands {
 public:
  explicit RunCommandsImpl(const ServiceParts& parts)
      : access_(parts.access), reader_(parts.reader), home_(parts.home) {}

  Answer<Triggered> trigger(TriggerRequest request, const std::string& actor) override {
    if (const auto seen = access_.load_saved_dags(); !seen) return std::unexpected(seen.error());
    std::unique_lock one_at_a_time(key_mutex_, std::defer_lock);
    if (const auto& key = request.key) {
      if (key->empty() || key->size() > kLongestKey)
        return refuse(Refusal::Kind::Invalid, "a key must have from 1 to 512 bytes");
      one_at_a_time.lock();
      if (const auto settled = access_.wait_for_earlier_commits(); !settled) return std::unexpected(settled.error());
      const auto earlier = access_.read([&] { return reader_.run_with_key(request.dag, *key); });
      if (!earlier) return std::unexpected(earlier.error());
      if (*earlier) return Triggered{**earlier, false};
    }
    const FileByHand file(request.file.value_or(""));
    return access_.ask([&](engine::Engine& engine, Instant now) -> Answer<Triggered> {
      const auto definition = prepare_run(engine, request.dag, request.params);
      const auto id = definition ? engine.trigger(request, actor, now) : std::unexpected(definition.error());
      if (!id) return std::unexpected(id.error());
      file.note_run(engine, request.dag, now);
      return Triggered{*id};
    });
  }

  Answer<> answer(RunId id, const std::string& task, bool approves, const api::SeenRun& seen,
                  const std::string& actor) override {
    // Only a retry can have a task ask another question.
    std::unique_lock no_retry(retry_mutex_, std::defer_lock);
    if (seen.question) {
      no_retry.lock();
      if (auto settled = access_.wait_for_earlier_commits(); !settled) return settled;
      const auto stored = found_run(access_.read([&] { return reader_.task_of_run(id, task); }), id);
      if (!stored) return std::unexpected(stored.error());
      if (!stored->tasks.empty() && stored->tasks.front().state == TaskState::Waiting &&
          stored->tasks.front().question != *seen.question)
        return refuse(Refusal::Kind::Conflict,
                      fmt::format("{} now asks another question; read that first", in_quotes(task)));
    }
    return or_no_such_run(
        access_.ask([&](engine::Engine& engine, Instant now) { return engine.answer(id, task, approves, actor, now); }),
        id);
  }

  Answer<> cancel(RunId id, bool force, const std::string& actor) override {
    return or_no_such_run(
        access_.ask([&](engine::Engine& engine, Instant now) { return engine.cancel(id, force, actor, now); }), id);
  }

  Answer<> retry(RunId id, const std::optional<std::string>& from, bool without_files, const api::SeenRun& seen,
                 const std::string& actor) override {
    const auto stored = found_run(access_.read([&] { return reader_.task_of_run(id, ""); }), id);
    if (!stored) return std::unexpected(stored.error());
    const FileByHand file(stored->record.file.value_or(""));
    return reopen(
        id, seen, [&](engine::Engine& engine, engine::Relative own, engine::Relatives relatives, Instant now) {
          if (auto allowed = file.check_retry(engine, own.run.record, now); !allowed) return allowed;
          return engine.retry(std::move(own.run), {from, own.folder, without_files, std::move(relatives)}, actor, now);
        });
  }

  Answer<> mark_success(RunId id, const std::string& task, const api::SeenRun& seen,
                        const std::string& actor) override {
    return reopen(id, seen,
                  [&](engine::Engine& engine, engine::Relative own, const engine::Relatives& relatives, Instant now) {
                    return engine.mark_success(std::move(own.run), task, actor, now, own.folder, relatives);
                  });
  }

  Answer<std::vector<std::string>> rewind(const std::string& actor) override {
    const std::scoped_lock one_at_a_time(retry_mutex_);
    if (const auto settled = access_.wait_for_earlier_commits(); !settled) return std::unexpected(settled.error());
    const auto future = access_.read([&] { return reader_.future_runs(os::now().wall); });
    if (!future) return std::unexpected(future.error());
    return access_.ask([&](engine::Engine& engine, Instant now) { return engine.rewind(*future, actor, now); });
  }

 private:
  /// The engine cannot tell a run that has ended from one that never existed, so its refusal is checked against the
  /// store.
  Answer<> or_no_such_run(Answer<> answer, RunId id) {
    if (answer || answer.error().kind != Refusal::Kind::Conflict) return answer;
    const auto stored = found_run(access_.read([&] { return reader_.task_of_run(id, ""); }), id);
    return stored ? answer : std::unexpected(stored.error());
  }

  std::optional<engine::Relative> read_to_reopen(RunId id) {
    auto stored = reader_.run_to_retry(id);
    if (!stored) return std::nullopt;
    using enum engine::RunFolder;
    const auto [exists, has_files] =
        worker::TaskAccount(home_.task_service()).look_into(home_.runs() / stored->record.folder);
    return engine::Relative{std::move(*stored), !exists ? Gone : has_files ? HasFiles : Empty};
  }

  /// Gives `command` the run and its relatives as they are stored, with all that was decided about them committed.
  Answer<> reopen(
      RunId id, const api::SeenRun& seen,
      const std::function<Answer<>(engine::Engine&, engine::Relative, engine::Relatives, Instant)>& command) {
    if (auto loaded = access_.load_saved_dags(); !loaded) return loaded;
    const std::scoped_lock one_at_a_time(retry_mutex_);
    if (auto settled = access_.wait_for_earlier_commits(); !settled) return settled;
    auto stored = found_run(access_.read([&] { return read_to_reopen(id); }), id);
    if (!stored) return std::unexpected(stored.error());
    if (seen.ended_at && Json(stored->run.record.ended_at) != *seen.ended_at)
      return refuse(Refusal::Kind::Conflict,
                    fmt::format("run {} has been retried or marked meanwhile; look at it again", id));
    auto relatives = access_.read(
        [&] { return engine::find_relatives(stored->run, std::bind_front(&RunCommandsImpl::read_to_reopen, this)); });
    if (!relatives) return std::unexpected(relatives.error());
    return access_.ask([&](engine::Engine& engine, Instant now) {
      return command(engine, std::move(*stored), std::move(*relatives), now);
    });
  }

  DaemonProxy& access_;
  store::Reader& reader_;
  Home home_;

  /// One retry must not read a run while another is between its read and its commit.
  std::mutex retry_mutex_;
  /// One trigger must not look up a key while another is between its look-up and its commit.
  std::mutex key_mutex_;
};

}  // namespace

std::unique_ptr<api::RunCommands> make_run_commands(const ServiceParts& parts) {
  return std::make_unique<RunCommandsImpl>(parts);
}

}  // namespace dagward::daemon
