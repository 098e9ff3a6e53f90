// The daemon's watches on real folders, with the real engine, and with shorter times than a daemon has.

#include "daemon/watching/file_watches.hpp"

#include <future>
#include <thread>

#include "support/rig.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

class Watches : public Rig {
 protected:
  Watches() { performer = always_succeeds; }
  ~Watches() override { loop.stop(); }

  void watch(const std::string& pattern, Duration poll = 20ms) {
    put("job", fmt::format("watch: {}\nsettle: 20ms\ntasks: {{a: {{run: x}}}}", (box / pattern).string()));
    on_loop([&] {
      watches.emplace(loop, background, [] {}, daemon::WatchTimes{.poll = poll, .grace = 200ms});
      watches->follow(*engine, now);
    });
  }

  /// Each step is taken on the loop, as in the daemon.
  void on_loop(const std::function<void()>& step) {
    std::packaged_task<void()> call(step);
    const std::future<void> done = call.get_future();
    loop.post(std::move(call));
    done.wait();
  }

  void run_until(const std::function<bool()>& condition) {
    wait_until([&] {
      on_loop([&] { watches->hand_over(*engine, now); });
      decide();
      return condition();
    });
  }

  [[nodiscard]] std::vector<std::string> names_run() const {
    std::vector<std::string> names;
    for (const auto& [id, run] : store.runs) names.push_back(os::Path(run.file.value()).filename());
    return names;
  }

  void await_run_of(const std::string& name) {
    run_until([&] { return std::ranges::count(names_run(), name) > 0; });
  }

  void await_incident(const std::string& words) {
    run_until([&] {
      const std::vector<Incident> open = engine->open_incidents();
      return open.size() == 1 && open[0].kind == IncidentKind::Broken && open[0].trouble.cause.contains(words);
    });
  }

  void await_no_incident() {
    run_until([&] { return engine->open_incidents().empty(); });
  }

  Sandbox box;
  os::Loop loop;
  daemon::BackgroundCalls background{loop};
  std::optional<daemon::FileWatches> watches;
  std::jthread thread{[this] { loop.run(); }};
};

TEST_F(Watches, OnlyPlainFilesThatMatchAndAreNotHiddenRun) {
  for (const char* name : {"in/.part.csv", "in/notes.txt", "in/sub.csv/deep.csv", "target"}) box.write(name, "x");
  fs::create_symlink(box / "nowhere", box / "in/dangling.csv");
  fs::create_symlink(box / "target", box / "in/link.csv");
  box.write("in/two\nlines $(x).csv", "");
  watch("in/*.csv");
  await_run_of("link.csv");
  fs::rename(box.write("draft", "x"), box / "in/last.csv");
  await_run_of("last.csv");
  EXPECT_THAT(names_run(), UnorderedElementsAre("link.csv", "two\nlines $(x).csv", "last.csv"));
}

TEST_F(Watches, TheKernelsWordIsEnough) {
  box.write("in/first", "x");
  watch("in/*", 1h);
  await_run_of("first");
  fs::rename(box.write("in/.draft", "longer"), box / "in/first");
  run_until([&] { return names_run().size() == 2; });
  fs::permissions(box / "in/first", fs::perms::owner_all);
  fs::rename(box.write("in/.draft", "x"), box / "in/second");
  await_run_of("second");
  EXPECT_THAT(names_run(), ElementsAre("first", "first", "second"));
}

TEST_F(Watches, AChangeThatTheKernelDoesNotReportIsFound) {
  fs::create_directory(box / "in");
  fs::create_hard_link(box.write("elsewhere", "x"), box / "in/file");
  watch("in/*");
  await_run_of("file");
  box.write("elsewhere", "longer");
  run_until([&] { return names_run().size() >= 2; });
  EXPECT_THAT(names_run(), Each("file"));
}

TEST_F(Watches, AMissingFolderIsLoudAndWorksOnceItAppears) {
  watch("late/in/*");
  await_incident("late/in: No such file");
  box.write("late/in/file", "x");
  await_run_of("file");
  await_no_incident();
}

TEST_F(Watches, AFolderThatIsAwayOrReplacedRunsNoOldFileAgain) {
  box.write("in/old", "x");
  watch("in/*");
  await_run_of("old");
  fs::rename(box / "in", box / "away");
  await_incident("No such file");
  fs::rename(box.write("bare/stray", "x").parent_path(), box / "in");
  await_run_of("stray");
  box.write("away/new", "x");
  fs::rename(box / "in", box / "bare");
  fs::rename(box / "away", box / "in");
  await_run_of("new");
  EXPECT_THAT(names_run(), ElementsAre("old", "stray", "new"));
}

TEST_F(Watches, AScanThatHangsIsLoudUntilItEnds) {
  box.write("in/file", "x");
  // Earlier scans of the same pattern that never return leave no thread for the next.
  std::promise<void> answers;
  std::vector<daemon::BackgroundCalls::Ticket> hanging(4);
  on_loop([&, answered = answers.get_future().share()] {
    for (auto& ticket : hanging) {
      ticket = background.run(
          "watch " + (box / "in/*").string(), [answered] { return answered.wait_for(1min); },
          [](std::future_status) {});
    }
  });
  watch("in/*");
  await_incident("does not answer");
  answers.set_value();
  await_run_of("file");
  await_no_incident();
}

TEST_F(Watches, ANameThatIsNotUtf8IsLoudUntilItIsRenamed) {
  box.write("in/caf\xe9", "x");
  box.write("in/plain", "x");
  watch("in/*");
  await_incident("is not UTF-8");
  await_run_of("plain");
  fs::rename(box / "in/caf\xe9", box / "in/café");
  await_run_of("café");
  await_no_incident();
}

TEST_F(Watches, APatternThatNamesAFolderIsLoudUntilTheDagStopsWatching) {
  box.write("in/file", "x");
  watch("in");
  await_incident("in/*'");
  put("job", "tasks: {a: {run: x}}");
  on_loop([&] { watches->follow(*engine, now); });
  EXPECT_THAT(engine->open_incidents(), IsEmpty());
}

}  // namespace
}  // namespace dagward::test
