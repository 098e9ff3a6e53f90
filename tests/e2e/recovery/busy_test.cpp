// What is done to make many short tasks cheap must not show.

#include <set>

#include "support/site.hpp"

namespace dagward::test {
namespace {

using Busy = Site;

TEST_F(Busy, EachShortTaskFindsItsOwnFilesNewWhateverTheLastOneDidWithThem) {
  // Shell built-ins where possible, so that most of these are brief enough to pass their files on.
  box.write("dags/work.sh", R"sh(
    set -- "$TMPDIR"/* "$TMPDIR"/.[!.]*
    [ ! -e "$1" ] && [ ! -e "$2" ] && [ ! -s "$DAGWARD_OUTPUT" ] && [ ! -k "$TMPDIR" ] && [ ! -x "$DAGWARD_OUTPUT" ] || exit 1
    [ -d "$TMPDIR" ] && [ -f "$DAGWARD_OUTPUT" ] && [ ! -L "$TMPDIR" ] || exit 2
    echo "$TMPDIR" >> "$BOX/folders"
    case $((DAGWARD_SHARD % 12)) in
      1) : > "$TMPDIR/.x" ;;
      3) echo "rows=$DAGWARD_SHARD" >> "$DAGWARD_OUTPUT" ;;
      5) chmod +t "$TMPDIR" ;;
      7) chmod +x "$DAGWARD_OUTPUT" ;;
      8) rmdir "$TMPDIR" ;;
      9) rmdir "$TMPDIR"; ln -s "$BOX" "$TMPDIR" ;;
    esac)sh");
  put("job", "tasks: {work: {run: [/bin/sh, work.sh], shards: 48}}");
  start({"--workers", "1"});
  const Json result = run();
  ASSERT_EQ(result["state"], "success") << result;
  for (std::size_t shard = 0; shard < 48; ++shard)
    EXPECT_EQ(result["tasks"][shard]["outputs"].size(), shard % 12 == 3 ? 1U : 0U);
  const Words folders = box.lines("folders");
  EXPECT_EQ(std::set(folders.begin(), folders.end()).size(), 48U);
  wait_until([&] { return std::filesystem::is_empty(home() / "tmp"); });
}

TEST_F(Busy, ATaskIsScheduledLikeAnyOtherProcessAndItsWorkerIsNotOfferedToTheOomKiller) {
  const std::string own_turn = R"(grep se.slice /proc/self/sched || true)";
  run_job(own_turn + "; cat /proc/self/oom_score_adj");
  const std::string usual = run_program({"/bin/sh", "-c", own_turn}, env).out;
  EXPECT_EQ(log(), usual + "800\n");
  EXPECT_EQ(os::read_file(os::proc_path(workers().at(0).pid, "oom_score_adj"), kKiB),
            os::read_file("/proc/self/oom_score_adj", kKiB));
}

TEST_F(Busy, ALargeRunShowsWhatNeedsALookAndCountsTheRestWhileJsonHasAll) {
  put("job", R"(tasks:
  first: {run: 'echo cursor=5 >> $DAGWARD_OUTPUT', cursor: {}}
  work: {run: '[ $DAGWARD_SHARD != 7 ] || { echo "error: no luck"; exit 3; }', shards: 70, needs: first}
  last: {run: 'true', needs: work}
)");
  start();
  const Exited shown = dagward({"trigger", "job", "--wait"});
  EXPECT_EQ(shown.status, 1);
  EXPECT_THAT(shown.out, AllOf(HasSubstr("work[7] failed (exit 3): error: no luck"), HasSubstr("was held back"),
                               HasSubstr("and 70 success, 1 upstream_failed (--json lists every task)")));
  EXPECT_EQ(json({"show", "1"})["tasks"].size(), 72U);
  const Json again = dagward({"retry", "1", "--wait", "--json"}).json();
  EXPECT_EQ(again["tasks"].size(), 72U);
  EXPECT_FALSE(again.contains("left_out"));
}

}  // namespace
}  // namespace dagward::test
