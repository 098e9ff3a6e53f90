#include "dagward/daemon/config.hpp"

#include "dagward/os/machine.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

class Configuration : public ::testing::Test {
 protected:
  Result<daemon::Config> load(const std::string& yaml, std::map<std::string, std::string> flags = {}) {
    box.write("config.yaml", yaml);
    return daemon::load_config(daemon::Home(box.root()), {.values = std::move(flags)});
  }

  Sandbox box;
};

TEST_F(Configuration, AFileOfCommentsGivesTheDefaults) {
  const daemon::Config config = load("# nothing yet\n").value();
  EXPECT_EQ(config.workers, 4 * os::usable_capacity().cores);
  EXPECT_EQ(config.database, "");
  EXPECT_EQ(config.retention, std::chrono::days(30));
  EXPECT_EQ(config.on_sigterm, StopMode::Detach);
}

TEST_F(Configuration, PathsAreRelativeToTheFile) { EXPECT_EQ(load("dags: jobs/").value().dags, box / "jobs"); }

TEST_F(Configuration, ItListensOnLoopbackUnlessToldOtherwise) {
  EXPECT_EQ(load("").value().listen->text(), "127.0.0.1:8780");
  EXPECT_EQ(load("listen: '[::1]:80'").value().listen->text(), "[::1]:80");
  EXPECT_FALSE(load("listen: off").value().listen);
  for (const char* wrong : {"8780", ":8780", "localhost", "localhost:65536", "::1:80", "http://localhost:80"})
    EXPECT_THAT(load("", {{"listen", wrong}}).error(), HasSubstr("HOST:PORT")) << wrong;
}

TEST_F(Configuration, APublicUrlIsAnOriginAndNoMore) {
  EXPECT_EQ(load("public_url: HTTP://Vm.test:8080/").value().public_url, "http://vm.test:8080");
  for (const std::string wrong : {"vm.test", "https://vm.test/dagward", "https://me@vm.test", "https://", "http://a|b"})
    EXPECT_THAT(load("public_url: " + wrong).error(), HasSubstr("no path")) << wrong;
  EXPECT_THAT(load("allowed_hosts: ['*.test']").error(), HasSubstr("wildcard"));
}

TEST_F(Configuration, MistakesLookLikeADagFiles) {
  EXPECT_THAT(load("worker: 3\nretention: 30\n").error(),
              AllOf(HasSubstr("config.yaml:1:1: "), HasSubstr("'workers'"), HasSubstr("config.yaml:2:12: ")));
  EXPECT_THAT(load("", {{"workers", "0"}}).error(), StartsWith("--workers: "));
}

TEST_F(Configuration, AFileThatIsNamedMustExist) {
  EXPECT_THAT(daemon::load_config(daemon::Home(box.root()), {.file = box / "absent.yaml"}).error(),
              HasSubstr("absent.yaml"));
}

TEST_F(Configuration, AClusterTakesItsNamespaceFromTheKubeconfigAndOnlyTheDaemonNeedsThatFile) {
  const std::string yaml = "kubernetes: {kubeconfig: kube, pod: {spec: {priority: 5}}}";
  EXPECT_EQ(load(yaml).value().kubernetes->pod, R"({"spec":{"priority":5}})");
  EXPECT_THAT(daemon::load_daemon_config(daemon::Home(box.root()), {}).error(), HasSubstr((box / "kube").string()));
  box.write("kube", R"(
current-context: a
contexts: [{name: a, context: {cluster: a, user: a, namespace: batch}}]
clusters: [{name: a, cluster: {server: 'https://127.0.0.1:1'}}]
users: [{name: a, user: {token: a}}]
)");
  EXPECT_EQ(load(yaml).value().kubernetes->name_space, "batch");
  EXPECT_EQ(load("", {{"kubernetes", "{max_pods: 7}"}}).value().kubernetes->max_pods, 7);
}

TEST_F(Configuration, APodHasNoSecretAndNoFieldOfDagwards) {
  box.write("secrets/PASSWORD", "hunter2");
  EXPECT_THAT(load("secrets_dir: secrets\nkubernetes: {pod: {metadata: {labels: {a: '${PASSWORD}'}}}}").error(),
              HasSubstr("'pod' cannot name a secret"));
  EXPECT_THAT(load("kubernetes: {pod: {spec: {restartPolicy: Always}}}").error(), HasSubstr("use 'retries'"));
}

TEST_F(Configuration, SecretsAreFilledInByName) {
  box.write("secrets/PASSWORD", "hunter2\n");
  EXPECT_EQ(load("database: postgresql://u:${PASSWORD}@127.0.0.1/$${x}\nsecrets_dir: secrets").value().database,
            "postgresql://u:hunter2@127.0.0.1/${x}");
  EXPECT_THAT(load("database: postgresql://${ABSENT}").error(), HasSubstr("ABSENT is missing"));
}

TEST_F(Configuration, AChannelHasTheKeysOfItsTypeAndNoOthers) {
  EXPECT_THAT(
      load("channels: {a: {type: pagerduty, routing_key: k, min_severity: critical}}").value().channels.at(0).url,
      EndsWith("/v2/enqueue"));
  for (const auto& [channel, words] :
       Variables{{"{url: 'http://127.0.0.1'}", "'type'"},
                 {"{type: slak}", "slack"},
                 {"{type: slack}", "needs 'url'"},
                 {"{type: slack, url: 'file:///etc/passwd'}", "https://"},
                 {"{type: command, run: x, owners: []}", "have a name"},
                 {"{type: command, run: x, report: weekly}", "weekly"},
                 {"{type: pagerduty, routing_key: k, report: '@weekly'}", "'report'"},
                 {"{type: command, run: x, to: a@b}", "'to'"},
                 {"{type: email, smtp_url: 'smtp://127.0.0.1', from: a@b, to: 'a@b, c@d'}", "a list"}}) {
    EXPECT_THAT(load("channels: {a: " + channel + "}").error(), HasSubstr(words));
  }
}

TEST_F(Configuration, AMissingSecretIsTheOnlyMistakeOfItsValue) {
  EXPECT_THAT(load("channels: {a: {type: slack, url: '${ABSENT}'}}\nworkers: many").error(),
              AllOf(HasSubstr("ABSENT"), HasSubstr("'workers' must"), Not(HasSubstr("'url' must"))));
}

TEST_F(Configuration, NoErrorShowsASecret) {
  box.write("secrets/PASSWORD", "hunter2");
  for (const char* yaml : {"secrets_dir: secrets\nworkers: ${PASSWORD}", "databse: postgresql://u:hunter2@127.0.0.1/d",
                           "database: mysql://u:hunter2@127.0.0.1/d", "channels: {a: {type: slack, url: hunter2}}",
                           "channels: {a: {type: pagerduty, routingkey: hunter2}}"}) {
    EXPECT_THAT(load(yaml).error(), Not(HasSubstr("hunter2")));
  }
}

TEST_F(Configuration, ASecretLosesOneFinalNewlineAndMayNotBeEmpty) {
  const auto read = [&](std::string_view bytes) {
    return daemon::read_secret(box.write("S", bytes).parent_path(), "S");
  };
  EXPECT_EQ(read("a\nb\n\n"), "a\nb\n");
  EXPECT_EQ(read("\xef\xbb\xbfword\r\n"), "word");
  EXPECT_THAT(read("\n").error(), HasSubstr("empty"));
}

TEST_F(Configuration, GitTakesThePlaceOfDags) {
  const daemon::Config config =
      load("git: {url: 'git@vm.test:a/b.git', ref: v1, path: ./etl/dags/, every: 5m}").value();
  EXPECT_EQ(config.git,
            (daemon::GitSettings{.url = "git@vm.test:a/b.git", .ref = "v1", .path = "etl/dags", .every = 5min}));
  EXPECT_EQ(config.dags.native(), (box / "git/current/etl/dags").native());
  EXPECT_EQ(load("git: repo").value().git, daemon::GitSettings{.url = box / "repo"});
  EXPECT_EQ(load("git: {url: repo, path: ./}").value().dags.native(), (box / "git/current").native());
  EXPECT_THAT(load("dags: a\ngit: repo").error(), HasSubstr("config.yaml:1:1: 'git' takes the place of 'dags'"));
}

TEST_F(Configuration, AnOverrideOfDagsOrGitOverridesTheOtherToo) {
  const daemon::Config folder = load("git: repo", {{"dags", "/srv/dags"}}).value();
  EXPECT_EQ(folder.dags, "/srv/dags");
  EXPECT_FALSE(folder.git);
  EXPECT_EQ(load("dags: a", {{"git", "{url: /srv/repo, ref: v2}"}}).value().git->ref, "v2");
  EXPECT_EQ(load("dags: a", {{"git", "https://vm.test/a"}}).value().git->url, "https://vm.test/a");
}

TEST_F(Configuration, CredentialsLeaveTheUrlOfGit) {
  box.write("secrets/PASSWORD", "hun@ter%2F2");
  EXPECT_EQ(load("secrets_dir: secrets\ngit: HTTPS://me:${PASSWORD}@vm.test:8443/a.git").value().git,
            (daemon::GitSettings{.url = "https://vm.test:8443/a.git", .user = "me", .password = "hun@ter/2"}));
  EXPECT_EQ(load("git: ssh://me@[::1]:22/a").value().git->url, "ssh://me@[::1]:22/a");
}

TEST_F(Configuration, AMistakeUnderGitIsNamedAndShowsNoPassword) {
  for (const auto& [git, words] : Variables{{"{ref: main}", "needs 'url'"},
                                            {"{url: a, branch: b}", "use 'ref'"},
                                            {"'--upload-pack=x'", "must be like"},
                                            {"'ext::true'", "must be like"},
                                            {"'ssh://-oProxyCommand=x/a'", "must be like"},
                                            {"'ftp://me:hunter2@vm.test/a'", "must be like"},
                                            {"'ssh://me:hunter2@vm.test/a'", "no password"},
                                            {"'me:hunter2@vm.test:a'", "no password"},
                                            {"'https://me:hunter2/x@vm.test/a'", "%2F"},
                                            {"'https://vm.test/a?token=hunter2'", "belongs in 'secret'"},
                                            {"{url: 'https://me:hunter2@vm.test/a', secret: S}", "keep one"},
                                            {"{url: 'https://vm.test/a', secret: hunter2-x}", "name of a secret"},
                                            {"{url: a, secret: S}", "HTTPS or SSH"},
                                            {"{url: a, ref: --all}", "a branch, a tag"},
                                            {"{url: a, ref: 'a:refs/b'}", "a branch, a tag"},
                                            {"{url: a, path: a/../..}", "inside the repository"},
                                            {"{url: a, path: /dags}", "inside the repository"}}) {
    EXPECT_THAT(load("git: " + git).error(), AllOf(HasSubstr(words), Not(HasSubstr("hunter2")))) << git;
  }
}

TEST_F(Configuration, GitsSecretIsANameAndNotAValue) {
  box.write("secrets/TOKEN", "hunter2");
  EXPECT_THAT(load("secrets_dir: secrets\ngit: {url: 'https://vm.test/a', secret: '${TOKEN}'}").error(),
              HasSubstr("without ${...}"));
}

TEST_F(Configuration, EnvHasTheRulesOfADagFile) {
  EXPECT_EQ(load("env: {STAGE: test, N: 1}").value().env, (Variables{{"STAGE", "test"}, {"N", "1"}}));
  EXPECT_THAT(load("env: {DAGWARD_RUN: 1}").error(), HasSubstr("set by Dagward itself"));
  EXPECT_THAT(load("env: {a-b: 1}").error(), HasSubstr("not a variable name"));
  EXPECT_THAT(load("env: {A: '${{ params.a }}'}").error(), HasSubstr("only in a DAG file"));
}

}  // namespace
}  // namespace dagward::test
