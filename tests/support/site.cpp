#include "support/site.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <csignal>

#include "dagward/model/text.hpp"
#include "support/programs.hpp"

namespace dagward::test {

Site::Site() {
  std::filesystem::create_directory(box / "dags");
  // Each caller has a draft of its own, since several tasks may come to one gate at once.
  box.write("bin/gate",
            "#!/bin/sh\ncut -d ' ' -f 6 /proc/$$/stat > \"$BOX/$1.$$\"\nmv \"$BOX/$1.$$\" \"$BOX/$1.reached\"\n"
            "until [ -e \"$BOX/$1.open\" ]; do sleep 0.02; done\n");
  env = {{"BOX", box.root()},
         {"PATH", fmt::format("{}:{}:/usr/bin:/bin", (box / "bin").string(), BINARY_DIR)},
         {"DAGWARD_HOME", home()},
         {"DAGWARD_PASS_ENV", "BOX"},
         {"DAGWARD_LISTEN", "off"}};
  configure("");
}

void Site::TearDown() {
  if (daemon && HasFailure()) std::cout << "The daemon's log:\n" << daemon->err();
  if (daemon && !daemon->has_exited()) {
    daemon->signal(SIGCONT);
    const Exited stopped = kill_daemon(SIGTERM);
    EXPECT_EQ(stopped.status, 0) << stopped;
  }
  EXPECT_EQ(box.read("home/workers/errors.log"), "");
}

void Site::put(const std::string& name, const std::string& yaml) {
  std::filesystem::rename(box.write("draft", yaml), box / "dags" / (name + ".yaml"));
  if (daemon) json({"reload"});
}

void Site::put_job(const std::string& script, const std::string& keys) {
  put("job", fmt::format("tasks: {{work: {{run: {}, {}}}}}", Json(script).dump(), keys));
}

void Site::configure(const std::string& yaml) const {
  box.write("home/config.yaml", (yaml.contains("min_free_disk") ? "" : "min_free_disk: 1MiB\n") + yaml);
}

void Site::run_as(const os::Account& owner) {
  for (const char* name : {"dagward", "dagward-worker", "dagward-tasks", "dagward-pod"})
    std::filesystem::copy(os::Path(BINARY_DIR) / name, box / "bin");
  program = box / "bin/dagward";
  account = owner;
  if (run_program({"chown", "-R", fmt::format("{}:{}", owner.uid, owner.gid), home()}).status != 0)
    throw std::runtime_error("cannot give the home away");
}

Child Site::spawn(Words arguments) const {
  arguments.insert(arguments.begin(), program);
  return Child({.argv = std::move(arguments), .env = env, .workdir = box.root(), .account = account});
}

void Site::start(Words arguments) {
  const bool is_embedded =
      !env.contains("DAGWARD_DATABASE") && std::ranges::find(arguments, "--database") == arguments.end();
  const os::Path cluster = os::Path(env.at("DAGWARD_HOME")) / "postgres";
  if (is_embedded && !account && !std::filesystem::exists(cluster)) copy_cluster(cluster);
  arguments.insert(arguments.begin(), "serve");
  daemon = spawn(std::move(arguments));
  wait_until([&] { return daemon->has_exited() || daemon->err().contains(" is ready"); });
  if (daemon->has_exited()) throw std::runtime_error("the daemon did not start: " + daemon->err());
}

Exited Site::stop(Words arguments) {
  arguments.insert(arguments.begin(), "stop");
  json(std::move(arguments));
  return std::exchange(daemon, std::nullopt)->wait();
}

Exited Site::kill_daemon(int signal) {
  daemon->signal(signal);
  wait_until([&] { return daemon->has_exited(); });
  return std::exchange(daemon, std::nullopt)->wait();
}

Postgres& Site::use_external_database() {
  env["DAGWARD_DATABASE"] = external.emplace(box / "external").url();
  return *external;
}

Json Site::json(Words arguments) const {
  arguments.emplace_back("--json");
  const Exited result = dagward(arguments);
  if (result.status != 0)
    throw std::runtime_error(
        fmt::format("dagward {} gave {}: {}", fmt::join(arguments, " "), result.status, result.err));
  return result.json();
}

Json Site::run_job(const std::string& script, const std::string& keys) {
  put_job(script, keys);
  if (!daemon) start();
  return run()["tasks"][0];
}

std::string Site::log(const std::string& run, const std::string& task) const {
  return dagward({"logs", run, task}).out;
}

Json Site::status_of(const std::string& dag) const {
  for (const Json& each : json({"status"})) {
    if (each["id"] == dag) return each;
  }
  return {};
}

Words Site::active_dags() const {
  Words ids;
  for (const Json& each : json({"status"})) ids.push_back(each["id"]);
  return ids;
}

pid_t Site::reached(const std::string& gate) const {
  wait_until([&] { return box.has(gate + ".reached"); });
  return std::stoi(box.read(gate + ".reached"));
}

std::vector<os::Process> Site::workers() const { return processes_running("dagward-worker"); }

Json task_of(const Json& run, const std::string& id) {
  for (const Json& task : run.at("tasks")) {
    if (task["id"] == id) return task;
  }
  throw std::runtime_error("there is no task " + id + " in " + run.dump());
}

int greatest_overlap(const std::vector<std::string>& lines) {
  int present = 0;
  int most = 0;
  for (const std::string& line : lines) most = std::max(most, present += line.starts_with('+') ? 1 : -1);
  return most;
}

}  // namespace dagward::test
