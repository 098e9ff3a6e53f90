#include "daemon/storage/postgres_storage.hpp"

#include <fmt/core.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <system_error>
#include <thread>

#include "daemon/home/outage_note.hpp"
#include "daemon/host/log.hpp"
#include "dagward/engine/engine.hpp"
#include "dagward/os/scheduling.hpp"
#include "dagward/store/backup.hpp"
#include "dagward/store/connection_limit.hpp"

namespace dagward::daemon {
namespace {

constexpr Duration kCheckInterval = 15s;
constexpr Duration kShortestPause = 20ms;
constexpr Duration kLongestPause = 1s;
/// A server that starts together with the daemon is usually ready by then, and that is no outage.
constexpr Duration kExternalStartGrace = 2s;
constexpr Duration kEmbeddedStartGrace = 5s;
/// A daemon that died during the outage holds the lock until the server's keepalives have found it gone.
constexpr Duration kLockPatienceAfterOutage = 30s;

/// The statements of a large batch leave memory behind that no other thread could use.
bool is_large(const Changes& changes) {
  constexpr std::size_t kManyTasks = 10'000;
  std::size_t tasks = changes.tasks.size();
  for (const FirstRecords& records : changes.first_records) tasks += records.definition->tasks.size();
  for (const VersionRecord& version : changes.versions) tasks += version.dag->tasks.size();
  return tasks >= kManyTasks;
}

bool is_shortage(const std::system_error& error) {
  return std::ranges::count(std::array{EAGAIN, ENOMEM, EMFILE, ENFILE, ENOSPC, EDQUOT}, error.code().value()) > 0;
}

}  // namespace

PostgresStorage::PostgresStorage(os::Loop& loop, Home home, HomeDatabase& database, bool adopt, Hooks hooks)
    : loop_(loop),
      home_(std::move(home)),
      database_(database),
      hooks_(std::move(hooks)),
      claim_{
          .identity = home_.identity(),
          .holder = fmt::format("pid {} on {}, with the home {}", ::getpid(), os::host_name(), home_.root().string()),
          .adopt = adopt,
          .stalled = [this](const std::string& reason) { loop_.post([this, reason] { listener_.stalled(reason); }); }} {
  if (!database_.is_embedded()) return;
  // A migration that fails is tried again and again, so the backup is made only before the first try.
  claim_.before_upgrade = [this, is_backed_up = false](int version) mutable {
    if (is_backed_up) return;
    const os::Path file = home_.new_backup_path(fmt::format("schema-{}", version));
    store::write_backup(database_.address(), std::nullopt, file);
    is_backed_up = true;
    log::info("the database is about to be upgraded; its backup is " + file.string());
  };
}

PostgresStorage::~PostgresStorage() {
  database_.give_up();
  thread_.stop();
}

void PostgresStorage::open(Listener listener) {
  listener_ = std::move(listener);
  thread_.post([this] {
    // An embedded server inherits this too. Otherwise each step of a commit waits behind the tasks, which then wait for
    // it.
    os::request_short_time_slices(true);
    try {
      open_first();
    } catch (const std::exception& error) {
      loop_.post([this, reason = std::string(error.what())] { hooks_.failed(reason); });
    }
  });
}

void PostgresStorage::commit(Changes changes, Haste haste) {
  thread_.post([this, opening = opening_on_loop_, changes = std::move(changes), haste] {
    if (opening == opening_) write(changes, haste);
  });
  // That thread is often woken on this core, and what the loop does next is meant to be done beside the commit.
  if (haste != Haste::None) std::this_thread::yield();
}

void PostgresStorage::check_soon() {
  if (check_is_posted_.exchange(true)) return;
  thread_.post([this] {
    check_is_posted_ = false;
    if (opening_ > 0) check();
  });
}

/// Waits for as long as the database may yet come, and throws otherwise.
void PostgresStorage::open_first() {
  std::optional<SteadyTime> grace_ends;
  // The embedded server's time counts from its start, since making a new cluster comes first and takes seconds.
  if (!database_.is_embedded()) grace_ends = os::now().steady + kExternalStartGrace;
  std::optional<SteadyTime> taken_since;
  do {
    try {
      const std::optional<std::string> reason = try_to_claim_database();
      if (!reason) return;
      if (!grace_ends) grace_ends = os::now().steady + kEmbeddedStartGrace;
      if (os::now().steady >= *grace_ends) report_loss(*reason);
    } catch (const store::LockedByOtherDaemon&) {
      if (!taken_since) taken_since = os::now().steady;
      if (os::now().steady - *taken_since >= (reported_loss_ ? kLockPatienceAfterOutage : kLockPatience)) throw;
    }
    writer_.close();
  } while (reported_loss_ ? back_off() : database_.pause(kShortestPause));
}

/// Gives the reason for a failure that may pass, and throws for any other.
std::optional<std::string> PostgresStorage::try_to_claim_database() try {
  claim_database();
  return std::nullopt;
} catch (const store::UnusableDatabase&) {
  throw;
} catch (const store::Unavailable& error) {
  return error.what();
} catch (const store::Error& error) {
  // A refusal of a home that has never had a database is a mistake in setting it up, and somebody is there to read it.
  if (claim_.identity.database.empty()) throw store::Error(fmt::format("cannot use the database: {}", error.what()));
  return error.what();
} catch (const std::system_error& error) {
  if (!is_shortage(error)) throw;
  return error.what();
}

void PostgresStorage::claim_database() {
  database_.revive();
  const store::Writer::Opened opened = writer_.open(database_.address(), claim_);
  if (claim_.identity.database != opened.database_id) {
    store::Identity identity = claim_.identity;
    identity.database = opened.database_id;
    home_.remember(identity);
    claim_.identity = std::move(identity);
  }
  claim_.adopt = false;
  if (opened.refusal) abandon({{.id = opened.refusal->run}}, opened.refusal->reason);
  hooks_.claimed();
  announce(false);
}

void PostgresStorage::announce(bool landed) {
  check_condition();
  Snapshot snapshot = writer_.snapshot();
  note_last_incident(snapshot.counters.last_incident);
  // This is also when the embedded server's process becomes known, while its pid file is still there.
  if (database_.lost_file()) check_soon();
  reported_loss_.reset();
  loop_.post([this, opening = ++opening_, snapshot = std::move(snapshot), landed]() mutable {
    opening_on_loop_ = opening;
    listener_.opened(std::move(snapshot), landed);
  });
  watch_connection();
}

// A server that dies closes the connection, so it is noticed at once, and an embedded one is restarted.
void PostgresStorage::watch_connection() {
  thread_.watch_while_idle(writer_.fd(), os::now().steady + kCheckInterval, [this] { check(); });
}

void PostgresStorage::check() {
  std::string reason;
  try {
    database_.address().limit->collect_closed();
    if (!writer_.is_alive()) throw store::Unavailable("it closed the connection");
    if (const auto file = database_.lost_file())
      throw store::Unavailable(fmt::format("{} has been removed, so the embedded server is restarted", file->string()));
    check_condition();
    watch_connection();
    return;
  } catch (const std::runtime_error& error) {
    reason = error.what();
  }
  recover(reason);
}

void PostgresStorage::check_condition() {
  const store::Writer::Condition condition = writer_.check();
  if (std::exchange(condition_, condition) != condition) loop_.post([this, condition] { hooks_.checked(condition); });
}

void PostgresStorage::note_last_incident(IncidentId id) {
  if (std::exchange(noted_incident_, id) != id) write_last_incident(home_, id);
}

// If the server went on at once, it would take the idle core on which the task is about to be woken.
void PostgresStorage::tell_durable() {
  const auto told = std::make_shared<std::promise<void>>();
  loop_.post([this, told] {
    listener_.durable();
    told->set_value();
  });
  told->get_future().wait_for(1ms);
}

void PostgresStorage::write(const Changes& changes, Haste haste) {
  note_last_incident(changes.counters.last_incident);
  std::string reason;
  std::vector<RunRecord> at_fault;
  try {
    try {
      if (haste == Haste::None) {
        writer_.commit(changes);
      } else {
        writer_.commit_step(changes, [this] { tell_durable(); });
      }
      pause_ = {};
      loop_.post([this] { listener_.committed(); });
      if (is_large(changes)) ::malloc_trim(0);
      return;
    } catch (const store::Rejected& error) {
      reason = error.what();
      at_fault = writer_.runs_at_fault(changes);
    }
  } catch (const store::Error& error) {
    reason = error.what();
  }
  in_doubt_ = true;
  recover(reason, at_fault);
}

void PostgresStorage::report_loss(const std::string& reason) {
  if (std::exchange(reported_loss_, reason) != reason) loop_.post([this, reason] { listener_.lost(reason); });
}

/// Returns false if the daemon is stopping.
bool PostgresStorage::back_off() {
  return database_.pause(std::exchange(pause_, std::clamp<Duration>(2 * pause_, kShortestPause, kLongestPause)));
}

void PostgresStorage::recover(std::string reason, const std::vector<RunRecord>& at_fault) {
  thread_.watch_while_idle(-1, std::nullopt, {});
  const std::string first_reason = reason;
  bool landed = false;
  while (true) {
    writer_.close();
    report_loss(reason);
    if (!back_off()) return;
    try {
      database_.revive();
      const store::Writer::Opened opened = writer_.open(database_.address(), claim_);
      if (std::exchange(in_doubt_, false)) landed = opened.last_commit_landed && !opened.refusal;
      if (opened.refusal) abandon({{.id = opened.refusal->run}}, opened.refusal->reason);
      if (!at_fault.empty()) abandon(at_fault, first_reason);
      announce(landed);
      database_.address().limit->forget_closing();
      return;
    } catch (const std::exception& error) {
      reason = error.what();
    }
  }
}

/// Fails the runs whose rows the database refuses. It uses an engine of its own that starts nothing, so that the
/// failure is stored before any worker hears of it.
void PostgresStorage::abandon(const std::vector<RunRecord>& runs, const std::string& reason) {
  const std::string cause = "the database would not store it: " + reason;
  engine::Engine engine(writer_.snapshot(), {.start_runs = false, .start_tasks = false}, os::boot_id(),
                        os::random_number(), os::now());
  for (const RunRecord& run : runs) engine.abandon(run, cause, os::now());
  const engine::Batch batch = engine.decide(os::now());
  if (batch.changes) writer_.commit(*batch.changes);
  for (const engine::Notice& notice : batch.effects.notices) log::write(notice.level, notice.text);
}

}  // namespace dagward::daemon
