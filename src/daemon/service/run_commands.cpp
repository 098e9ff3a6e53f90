// The API's commands that start or change runs.

#include <algorithm>

#include "daemon/service/service_parts.hpp"
#include "daemon/watching/file_by_hand.hpp"
#include "dagward/model/json.hpp"
#include "dagward/model/text.hpp"

namespace dagward::daemon {
namespace {

constexpr std::size_t kLongestKey = 512;

struct RunToReopen {
  std::unique_lock<std::mutex> lock;  ///< It keeps other retries and marks from reading until this one is committed.
  engine::Relative own;
  engine::Relatives relatives;
};

Answer<> check_task_state(const StoredRun& run, const std::string& id, const api::SeenRun& seen) {
  const auto task = std::ranges::find(run.tasks, id, &TaskRecord::id);
  if (!seen.state || task == run.tasks.end() || task->state == *seen.state) return {};
  return refuse(Refusal::Kind::Conflict, fmt::format("{} has gone from {} to {} meanwhile; look at it again",
                                                     in_quotes(id), name_of(*seen.state), name_of(task->state)));
}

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
      const auto definition = prepare_run(engine, request.dag, request.params, request.without_defaults);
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
    if (seen.question || seen.last_action) {
      no_retry.lock();
      if (auto settled = access_.wait_for_earlier_commits(); !settled) return settled;
      if (auto unchanged = check_last_action(id, seen); !unchanged) return unchanged;
    }
    if (seen.question) {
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

  Answer<> cancel(RunId id, bool force, const api::SeenRun& seen, const std::string& actor) override {
    std::unique_lock no_retry(retry_mutex_, std::defer_lock);
    if (seen.last_action) {
      no_retry.lock();
      if (auto settled = access_.wait_for_earlier_commits(); !settled) return settled;
      if (auto unchanged = check_last_action(id, seen); !unchanged) return unchanged;
    }
    return or_no_such_run(
        access_.ask([&](engine::Engine& engine, Instant now) { return engine.cancel(id, force, actor, now); }), id);
  }

  Answer<> retry(RunId id, const std::optional<std::string>& from, bool without_files, const api::SeenRun& seen,
                 const std::string& actor) override {
    auto stored = read_to_reopen(id, seen);
    if (!stored) return std::unexpected(stored.error());
    const FileByHand file(stored->own.run.record.file.value_or(""));
    return access_.ask([&](engine::Engine& engine, Instant now) {
      auto& [run, folder] = stored->own;
      if (auto allowed = file.check_retry(engine, run.record, now); !allowed) return allowed;
      return engine.retry(std::move(run), {from, folder, without_files, std::move(stored->relatives)}, actor, now);
    });
  }

  Answer<> mark_success(RunId id, const std::string& task, const api::SeenRun& seen,
                        const std::string& actor) override {
    auto stored = read_to_reopen(id, seen);
    if (!stored) return std::unexpected(stored.error());
    if (auto unchanged = check_task_state(stored->own.run, task, seen); !unchanged) return unchanged;
    return access_.ask([&](engine::Engine& engine, Instant now) {
      return engine.mark_success(std::move(stored->own.run), task, actor, now, stored->own.folder, stored->relatives);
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

  /// The caller holds `retry_mutex_`, and has waited for the earlier commits.
  Answer<> check_last_action(RunId id, const api::SeenRun& seen) {
    if (!seen.last_action) return {};
    const auto later = access_.read([&] { return reader_.actions_of_run(id, *seen.last_action); });
    if (!later) return std::unexpected(later.error());
    for (const Action& action : *later) {
      if (action.verb != "retry" && action.verb != "mark" && action.verb != "cancel") continue;
      return refuse(Refusal::Kind::Conflict, fmt::format("run {} has had a {} by {} meanwhile; look at it again", id,
                                                         action.verb, action.actor));
    }
    return {};
  }

  std::optional<engine::Relative> read_run(RunId id) {
    auto stored = reader_.run_to_retry(id);
    return stored ? std::optional(engine::Relative{std::move(*stored)}) : std::nullopt;
  }

  /// Finds out what has become of the folders of the run and its relatives.
  Answer<> look_into_folders(RunToReopen& stored) const {
    worker::TaskAccount account(home_.task_service());
    const auto look = [&](engine::Relative& each) {
      using enum engine::RunFolder;
      const auto [exists, has_files] = account.look_into(home_.runs() / each.run.record.folder);
      each.folder = !exists ? Gone : has_files ? HasFiles : Empty;
    };
    try {
      look(stored.own);
      for (auto& [id, relative] : stored.relatives) look(relative);
    } catch (const std::runtime_error& error) {
      return refuse(Refusal::Kind::Unavailable, fmt::format("cannot tell whether run {} still has its files: {}",
                                                            stored.own.run.record.id, error.what()));
    }
    return {};
  }

  /// Reads the run and its relatives once all that was decided about them is committed.
  Answer<RunToReopen> read_to_reopen(RunId id, const api::SeenRun& seen) {
    if (const auto loaded = access_.load_saved_dags(); !loaded) return std::unexpected(loaded.error());
    std::unique_lock one_at_a_time(retry_mutex_);
    if (const auto settled = access_.wait_for_earlier_commits(); !settled) return std::unexpected(settled.error());
    auto own = found_run(access_.read([&] { return read_run(id); }), id);
    if (!own) return std::unexpected(own.error());
    if (seen.ended_at && Json(own->run.record.ended_at) != *seen.ended_at)
      return refuse(Refusal::Kind::Conflict,
                    fmt::format("run {} has been retried or marked meanwhile; look at it again", id));
    if (const auto unchanged = check_last_action(id, seen); !unchanged) return std::unexpected(unchanged.error());
    auto relatives = access_.read(
        [&] { return engine::find_relatives(own->run, std::bind_front(&RunCommandsImpl::read_run, this)); });
    if (!relatives) return std::unexpected(relatives.error());
    RunToReopen stored{std::move(one_at_a_time), std::move(*own), std::move(*relatives)};
    if (const auto looked = look_into_folders(stored); !looked) return std::unexpected(looked.error());
    return stored;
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
