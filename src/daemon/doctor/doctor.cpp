#include "dagward/daemon/doctor.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/resource.h>
#include <unistd.h>

#include <set>

#include "daemon/doctor/checks.hpp"
#include "daemon/doctor/cluster.hpp"
#include "daemon/doctor/dag_inputs.hpp"
#include "daemon/doctor/deploys.hpp"
#include "daemon/home/disk.hpp"
#include "daemon/jobs/container_jobs.hpp"
#include "daemon/jobs/lookups.hpp"
#include "dagward/dagfile/dagfile.hpp"
#include "dagward/dagfile/folder.hpp"
#include "dagward/model/text.hpp"
#include "dagward/schedule/zone.hpp"
#include "dagward/store/embedded.hpp"

namespace dagward::daemon {
namespace {

using enum Finding::Level;
namespace fs = std::filesystem;

Finding check_disk(const Home& home, const Config& config, worker::TaskAccount& tasks) {
  if (const auto problem = home.unusable_folder()) {
    return {"disk", Problem, *problem + ", so new tasks wait",
            "give the folder to that user, or remove it, and a new one is made"};
  }
  if (const auto shortage = disk_shortage(home, config.min_free_disk)) {
    const auto largest = largest_task_folder(home, tasks, *shortage, os::now().steady + 10s);
    return {"disk", Problem,
            fmt::format("{}, so new tasks wait{}", shortage->text, largest ? "; " + largest->text : ""),
            "free some space, or lower retention, max_log_size or min_free_disk"};
  }
  os::Path existing = home.root();
  while (!fs::exists(existing)) existing = existing.parent_path();
  return {"disk", Ok, fmt::format("{} free for {}", format_size(os::disk_space(existing).free), home.root().string())};
}

void check_workers(const Home& home, worker::TaskAccount& tasks, std::vector<Finding>& findings) {
  std::vector<std::string> pids;
  for (const pid_t pid : tasks.unresponsive_workers(home.workers())) pids.push_back(std::to_string(pid));
  if (pids.empty()) return;
  findings.push_back(
      {"workers", Problem,
       fmt::format("{} stopped or frozen: pid {}", pids.size() == 1 ? "one is" : "some are", some_of(pids)),
       "run 'kill -CONT PID', or end what holds it, such as a debugger or a disk that hangs; a daemon "
       "kills a frozen worker once its attempt times out or is cancelled"});
}

Finding check_time_zones(const Config& config) {
  if (!schedule::find_zone("Europe/London"))
    return {"time zones", Problem, "the zone files are missing, so only UTC works", "apt-get install tzdata"};
  const std::string header = os::try_read_file("/usr/share/zoneinfo/tzdata.zi", 15).value_or("");
  const std::string release = header.starts_with("# version ") ? "tzdata " + header.substr(10) : "tzdata";
  return {"time zones", Ok, fmt::format("{}; schedules default to {}", one_line(release), config.timezone)};
}

Finding check_file_limit(const Config& config) {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  // The daemon needs a descriptor for each worker, and for a pod its stream and its log. The rest are for clients, the
  // database and files.
  const int pods = config.kubernetes ? config.kubernetes->max_pods : 0;
  const auto wanted =
      static_cast<rlim_t>(config.workers) + (3 * static_cast<rlim_t>(pods)) + (config.listen ? 896 : 256);
  const std::string facts =
      fmt::format("{} open files are allowed, for {}{}", limit.rlim_max, count_of(config.workers, "worker"),
                  pods > 0 ? " and " + count_of(pods, "pod") : "");
  if (limit.rlim_max >= wanted) return {"file limits", Ok, facts};
  return {"file limits", Problem, facts,
          fmt::format("raise the hard limit to {} or more (ulimit -Hn, or LimitNOFILE), or lower workers{}", wanted,
                      pods > 0 ? " or max_pods" : "")};
}

/// Lists what would make the DAG's tasks fail to start, such as a missing secret, user or pool.
std::set<std::string> start_problems(const Home& home, const Config& config, const Dag& dag) {
  std::set<std::string> problems;
  std::set<std::string> secrets;
  std::set<std::string> users;
  for (const Task& task : dag.tasks) {
    for (const auto& [variable, name] : secrets_of(dag, task)) secrets.insert(name);
    if (!task.extras->user.empty() && task.extras->image.empty()) users.insert(task.extras->user);
    if (!task.extras->kubernetes && task.memory > config.memory_budget)
      problems.insert("a task's 'memory' is more than the whole memory_budget");
    for (const auto& [name, slots] : task.extras->pools) {
      const auto pool = config.pools.find(name);
      if (pool == config.pools.end()) problems.insert("the configuration has no pool " + in_quotes(name));
      if (pool != config.pools.end() && slots > pool->second)
        problems.insert(
            fmt::format("a task claims {} slots of the pool {}, which has only {}", slots, name, pool->second));
    }
  }
  for (const std::string& name : secrets) {
    if (const auto secret = read_secret(config.secrets_dir, name); !secret) problems.insert(secret.error());
  }
  for (const std::string& name : users) {
    if (const auto user = find_task_user(name, config, home); !user) problems.insert(user.error());
  }
  return problems;
}

void check_dags(const Home& home, const Config& config, const std::vector<DagPtr>& dags,
                const std::vector<std::string>& errors, std::vector<Finding>& findings) {
  const std::size_t before = findings.size();
  for (const std::string& error : errors)
    findings.push_back({"DAG files", Problem, error,
                        "mend it; 'dagward check " + shell_word(config.dags.native()) + "' shows every mistake"});
  for (const DagPtr& dag : dags) {
    for (const std::string& problem : start_problems(home, config, *dag)) {
      findings.push_back({"DAG files", Problem, fmt::format("{} cannot start: {}", dag->id, problem),
                          "provide it, or change the DAG file"});
    }
  }
  if (findings.size() > before) return;
  if (dags.empty() && config.git) {
    findings.push_back(
        {"DAG files", Warning, "no commit with a DAG file is live", "push one, and have the daemon fetch it"});
  } else if (dags.empty()) {
    findings.push_back({"DAG files", Warning, "there is none in " + config.dags.string(),
                        "add a .yaml file there, or set 'dags' to the right folder"});
  } else {
    findings.push_back(
        {"DAG files", Ok, fmt::format("{} in {}", count_of(std::ssize(dags), "valid DAG"), config.dags.string())});
  }
}

void check_alerts(const Config& config, const std::vector<DagPtr>& dags, std::vector<Finding>& findings) {
  if (config.channels.empty()) {
    findings.push_back({"alerts", Warning, "no channel is configured, so nobody will be told of a failure",
                        "add 'channels' to the configuration, then run 'dagward reload' and 'dagward alert test'"});
    return;
  }
  std::vector<std::string> names;
  names.reserve(config.channels.size());
  for (const alert::Channel& channel : config.channels) names.push_back(channel.name);
  findings.push_back({"alerts", Ok, fmt::format("they go to {}", fmt::join(names, ", "))});
  for (const DagPtr& dag : dags) {
    if (dag->channels && dag->channels->empty())
      findings.push_back({"alerts", Warning, dag->id + " has 'channels: []', so nobody will be told of its failures",
                          "name a channel there, unless that is meant"});
  }
  if (config.heartbeat_url.empty()) {
    findings.push_back({"heartbeat", Warning, "nobody will be told if this machine or the daemon dies",
                        "set 'heartbeat_url' to a monitor that alerts when it is not called"});
  }
}

void check_web(const Config& config, std::vector<Finding>& findings) {
  if (!config.listen) return;
  const std::string address = config.listen->text();
  if (!config.listen->is_loopback() && !config.public_url.starts_with("https://")) {
    findings.push_back({"web page", Warning,
                        "it is served on " + address + " with no TLS, so tokens travel in the clear",
                        "put a reverse proxy with TLS in front, and set 'public_url' to its https address"});
  } else if (config.public_url.empty() && !config.channels.empty()) {
    findings.push_back({"web page", Warning,
                        "links in alerts lead to " + address + ", which only this machine can open",
                        "put a reverse proxy in front, and set 'public_url' to its address"});
  } else {
    findings.push_back(
        {"web page", Ok, "its address is " + (config.public_url.empty() ? "http://" + address : config.public_url)});
  }
}

Finding check_server_programs(const Home& home) try {
  return {"database", Ok,
          "the embedded one will use " + store::EmbeddedServer::programs_to_use(home.postgres()).string()};
} catch (const store::UnusableDatabase& error) {
  return {"database", Problem, error.what(), "no daemon starts until then"};
}

void check_embedded_version(const Home& home, std::vector<Finding>& findings) {
  if (const auto failure = store::EmbeddedServer::failed_upgrade(home.postgres()))
    findings.push_back({"database", Warning, *failure, "mend the cause, and restart the daemon, which tries again"});
  if (store::EmbeddedServer::lacks_copy_of_programs(home.postgres())) {
    findings.push_back({"database", Warning,
                        "no copy of its server is kept, so it could not be read if this PostgreSQL were removed",
                        "restart the daemon with 512MiB free, or remove that version only once a newer one is in use"});
  }
}

}  // namespace

Finding check_database(store::Reader& reader, const Config& config) {
  try {
    const auto facts = reader.server_facts();
    const std::string summary = fmt::format("{}PostgreSQL {}, {}", config.database.empty() ? "embedded " : "",
                                            split_words(facts.version).front(), format_size(facts.size));
    if (facts.flushes_to_disk) return {"database", Ok, summary};
    return {"database", Warning, summary + ", with fsync off: a power cut can lose runs and cursors",
            "set 'fsync = on' in postgresql.conf"};
  } catch (const store::Error& error) {
    return {"database", Problem, error.what(),
            config.database.empty() ? "read postgres/server.log in the home"
                                    : "start the server, or correct the 'database' setting"};
  }
}

void check_deliveries(const std::vector<Incident>& open, std::vector<Finding>& findings) {
  for (const Incident& incident : open) {
    if (incident.kind != IncidentKind::Delivery) continue;
    findings.push_back({"alerts", Problem, fmt::format("{}: {}", incident.trouble.summary, incident.trouble.cause),
                        "mend it, then run 'dagward alert test " + incident.subject + "'"});
  }
}

std::vector<Finding> check_setup(const Home& home, const Config& config, const std::vector<DagPtr>& dags,
                                 const std::vector<std::string>& errors) {
  std::vector<Finding> findings{check_time_zones(config), check_file_limit(config)};
  if (config.database.empty()) check_embedded_version(home, findings);
  check_deploys(config, findings);
  check_dags(home, config, dags, errors, findings);
  if (!config.schedules)
    findings.push_back(
        {"schedules", Warning, std::string(kSchedulesAreOff), "remove that key, unless this daemon is for staging"});
  try {
    worker::TaskAccount tasks(home.task_service());
    findings.insert(findings.begin(), check_disk(home, config, tasks));
    check_workers(home, tasks, findings);
    check_containers(home, config, dags, tasks, findings);
    check_dag_inputs(dags, tasks, findings);
    check_isolation(home, config, tasks, findings);
  } catch (const std::runtime_error& error) {
    if (!home.task_service()) throw;
    findings.push_back({"task service", Problem, error.what(), "sudo systemctl restart dagward-tasks.socket"});
  }
  check_cluster(config, dags, findings);
  check_alerts(config, dags, findings);
  check_web(config, findings);
  return findings;
}

std::vector<Finding> check_setup(const Home& home, const Config& config) {
  if (std::error_code absent; config.git && !fs::exists(home.live_tree(), absent))
    return check_setup(home, config, {}, {});
  const dagfile::Listing listing = dagfile::list_dag_files(config.dags, home.root());
  std::vector<DagPtr> dags;
  std::vector<std::string> errors;
  errors.reserve(listing.unreadable.size());
  for (const auto& [folder, error] : listing.unreadable) errors.push_back(error);
  for (const dagfile::Checked& file : dagfile::check_files(listing.files, config.timezone, {config.dags})) {
    if (file.dag) dags.push_back(file.dag);
    if (!file.diagnostics.empty()) errors.push_back(file.diagnostics.front().headline());
  }
  return check_setup(home, config, dags, errors);
}

std::vector<Finding> examine_without_daemon(const Home& named_home, const ConfigFlags& flags) {
  const Home home = named_home.with_task_service();
  std::vector<Finding> findings{
      {"daemon", Problem, "none runs in " + home.root().string() + ", so nothing is scheduled", home.start_command()}};
  if (const auto owner = home.other_owner()) {
    findings.push_back({"set-up", Warning,
                        fmt::format("it is not checked, since you cannot read what {} can", owner->name),
                        "sudo dagward doctor" + (home.root() == Home::of_system().root() ? "" : home.flag())});
    return findings;
  }
  const auto config = load_config(home, flags);
  if (!config) {
    findings.push_back({"configuration", Problem, config.error(), "mend it; no daemon starts until then"});
    return findings;
  }
  store::Reader reader({config->database});
  findings.push_back(config->database.empty() ? check_server_programs(home) : check_database(reader, *config));

  std::ranges::move(check_setup(home, *config), std::back_inserter(findings));
  return findings;
}

}  // namespace dagward::daemon
