// The commands that authors use with no daemon: try, graph and schema.

#include <csignal>

#include "dagward/daemon/config.hpp"
#include "dagward/dagfile/dagfile.hpp"
#include "dagward/model/text.hpp"
#include "support/site.hpp"

namespace dagward::test {
namespace {

struct Snippet {
  std::string name;  ///< Its page and line.
  std::string text;

  [[nodiscard]] bool has_key(std::string_view key) const { return ("\n" + text).contains(fmt::format("\n{}:", key)); }
  /// A base has its name in a comment on its first line.
  [[nodiscard]] bool is_base() const { return text.starts_with("# _"); }
  [[nodiscard]] bool is_dag_file() const { return has_key("tasks") || has_key("extends") || is_base(); }
  [[nodiscard]] std::string file_name() const {
    return is_base() ? text.substr(2, text.find('\n') - 2) : name + ".yaml";
  }
};

void add_yaml_snippets(const os::Path& page, std::vector<Snippet>& snippets) {
  const std::string text = os::read_file(page, kMiB);
  std::optional<std::size_t> indent;
  for (int number = 0; const std::string_view line : split(text, '\n')) {
    ++number;
    if (trim(line).starts_with("```yaml") || trim(line).starts_with("```yml")) {
      indent = line.find('`');
      snippets.push_back({fmt::format("{}-{}", page.stem().string(), number)});
    } else if (trim(line) == "```") {
      indent.reset();
    } else if (indent) {
      snippets.back().text.append(line.substr(std::min(*indent, line.size()))).append("\n");
    }
  }
}

/// Those of the README and of each page under docs/.
std::vector<Snippet> yaml_snippets() {
  std::vector<Snippet> snippets;
  add_yaml_snippets(SOURCE_DIR "/README.md", snippets);
  for (const auto& file : std::filesystem::recursive_directory_iterator(SOURCE_DIR "/docs")) {
    if (file.path().extension() == ".md") add_yaml_snippets(file.path(), snippets);
  }
  return snippets;
}

class Authoring : public Site {
 protected:
  Authoring() {
    std::filesystem::create_directory(box / "tmp");
    env["TMPDIR"] = box / "tmp";
  }

  Exited try_job(Words arguments = {}) const {
    arguments.insert(arguments.begin(), {"try", "dags/job.yaml"});
    return dagward(arguments);
  }

  void expect_nothing_left() const {
    EXPECT_TRUE(std::filesystem::is_empty(box / "tmp"));
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(home()), {}), 1) << "only the configuration";
    wait_until([&] { return descendants().empty(); });
  }

  /// What an independent validator says of each file; nothing for one that it accepts.
  [[nodiscard]] Words objections_to(const Words& files) const {
    Words command{"/usr/bin/python3", "-c", R"(
import json, sys, jsonschema, yaml
schema = json.load(open(sys.argv[1]))
jsonschema.Draft7Validator.check_schema(schema)
for path in sys.argv[2:]:
    errors = jsonschema.Draft7Validator(schema).iter_errors(yaml.safe_load(open(path)))
    print(json.dumps(" ".join(error.message for error in errors))))",
                  box.write("schema.json", dagward({"schema"}).out)};
    command.insert(command.end(), files.begin(), files.end());
    const Exited result = run_program(command, {{"LANG", "C.UTF-8"}});
    EXPECT_EQ(result.status, 0) << result;
    Words objections;
    for (const std::string_view line : split(trim(result.out), '\n')) objections.push_back(Json::parse(line));
    return objections;
  }
};

TEST_F(Authoring, TryShowsOutputWhileTheTaskRunsAndLeavesNothing) {
  env["TOKEN"] = "hunter2";
  put("job", R"(
schedule: every 1s
params: {who: nobody}
tasks:
  first: {run: 'echo "hello $PARAM_WHO $TOKEN"; gate g; echo n=3 >> $DAGWARD_OUTPUT', secrets: TOKEN, pool: {elsewhere: 2}}
  second: {run: [printf, "got %s", "${{ tasks.first.n }}"], needs: first, shards: 1})");
  const Child trial = spawn({"try", "dags/job.yaml", "--param", "who=you"});
  wait_until([&] { return trial.out() == "first | hello you ***\n"; });
  open("g");
  const Exited result = trial.wait();
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.out, AllOf(HasSubstr("second[0] | got 3\n"), HasSubstr("success")));
  expect_nothing_left();
}

TEST_F(Authoring, TryJudgesAsTheDaemonWouldAndKeepsJsonApartFromLogs) {
  put_job("echo noise; echo rows=0 >> $DAGWARD_OUTPUT", "expect: {rows: {min: 1}}");
  const Exited result = try_job({"--json"});
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(result.json()["tasks"][0]["reason"], "expectation");
  EXPECT_EQ(result.err, "noise\n");
}

TEST_F(Authoring, TryRunsOneTaskWithTheCursorAndOutputsThatItIsGiven) {
  put("job", R"(
tasks:
  list: {run: 'touch $BOX/listed', cursor: {}}
  crawl:
    needs: list
    shards: 4
    cursor: {order: number}
    env: {N: "${{ tasks.list.n }}"}
    run: echo "$DAGWARD_SHARD/$DAGWARD_SHARDS $DAGWARD_CURSOR $N"; echo cursor=8 >> $DAGWARD_OUTPUT)");
  EXPECT_THAT(try_job({"--cursor", "7"}).err, HasSubstr("choose one with --task"));
  EXPECT_THAT(try_job({"--task", "crawl"}).err, HasSubstr("--output list.n=VALUE"));
  EXPECT_THAT(try_job({"--task", "crawk"}).err, HasSubstr("did you mean 'crawl'"));
  EXPECT_THAT(try_job({"--task", "crawl[4]"}).err, HasSubstr("it has crawl[0]"));
  EXPECT_THAT(try_job({"--task", "crawl", "--output", "list.n=1", "--cursor", "x"}).err, HasSubstr("not a decimal"));
  EXPECT_THAT(try_job({"--task", "crawl[2]", "--output", "list.n=${{ x }}", "--cursor", "7"}).out,
              AllOf(StartsWith("2/4 7 ${{ x }}\n"), HasSubstr("would move from '7' to '8'")));
  EXPECT_FALSE(box.has("listed"));
}

TEST_F(Authoring, TryAsksOnStandardInputWhereSilenceIsANo) {
  put("job", "tasks: {one: {approval: First}, two: {approval: Second, needs: one}}");
  const auto answered = [&](const std::string& input) {
    return run_program({"/bin/sh", "-c", R"(printf "$1" | dagward try $BOX/dags/job.yaml --json)", "sh", input}, env)
        .json();
  };
  EXPECT_EQ(answered("y\\nYes\\n")["state"], "success");
  EXPECT_THAT(answered("y\\n")["cause"].dump(), HasSubstr("rejected it: Second"));
}

TEST_F(Authoring, CtrlCCancelsATrialAndItsCleanUpStillRuns) {
  put("job", "tasks: {work: {run: 'gate g'}, tidy: {needs: work, when: always, run: 'echo $DAGWARD_UPSTREAM'}}");
  const Child trial = spawn({"try", "dags/job.yaml"});
  reached("g");
  trial.signal(SIGINT);
  const Exited result = trial.wait();
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, HasSubstr("tidy | cancelled"));
  expect_nothing_left();
}

TEST_F(Authoring, ATrialThatIsKilledTakesItsTasksAlong) {
  put_job("trap 'touch $BOX/stopped' TERM; gate g");
  const Child trial = spawn({"try", "dags/job.yaml"});
  reached("g");
  trial.signal(SIGKILL);
  wait_until([&] { return box.has("stopped"); });
  wait_until([&] { return descendants().empty(); });
}

TEST_F(Authoring, GraphFoldsInstancesAndShowsConditions) {
  put("job", "tasks: {a: {run: x, shards: 4}, ok: {needs: a, approval: Go}, end: {run: x, needs: ok, when: always}}");
  EXPECT_EQ(dagward({"graph", "dags/job.yaml"}).out,
            "flowchart LR\n  t0[[\"a × 4\"]]\n  t1{{\"ok\"}}\n  t2[\"end\"]\n  t0 --> t1\n  t1 -.->|always| t2\n");
}

TEST_F(Authoring, CheckFindsACycleOfAfter) {
  put("a", "after: b\ntasks: {t: {run: x}}");
  put("b", "after: a\ntasks: {t: {run: x}}");
  EXPECT_THAT(dagward({"check", "dags"}).err, HasSubstr("'after' forms a cycle: a -> b -> a"));
}

TEST_F(Authoring, EveryExampleValidatesAgainstTheSchema) {
  Words files;
  for (const auto& file : std::filesystem::recursive_directory_iterator(SOURCE_DIR "/dags")) {
    if (!file.is_directory()) files.push_back(file.path());
  }
  for (const Snippet& snippet : yaml_snippets()) {
    if (snippet.is_dag_file()) files.push_back(box.write(snippet.file_name(), snippet.text));
  }
  ASSERT_GT(files.size(), 9);
  const Words objections = objections_to(files);
  ASSERT_THAT(objections, SizeIs(files.size()));
  for (std::size_t i = 0; i < files.size(); ++i) {
    EXPECT_EQ(objections[i], "") << files[i];
    // The command also looks for scripts, and the manual names some that only its reader has.
    const bool is_example = files[i].starts_with(SOURCE_DIR "/dags/");
    EXPECT_EQ(is_example ? dagward({"check", files[i]}).err
                         : dagfile::render(dagfile::check_files({files[i]}, "UTC").front().diagnostics),
              "");
  }
}

TEST_F(Authoring, EveryOtherSnippetIsAValidConfiguration) {
  int checked = 0;
  for (const Snippet& snippet : yaml_snippets()) {
    // These keys are Prometheus's, Compose's and Kubernetes's.
    if (snippet.is_dag_file() || std::ranges::any_of(names("scrape_configs", "services", "apiVersion"),
                                                     [&](std::string_view key) { return snippet.has_key(key); }))
      continue;
    for (const std::string_view part : split(snippet.text, '$')) {
      if (!part.starts_with('{')) continue;
      const std::string secret(part.substr(1, part.find('}') - 1));
      box.write("secrets/" + secret, secret.ends_with("URL") ? "https://127.0.0.1/hook" : "hunter2");
    }
    const auto config = daemon::load_config(
        daemon::Home(home()),
        {.file = box.write(snippet.name + ".yaml", snippet.text), .values = {{"secrets_dir", box / "secrets"}}});
    EXPECT_TRUE(config) << "with no 'tasks', a snippet is taken for a configuration:\n" << config.error();
    ++checked;
  }
  EXPECT_GE(checked, 2);
}

TEST_F(Authoring, TheSchemaTakesNullForAnyKeyOnlyWhereItCanRemoveOne) {
  const std::string nulls = "timeout: null\ntasks: {a: {run: null, pool: {db: null}, expect: {rows: {min: null}}}}\n";
  const Words objections =
      objections_to({box.write("child.yaml", "extends: _base.yaml\n" + nulls),
                     box.write("_base.yaml", "defaults: {retries: 2, memory: null}"), box.write("plain.yaml", nulls),
                     box.write("typo.yaml", "extends: _base.yaml\ntasks: {a: {retrys: null}}"),
                     box.write("wrong.yaml", "extends: _base.yaml\ntasks: {a: {timeout: 5}}"),
                     box.write("_wrong.yaml", "defaults: {retries: -1}")});
  EXPECT_THAT(objections, ElementsAre("", "", Not(""), Not(""), Not(""), Not("")));
}

TEST_F(Authoring, TryStaysInItsTreeAndGivesASecretItsOtherName) {
  env["PROD_DB"] = "hunter2";
  box.write("one/jobs/job.yaml", "extends: ../_base.yaml\nsecrets: {DB: PROD_DB}");
  box.write("one/_base.yaml", R"(tasks: {a: {run: gate g}, b: {needs: a, run: 'cat version; test "$DB" = hunter2'}})");
  box.write("one/jobs/version", "first\n");
  box.write("two/jobs/version", "second\n");
  std::filesystem::create_directory_symlink("one", box / "link");
  const Child trial = spawn({"try", "link/jobs/job.yaml"});
  reached("g");
  std::filesystem::remove(box / "link");
  std::filesystem::create_directory_symlink("two", box / "link");
  open("g");
  const Exited result = trial.wait();
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.out, HasSubstr("b | first\n"));
}

TEST_F(Authoring, TheSchemaAndTheCheckerAgreeOnEachKey) {
  // For each key: a value that is right, and one that is wrong.
  using Cases = std::map<std::string, std::pair<std::string, std::string>>;
  box.write("_base.yaml", "owner: me");
  const Cases dag_cases{{"extends", {"[_base.yaml]", "/srv/_base.yaml"}},
                        {"id", {"수집-1.0", "a b"}},
                        {"name", {"1.10", "[a]"}},
                        {"description", {"x", "{}"}},
                        {"owner", {"x", "[]"}},
                        {"runbook", {"x", "[]"}},
                        {"tags", {"one", "{a: b}"}},
                        {"renamed_from", {"old", "-old"}},
                        {"start_paused", {"yes", "maybe"}},
                        {"schedule", {"['@daily', every 5m]", "{a: b}"}},
                        {"timezone", {"Asia/Seoul", "[UTC]"}},
                        {"catchup", {"all", "true"}},
                        {"catchup_after_pause", {"false", "all"}},
                        {"after", {"other", "[a/b]"}},
                        {"holidays", {"['2026-01-01']\nschedule: '@daily'", "{a: b}\nschedule: '@daily'"}},
                        {"cumulative", {"true", "often"}},
                        {"due", {"07:00\nafter: other", "[3h]\nafter: other"}},
                        {"watch", {"/srv/in/*.csv", "[a, b]"}},
                        {"settle", {"1m\nwatch: in/*", "60\nwatch: in/*"}},
                        {"max_active_runs", {"'2'", "0"}},
                        {"max_active_tasks", {"3", "1.5"}},
                        {"timeout", {"1h30m", "90"}},
                        {"freshness", {"1.5d", "1w"}},
                        {"alerts", {"{channels: [], after_failures: 2}", "{chanels: []}"}},
                        {"params", {"{a: 1, b: , c: {choices: [x], default: x}}", "{a: {type: x}}"}},
                        {"env", {"{A: 1, B: no, C: }", "{DAGWARD_X: 1}"}},
                        {"secrets", {"{KEY: PROD_KEY}", "{KEY: ../key}"}},
                        {"defaults", {"{retries: 1}", "{retry: 1}"}}};
  const Cases task_cases{
      {"run", {"[echo, 1]", "'echo ${{ params.a }}'"}},
      {"needs", {"first", "{a: b}"}},
      {"when", {"always", "never"}},
      {"timeout", {"500ms", "5"}},
      {"kill_grace", {"0s", "soon"}},
      {"retries", {"0", "-1"}},
      {"retry_delay", {"1m", "1"}},
      {"max_retry_delay", {"1h", "[]"}},
      {"fatal_exit_codes", {"[1, 255]", "0"}},
      {"skip_exit_codes", {"9", "[256]"}},
      {"allow_skip", {"true", "sometimes"}},
      {"leftovers", {"kill", "true"}},
      {"allow_failure", {"true", "1"}},
      {"env", {"{A: b}", "[A]"}},
      {"secrets", {"[A, B]", "a-b"}},
      {"workdir", {".", "[a]"}},
      {"cursor", {"{name: c, initial: 0, order: number, changes_within: 1d}", "{order: date}"}},
      {"expect",
       {"{a: , b: {min: -1, max: 1e3, equals: 5, max_drop: 50%, changes_within: 1d}}", "{a: {max_drop: 50}}"}},
      {"fail_if_log_matches", {"^ERROR", "[[a]]"}},
      {"stall_timeout", {"1m", "1"}},
      {"slow_after", {"1m", "1"}},
      {"memory", {"1.5GiB", "512"}},
      {"user", {"1000", "[]"}},
      {"pool", {"{db: 2}", "{db: 0}"}},
      {"priority", {"-3", "high"}},
      {"matrix", {"{a: [1, x], b: y, c: [{name: n, url: u}]}", "{a-b: [1]}"}},
      {"shards", {"4", "0"}},
      {"max_parallel", {"2, shards: 4", "0, shards: 4"}},
      {"each", {"many", "[a, b]"}},
      {"dag", {"other", "[a]"}},
      {"params", {"{a: 1}, dag: other", "{a: [1]}, dag: other"}},
      {"poll", {"30s", "30"}},
      {"approval", {"'Go?'", "[a]"}},
      {"kubernetes", {"{namespace: batch, pod: {spec: {priority: 1}}}, image: x", "{space: batch}, image: x"}},
      {"cpu", {"500m, kubernetes: true, image: x", "[1], kubernetes: true, image: x"}},
      {"image", {"'team/tools:1.4'", "[a]"}},
      {"volumes", {"['./a:/a:ro'], image: x", "{a: b}, image: x"}},
      {"inputs", {"true", "all"}},
      {"last_line", {"rows", "[a]"}},
      {"keep_entrypoint", {"false, image: x", "sh, image: x"}},
      {"container_args", {"--init, image: x", "[[a]], image: x"}}};
  const Json schema = json({"schema"});
  EXPECT_EQ(schema["properties"].size(), dag_cases.size() + 1);
  EXPECT_EQ(schema["definitions"]["task"]["properties"].size(), task_cases.size());

  Words files;
  const auto add = [&](const std::string& yaml) {
    files.push_back(box.write(fmt::format("case{}.yaml", files.size()), yaml));
  };
  for (const auto& [key, values] : dag_cases) {
    for (const std::string& value : {values.first, values.second})
      add(fmt::format("{}: {}\ntasks: {{t: {{run: x}}}}", key, value));
  }
  for (const auto& [key, values] : task_cases) {
    for (const std::string& value : {values.first, values.second})
      add(fmt::format("defaults: {{run: x}}\ntasks: {{first: , many: {{shards: 2}}, t: {{{}: {}}}}}", key, value));
  }
  const Words objections = objections_to(files);
  Words command = files;
  command.insert(command.begin(), {"check", "--json"});
  const Json checked = dagward(command).json();
  for (std::size_t index = 0; index < files.size(); ++index) {
    EXPECT_EQ(objections.at(index).empty(), index % 2 == 0) << box.read(files[index]) << "\n" << objections[index];
    EXPECT_EQ(checked.at(index)["valid"], index % 2 == 0) << box.read(files[index]) << "\n" << checked[index];
  }
}

}  // namespace
}  // namespace dagward::test
