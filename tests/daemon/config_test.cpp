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

}  // namespace
}  // namespace dagward::test
