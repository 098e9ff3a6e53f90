// `dagward check` as a CI job uses it, and the files of other tools under a daemon.

#include "support/site.hpp"

namespace dagward::test {
namespace {

class Checking : public Site {
 protected:
  void keep_as_old() const {
    std::filesystem::copy(box / "dags", box / "old", std::filesystem::copy_options::recursive);
  }

  void add_dbt_project() const {
    box.write("dags/shop/dbt_project.yml", "name: shop\nprofile: shop\n");
    box.write("dags/shop/models/schema.yml", "version: 2\nmodels:\n  - name: orders\n");
    box.write("dags/shop/profiles.yml", "shop:\n  target: dev\n");
  }
};

TEST_F(Checking, EveryFaultOfOneCommitIsReportedAndEachRemedyWorks) {
  box.write("prod.yaml", R"(
dags: /srv/absent
secrets_dir: /srv/absent
database: postgresql://dagward:${DB_PASSWORD}@db/dagward
pools: {database: 4, api: '${API_SLOTS}'}
channels:
  oncall: {type: slack, url: '${SLACK_URL}'})");
  box.write("dags/collect.sh", "#!/bin/sh\n");
  box.write("dags/load.sh", "#!/bin/sh\n");
  put("gems", "schedule: '@daily'\ntasks: {fetch: {run: ./collect.sh, cursor: {initial: 2020}}}");
  put("orders", "tasks: {fetch: {run: ./collect.sh, cursor: {}}}");
  put("crawl", "tasks: {pages: {run: ./collect.sh, cursor: {}, shards: 4}}");
  const std::string report = R"(alerts: {{channels: [{}]}}
tasks:
  fetch: {{run: ./collect.sh, pool: {{api: 9}}}}
  load: {{needs: fetch, run: {}, pool: {}}})";
  put("report", fmt::format(fmt::runtime(report), "oncall", "./load.sh", "database"));
  keep_as_old();
  env.erase("DAGWARD_HOME");
  env["HOME"] = box / "absent";
  const Words command{"check", "dags", "--against", "old", "--config", "prod.yaml"};
  EXPECT_EQ(dagward(command).out, "ok: 4 DAG files, 0 changes\n");

  std::filesystem::rename(box / "dags/gems.yaml", box / "dags/rubygems.yaml");
  put("orders", "tasks: {download: {run: ./collect.sh, cursor: {}}}");
  put("crawl", "tasks: {pages: {run: ./collect.sh, cursor: {}, shards: 8, pool: databse}}");
  put("report", fmt::format(fmt::runtime(report), "oncal", "./laod.sh", "database"));
  const Exited result = dagward(command);
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(
      result.err,
      AllOf(HasSubstr("dags/crawl.yaml:1:65: the configuration has no pool 'databse'; did you mean 'database'?"),
            HasSubstr("dags/report.yaml:1:21: the configuration has no channel 'oncal'; did you mean 'oncall'?"),
            HasSubstr("dags/report.yaml:4:29: there is no file './laod.sh' in dags; did you mean './load.sh'?")));
  EXPECT_THAT(result.out,
              AllOf(HasSubstr("loss      crawl: 'shards' of pages changes from 4 to 8"),
                    HasSubstr("loss      gems: retires, and rubygems starts without its history and cursors"),
                    HasSubstr("add 'renamed_from: gems' to dags/rubygems.yaml"),
                    HasSubstr("give download 'cursor: {name: fetch}'"),
                    EndsWith("invalid: 2 of 4 DAG files, 4 changes, 3 with a loss\n")));
  Words with_json = command;
  with_json.emplace_back("--json");
  Words losses;
  for (const Json files = dagward(with_json).json(); const Json& file : files) {
    for (const Json& change : file["changes"]) {
      if (change["loss"])
        losses.push_back(file["file"].get<std::string>() + ": " + change["accept_line"].get<std::string>());
    }
  }
  EXPECT_THAT(losses, ElementsAre("dags/crawl.yaml: shards crawl pages", "dags/orders.yaml: cursor orders fetch",
                                  "old/gems.yaml: retires gems"));

  put("rubygems", "renamed_from: gems\n" + box.read("dags/rubygems.yaml"));
  put("orders", "tasks: {download: {run: ./collect.sh, cursor: {name: fetch}}}");
  put("crawl", "tasks: {pages: {run: ./collect.sh, cursor: {}, shards: 8}}");
  put("report", box.read("old/report.yaml"));
  EXPECT_EQ(dagward(command).status, 1);
  box.write("dags/.dagwardaccept", "shards crawl pages\n");
  EXPECT_EQ(dagward(command).status, 0);
  EXPECT_FALSE(box.has("absent"));
}

TEST_F(Checking, TheLossesAreThoseThatTheDaemonRaisesIncidentsFor) {
  const auto collector = [](const std::string& task, const std::string& keys) {
    return fmt::format("tasks: {{{}: {{run: 'echo cursor=1 >> $DAGWARD_OUTPUT', {}}}}}", task, keys);
  };
  const std::string plain = collector("t", "cursor: {}");
  const std::string listed = collector("t", "cursor: {}, matrix: {a: [x, y]}");
  const std::map<std::string, std::pair<std::string, std::string>> edits{
      {"task", {plain, collector("u", "cursor: {}")}},
      {"kept", {plain, collector("u", "cursor: {name: t}")}},
      {"order", {plain, collector("t", "cursor: {order: number}")}},
      {"shards", {plain, collector("t", "cursor: {}, shards: 2")}},
      {"matrix", {plain, listed}},
      {"fewer", {listed, collector("t", "cursor: {}, matrix: {a: [x]}")}},
      {"more", {listed, collector("t", "cursor: {}, matrix: {b: [z, y, x]}")}},
      {"gone", {plain, ""}}};
  for (const auto& [id, texts] : edits) put(id, texts.first);
  keep_as_old();
  start();
  for (const auto& [id, texts] : edits) ASSERT_EQ(run(id)["state"], "success");
  for (const auto& [id, texts] : edits) {
    if (texts.second.empty()) std::filesystem::remove(box / "dags" / (id + ".yaml"));
    if (!texts.second.empty()) put(id, texts.second);
  }
  std::set<std::string> by_check;
  for (const Json files = dagward({"check", "dags", "--against", "old", "--json"}).json(); const Json& file : files) {
    if (!file["changes"].empty() && file["changes"][0]["loss"]) by_check.insert(file["id"].get<std::string>());
  }
  std::set<std::string> by_daemon;
  for (const Json& incident : json({"incidents"})) by_daemon.insert(incident["dag"].get<std::string>());
  EXPECT_THAT(by_check, ElementsAre("fewer", "gone", "matrix", "shards", "task"));
  EXPECT_EQ(by_check, by_daemon);
}

TEST_F(Checking, TheOldFolderMustExistAndBeAnotherButMayLieInside) {
  put_job("true");
  EXPECT_THAT(dagward({"check", "dags", "--against", "old"}).err, HasSubstr("there is no folder 'old'"));
  EXPECT_EQ(dagward({"check", "dags", "--against", "./dags/"}).status, 2);
  std::filesystem::create_directory(box / "old");
  EXPECT_THAT(dagward({"check", "dags/", "--against", "old/"}).out, HasSubstr("job: is new"));
  box.write("dags/old/job.yaml", box.read("dags/job.yaml"));
  EXPECT_EQ(dagward({"check", "dags", "--against", "dags/old"}).out, "ok: 1 DAG file, 0 changes\n");
}

TEST_F(Checking, TheConfigurationGivesItsZoneAndIsRefusedWithoutShowingASecret) {
  put("job", "schedule: every 1d\ntasks: {t: {run: x, memory: 900GiB, pool: a}}");
  const auto errors_with = [&](const std::string& config) {
    return dagward({"check", "dags", "--config", box.write("prod.yaml", config)}).err;
  };
  EXPECT_EQ(errors_with("pools: {a: 1}"), "");
  EXPECT_THAT(errors_with("timezone: Europe/Paris\ndatabase: ${URL}"), HasSubstr("in Europe/Paris"));
  EXPECT_THAT(errors_with("{pool: {a: 1}, database: password=hunter2}"),
              AllOf(HasSubstr("did you mean 'pools'"), Not(HasSubstr("hunter2"))));
  env["DAGWARD_POOLS"] = "{a: 1}";
  EXPECT_EQ(errors_with(""), "");
}

TEST_F(Checking, APodNeedsTheConfigurationsClusterAndNotItsMemory) {
  put("job", "defaults: {kubernetes: true, image: i}\ntasks: {t: {run: ls $DAGWARD_RUN_DIR, memory: 9GiB}}");
  const auto errors_with = [&](const std::string& config) {
    return dagward({"check", "dags", "--config", box.write("prod.yaml", "memory_budget: 1GiB\n" + config)}).err;
  };
  EXPECT_THAT(errors_with(""), HasSubstr("job.yaml:1:24: the configuration has no 'kubernetes'"));
  EXPECT_THAT(errors_with("kubernetes: {kubeconfig: absent}"), HasSubstr("names a 'run_volume'"));
  EXPECT_EQ(errors_with("kubernetes: {kubeconfig: absent, run_volume: '${CLAIM}'}"), "");
}

TEST_F(Checking, ABaseIsMergedByResolvedAndItsMistakeIsShownOnce) {
  box.write("dags/_base.yaml", "tasks: {t: {run: ./gone.sh}}\n");
  put("a", "extends: _base.yaml\nowner: me\n");
  put("b", "extends: _base.yaml\n");
  const Exited result = dagward({"check", "dags"});
  EXPECT_THAT(result.err, HasSubstr("dags/_base.yaml:1:18: there is no file './gone.sh'"));
  EXPECT_EQ(result.err.find("there is no"), result.err.rfind("there is no"));
  EXPECT_EQ(result.out, "invalid: 2 of 2 DAG files\n");

  box.write("dags/gone.sh", "#!/bin/sh\n");
  const std::string resolved = dagward({"check", "dags/a.yaml", "--resolved"}).out;
  EXPECT_THAT(resolved, AllOf(HasSubstr("./gone.sh"), HasSubstr("owner: me"), Not(HasSubstr("extends"))));
  put("c", resolved);
  EXPECT_EQ(json({"check", "dags/c.yaml", "--resolved"})[0]["resolved"], resolved);
  EXPECT_EQ(dagward({"check", "dags", "--resolved"}).status, 2);
}

TEST_F(Checking, ADbtProjectOpensNoIncidentAndADagInsideItBreaksAsAnyOther) {
  add_dbt_project();
  box.write("dags/shop/nightly.yaml", "tasks: {t: {run: ./made_later.sh}}");
  start();
  EXPECT_THAT(active_dags(), ElementsAre("nightly"));
  EXPECT_THAT(json({"incidents", "--all"}), IsEmpty());
  EXPECT_THAT(dagward({"check", "dags"}).out,
              HasSubstr("passed over as belonging to dbt: dags/shop/dbt_project.yml, dags/shop/models/schema.yml"));

  box.write("dags/shop/nightly.yaml", "tasks: {t: {run: ");
  wait_until([&] { return status_of("nightly")["health"] == "broken"; });
  EXPECT_THAT(active_dags(), ElementsAre("nightly"));
}

TEST_F(Checking, AnIgnoreFileTakesEffectAtOnceAndRetiresNothingIfItCannotBeRead) {
  put_job("true");
  put("draft", "tasks: {t: {run: x}}");
  start();
  box.write("dags/.dagwardignore", "draft.yaml\n");
  wait_until([&] { return active_dags() == Words{"job"}; });

  std::filesystem::create_symlink("gone", box / "link");
  std::filesystem::rename(box / "link", box / "dags/.dagwardignore");
  wait_until([&] { return dagward({"incidents"}).out.contains("the DAG folder cannot be read"); });
  EXPECT_THAT(active_dags(), ElementsAre("job"));
  EXPECT_THAT(dagward({"check", "dags"}).err, HasSubstr("cannot read dags/.dagwardignore"));
}

}  // namespace
}  // namespace dagward::test
