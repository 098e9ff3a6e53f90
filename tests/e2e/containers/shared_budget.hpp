#pragma once

#include <csignal>

#include "support/site.hpp"

namespace dagward::test {

/// Tries one `memory_budget` over containers and other tasks, on a site that has an engine and the folder `shared`.
template <class Engine>
class SharedBudget : public Engine {
 protected:
  void SetUp() override {
    if (this->cgroup.folder().empty()) GTEST_SKIP() << "this takes root, and version 1 of cgroups";
    Engine::SetUp();
    this->env["DAGWARD_MEMORY_BUDGET"] = "200MiB";
  }

  void expect_largest_container_to_die_after_a_take_over(const std::string& image) {
    const std::string in_image = fmt::format("image: '{}'", image);
    // The build's folder is on a disk, where the test's own may be in memory.
    const std::string cached = begin_holding(
        "cached", 60, fmt::format("{}, volumes: '{}:/disk'", in_image, BINARY_DIR),
        fmt::format("exec 3> /disk/{0}; rm /disk/{0}; dd if=/dev/zero bs=1M count=120 >&3", os::random_number()));
    const std::string largest = begin_holding("largest", 90, in_image);
    this->kill_daemon(SIGKILL);
    for (const os::Process& worker : this->workers()) os::signal_process(worker, SIGKILL);
    this->start();
    const std::string last = begin_holding("last", 70, in_image);
    expect_only_one_to_die(largest, {cached, last});
  }

  void expect_largest_to_die_beside_a_process(const std::string& image, int of_process, int of_container) {
    const std::string in_image = fmt::format("image: '{}'", image);
    const std::string process = begin_holding("process", of_process, "");
    const std::string container = begin_holding("container", of_container, in_image);
    const std::string last = begin_holding("last", 60, in_image);
    expect_only_one_to_die(of_process > of_container ? process : container,
                           {of_process > of_container ? container : process, last});
  }

 private:
  /// Returns the run, once its task holds this much. `dd` keeps its block while nothing reads the pipe.
  std::string begin_holding(const std::string& name, int mebibytes, const std::string& keys,
                            const std::string& first_step = ":") {
    const std::string script = fmt::format(
        "{}; cd $BOX/shared || cd /shared; dd if=/dev/zero bs={}M count=1 | "
        "{{ head -c 1; touch $DAGWARD_RUN.holds; until [ -e $DAGWARD_RUN.open ]; do sleep 0.05; done; cat; }} > "
        "/dev/null",
        first_step, mebibytes);
    this->put(name, fmt::format("tasks: {{work: {{run: {}, {}}}}}", Json(script).dump(), keys));
    const std::string run = this->trigger(name);
    wait_until([&] { return this->box.has("shared/" + run + ".holds"); });
    return run;
  }

  void expect_only_one_to_die(const std::string& largest, const Words& others) {
    wait_until([&] { return this->json({"show", largest})["state"] != "running"; });
    const Json killed = this->wait(largest)["tasks"][0];
    EXPECT_EQ(killed["reason"], "memory") << killed;
    EXPECT_THAT(killed["cause"].dump(), HasSubstr("more than the 'memory_budget' of 200MiB, and it was the largest"));
    for (const std::string& run : others) this->box.write("shared/" + run + ".open", "");
    for (const std::string& run : others) EXPECT_EQ(this->wait(run)["state"], "success") << this->wait(run);
  }
};

}  // namespace dagward::test
