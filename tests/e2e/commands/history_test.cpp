// `dagward report` and `dagward logs --grep`.

#include "support/site.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

/// Gives the fields of each entry as one text, so that a whole list can be compared at a glance.
Words rows_of(const Json& entries, const Words& fields) {
  Words rows;
  for (const Json& entry : entries) {
    Words values;
    for (const std::string& field : fields)
      values.push_back(entry.at(field).is_string() ? entry[field].get<std::string>() : entry[field].dump());
    rows.push_back(fmt::format("{}", fmt::join(values, "|")));
  }
  return rows;
}

using Reports = Site;

TEST_F(Reports, FailuresAreGroupedByCauseAndStayAfterTheyAreMended) {
  const std::string fetch = R"(
tasks:
  fetch: {shards: 2, run: '[ -e $BOX/up ] || { echo "ERROR: no answer in $$ ms" ; exit 1; }'})";
  put("first", "tags: [feeds]" + fetch);
  put("second", "owner: kim" + fetch);
  put("asks", "tasks: {go: {approval: Go}}");
  start();
  EXPECT_EQ(dagward({"report"}).out, "0 runs in the last 7d, 0 failed; nothing to report.\n");
  for (const char* dag : {"first", "second", "second"}) run(dag);
  json({"reject", trigger("asks"), "go"});
  EXPECT_EQ(wait("4")["state"], "failed");
  box.write("up", "");
  json({"retry", "1"});
  EXPECT_EQ(wait("1")["state"], "success");

  const Json failures = json({"report"})["failures"]["items"];
  EXPECT_THAT(rows_of(failures, {"runs", "runs_still_failed", "dags", "reason", "last_run"}),
              ElementsAre(R"(3|2|["first","second"]|exit|3)", R"(1|1|["asks"]|rejected|4)"));
  EXPECT_THAT(failures[0]["cause"], StartsWith("ERROR: no answer in"));
  EXPECT_EQ(failures[1]["last_task"], "go");
  EXPECT_THAT(json({"report", "--tag", "feeds"})["summary"], "1 run in the last 7d, 0 failed; 1 cause of failure");
  EXPECT_EQ(json({"report", "--owner", "kim"})["failed_runs"], 2);
  EXPECT_THAT(dagward({"report", "--limit", "1"}).out,
              AllOf(HasSubstr("first and 1 more"), HasSubstr("\nand 1 more;")));
  EXPECT_EQ(json({"report", "--since", "0s"})["failures"]["total"], 0);
  EXPECT_THAT(dagward({"report", "--tag", "feed"}).err, HasSubstr("did you mean 'feeds'"));
  EXPECT_THAT(dagward({"report", "--since", "2200-01-01"}).err, HasSubstr("in the future"));
}

TEST_F(Reports, ATaskThatPassesOnARetryIsListedButNotOneThatPollsOrIsMarked) {
  put("job", R"(
tasks:
  flaky: {run: '[ $DAGWARD_ATTEMPT = 3 ] || { echo "ERROR: reset"; exit 1; }', retries: 2, retry_delay: 0s}
  waits: {run: '[ $DAGWARD_ATTEMPT = 2 ]', poll: 1s}
  broken: {run: 'echo "ERROR: broken"; exit 1', retries: 1, retry_delay: 0s})");
  start();
  run();
  json({"mark", "1", "broken", "success"});
  const Json report = json({"report"});
  EXPECT_THAT(rows_of(report["retried"]["items"], {"task", "runs", "runs_of_dag", "cause"}),
              ElementsAre("flaky|1|1|ERROR: reset"));
  EXPECT_THAT(rows_of(report["failures"]["items"], {"last_task", "runs", "runs_still_failed"}),
              ElementsAre("broken|1|0"));
}

TEST_F(Reports, ASlowerTaskAndAFallenOutputShowEvenIfTheEarlierRunsAreLongAgo) {
  put("job", R"(
tasks:
  steady: {run: 'printf "rows=5\nnote=a \"b\" \\\\\nprogress=$((99 - $DAGWARD_RUN * 9))\n" >> $DAGWARD_OUTPUT'}
  crawl:
    matrix: {site: [eu, us]}
    run: |
      rows=1000; [[ $DAGWARD_RUN -le 4 || $DAGWARD_TASK = *us* ]] || rows=10
      { echo rows=$rows; echo errors=$rows; echo -n page=; head -c 2000 /dev/urandom | base64 -w 0; echo; } >> $DAGWARD_OUTPUT)");
  start();
  for (int each = 0; each < 7; ++each) ASSERT_EQ(run()["state"], "success");
  const std::string url = database_url();
  sql(url,
      "UPDATE attempts SET started_at = ended_at - interval '0.4s' * CASE WHEN run > 4 AND task > 1 THEN 30 ELSE 1 "
      "END");
  const auto trends = [&](const char* list) {
    return rows_of(json({"report"})[list]["items"], {"task", "output", "was", "now", "first_run"});
  };
  const auto slower = ElementsAre("crawl[eu]|null|0.4|12.0|5", "crawl[us]|null|0.4|12.0|5");
  EXPECT_THAT(trends("slower"), slower);
  EXPECT_THAT(trends("fallen"), ElementsAre("crawl[eu]|rows|1000.0|10.0|5"));
  EXPECT_THAT(dagward({"report"}).out, HasSubstr("400ms  12s"));

  sql(url,
      "UPDATE attempts SET started_at = started_at - interval '20d', ended_at = ended_at - interval '20d' WHERE run <= "
      "4");
  sql(url, "UPDATE runs SET ended_at = ended_at - interval '20d' WHERE id <= 4");
  EXPECT_THAT(trends("slower"), slower);
}

TEST_F(Reports, GapsAndSlotsThatWereLateMissedOrNotDoneWhenDueAreListed) {
  put("job", "schedule: every 1h\ndue: 1s\ntasks: {work: {run: 'gate g'}}");
  const std::string url = use_external_database().url();
  start();
  stop();
  sql(url,
      "UPDATE dags SET slot_mark = slot_mark - interval '3h', watched_since = watched_since - interval '3h', "
      "since = since - interval '3h', last_interval_end = last_interval_end - interval '3h'");
  start();
  reached("g");
  wait_until([&] { return json({"report"})["overdue"]["total"] == 1; });
  sql(url, "UPDATE runs SET created_at = interval_end + interval '5 minutes'");
  Json report = json({"report"});
  EXPECT_THAT(rows_of(report["gaps"]["items"], {"dag", "slots", "why"}), ElementsAre("job|2|missed"));
  EXPECT_THAT(rows_of(report["missed"]["items"], {"dag", "count", "reason"}), ElementsAre("job|2|late"));
  EXPECT_THAT(rows_of(report["late"]["items"], {"dag", "slots", "longest_seconds"}), ElementsAre("job|1|300.0"));
  EXPECT_THAT(rows_of(report["overdue"]["items"], {"dag", "times", "still_late"}), ElementsAre("job|1|true"));
  const std::chrono::duration<double> since_slot =
      report["until"].get<Time>() - json({"show", "1"})["interval_end"].get<Time>();
  EXPECT_NEAR(report["overdue"]["items"][0]["longest_seconds"], since_slot.count() - 1, 0.01);
  EXPECT_THAT(dagward({"report"}).out,
              AllOf(HasSubstr("\nGaps\n"), HasSubstr("still late"), HasSubstr("\nMissed slots\n")));
  open("g");
  wait_until([&] { return json({"report"})["overdue"]["items"][0]["still_late"] == false; });
}

TEST_F(Reports, BothCommandsSayWhenRetentionHasRemovedAPartOfTheirPeriod) {
  put_job("echo hello");
  start();
  for (int each = 0; each < 21; ++each) run();
  EXPECT_EQ(json({"report", "--since", "90d"})["removed_until"], nullptr);
  sql(database_url(), "UPDATE runs SET ended_at = ended_at - interval '40d' WHERE id = 1");
  stop();
  start();
  wait_until([&] { return dagward({"report", "--since", "41d"}).out.contains("Retention has removed"); });
  EXPECT_EQ(json({"report", "--since", "39d"})["removed_until"], nullptr);
  EXPECT_THAT(dagward({"logs", "--grep", "hello"}).err, StartsWith("Retention has removed"));
  EXPECT_EQ(dagward({"logs", "--grep", "hello", "--since", "39d"}).err, "");
}

using LogSearches = Site;

TEST_F(LogSearches, EveryAttemptOfWhatIsChosenIsSearchedNewestRunFirst) {
  put("feed", R"(
tags: [feeds]
tasks:
  fetch: {run: 'echo "hit $DAGWARD_ATTEMPT"; echo other; [ $DAGWARD_ATTEMPT = 2 ]', retries: 1, retry_delay: 0s}
  part: {run: 'echo hit', shards: 2})");
  put_job(R"(printf '\e[31mhit\e[0m \e]0;title\a\xff\n'; gate g; exit 1)");
  start();
  run("feed");
  trigger();
  reached("g");
  const auto lines = [&](Words arguments) {
    arguments.insert(arguments.begin(), {"logs", "--grep", "^hit"});
    return dagward(arguments).out;
  };
  const std::string of_job = "job 2 work: hit \uFFFD\n";
  const std::string of_fetch = "feed 1 fetch: hit 1\nfeed 1 fetch, attempt 2: hit 2\n";
  const std::string of_parts = "feed 1 part[0]: hit\nfeed 1 part[1]: hit\n";
  wait_until([&] { return lines({"2"}) == of_job; });
  open("g");
  EXPECT_EQ(wait("2")["state"], "failed");
  EXPECT_EQ(lines({}), of_job + of_fetch + of_parts);
  EXPECT_EQ(lines({"--failed"}), of_job);
  EXPECT_EQ(lines({"--tag", "feeds"}), of_fetch + of_parts);
  EXPECT_EQ(lines({"feed", "fetch"}), of_fetch);
  EXPECT_EQ(lines({"1", "part"}), of_parts);
  EXPECT_EQ(lines({"1", "part[1]"}), "feed 1 part[1]: hit\n");
  EXPECT_EQ(lines({"--attempt", "2"}), "feed 1 fetch, attempt 2: hit 2\n");
  EXPECT_THAT(
      rows_of(json({"logs", "--grep", "other"})["matches"], {"dag", "run", "task", "attempt", "offset", "line"}),
      ElementsAre("feed|1|fetch|1|6|other", "feed|1|fetch|2|6|other"));
}

TEST_F(LogSearches, PagesLoseAndRepeatNoLineAndACutListSaysSo) {
  run_job("seq 2500", "shards: 2");
  std::string wanted;
  for (int line = 0; line < 5000; ++line) wanted += fmt::format("job 1 work[{}]: {}\n", line / 2500, (line % 2500) + 1);
  EXPECT_TRUE(dagward({"logs", "--grep", "."}).out == wanted);
  for (const int limit : {1, 2000, 4999, 5000}) {
    const Json found = json({"logs", "--grep", ".", "--limit", std::to_string(limit)});
    EXPECT_THAT(found["matches"], SizeIs(limit));
    EXPECT_EQ(found["cut"], limit < 5000);
  }
  EXPECT_THAT(dagward({"logs", "--grep", ".", "--limit", "3"}).err, HasSubstr("More lines match"));
}

TEST_F(LogSearches, TheStatusIsOneOnlyIfAllWasSearchedAndNothingMatched) {
  run_job("echo hello");
  const std::vector<std::tuple<Words, int, std::string>> cases{{{"--grep", "hello"}, 0, ""},
                                                               {{"--grep", "bye"}, 1, "No line matches in 1 log."},
                                                               {{"--grep", "bye", "job", "--failed"}, 1, "in 0 logs"},
                                                               {{"--grep", "a("}, 2, "missing )"},
                                                               {{"--grep", "a", "jbo"}, 2, "'job'"},
                                                               {{"--grep", "a", "9"}, 2, "no run 9"},
                                                               {{"--grep", "a", "1", "wrok"}, 2, "'work'"},
                                                               {{"--grep", "a", "job", "wrok"}, 2, "'work'"},
                                                               {{"--grep", "a", "--follow"}, 2, "not both"},
                                                               {{"1", "--failed"}, 2, "only with --grep"},
                                                               {{}, 2, "RUN"}};
  for (auto [words, status, hint] : cases) {
    words.insert(words.begin(), "logs");
    const Exited result = dagward(words);
    EXPECT_EQ(result.status, status) << result;
    EXPECT_THAT(result.err, HasSubstr(hint));
  }
  fs::remove_all(fs::directory_iterator(home() / "logs")->path());
  const Exited result = dagward({"logs", "--grep", "hello"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, StartsWith("The log of job 1 work was not searched in full: it is gone"));
  EXPECT_EQ(dagward({"logs", "--grep", "hello", "--json"}).json()["unsearched_count"], 1);
}

}  // namespace
}  // namespace dagward::test
