#include "kubernetes/pod/pod_spec.hpp"

#include "kubernetes/pod/pod_names.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

class PodSpec : public ::testing::Test {
 protected:
  [[nodiscard]] Launch launch() const {
    return {.key = {12, 3, 1},
            .dag = std::make_shared<Dag>(Dag{.id = "수집/daily", .tasks = {task}}),
            .name = "crawl[a b]",
            .run_folder = "12-00c0ffee00c0ffee",
            .image = "team/collector:1"};
  }

  [[nodiscard]] Json make(const kubernetes::PodUids& uids = {}) const {
    return make_pod(launch(), settings, installation, uids);
  }
  [[nodiscard]] Json container(const kubernetes::PodUids& uids = {}) const {
    return make(uids)["spec"]["containers"][0];
  }

  Task task{.id = "crawl",
            .script = "./crawl",
            .env = {{"NAME", "value"}},
            .extras = Shared(TaskExtras{.kubernetes = PodKeys{}})};
  kubernetes::Settings settings;
  kubernetes::Installation installation{.id = "one"};
};

TEST_F(PodSpec, ANameIsTheSameOnlyForTheSameAttemptOfTheSameInstallation) {
  Launch other_run = launch();
  other_run.run_folder = "12-1111111111111111";
  const std::string name = make()["metadata"]["name"];
  EXPECT_EQ(kubernetes::pod_name("one", launch()), name);
  EXPECT_NE(kubernetes::pod_name("two", launch()), name);
  EXPECT_NE(kubernetes::pod_name("one", other_run), name);
}

TEST_F(PodSpec, LabelsAreValidAndAnnotationsAreExact) {
  const Json metadata = make()["metadata"];
  EXPECT_EQ(metadata["labels"]["dagward/dag"], "daily");
  EXPECT_EQ(metadata["labels"]["dagward/task"], "crawl-a-b");
  EXPECT_EQ(metadata["annotations"]["dagward/dag"], "수집/daily");
  EXPECT_EQ(kubernetes::label_value("수집"), "");
  EXPECT_EQ(kubernetes::label_value(std::string(62, 'a') + "_b"), std::string(62, 'a'));
}

TEST_F(PodSpec, AUidIsChosenOnlyIfNothingNamesOne) {
  EXPECT_FALSE(container()["securityContext"].contains("runAsUser"));
  EXPECT_EQ(container({.task = 7})["securityContext"]["runAsUser"], 7);
  EXPECT_TRUE(depends_on_image_user(launch(), settings));

  settings.pod = R"({"spec": {"securityContext": {"runAsUser": 5}}})";
  EXPECT_FALSE(container({.task = 7})["securityContext"].contains("runAsUser"));
  EXPECT_FALSE(make()["spec"]["initContainers"][0]["securityContext"].contains("runAsUser"));
  EXPECT_FALSE(depends_on_image_user(launch(), settings));

  task.extras.edit().user = "8:9";
  EXPECT_EQ(container()["securityContext"]["runAsUser"], 8);
  EXPECT_EQ(container()["securityContext"]["runAsGroup"], 9);
}

TEST_F(PodSpec, ATaskThatAsksForRootGetsAllOfIt) {
  task.extras.edit().user = "0";
  EXPECT_EQ(container()["securityContext"], Json({{"runAsUser", 0}}));
  task.extras.edit().user.clear();
  task.extras.edit().kubernetes->pod = R"({"spec": {"securityContext": {"runAsNonRoot": false}}})";
  EXPECT_FALSE(container({.task = 7}).contains("securityContext"));
}

TEST_F(PodSpec, ATokenIsMountedOnlyIfPodAsksForAnAccountOrForIt) {
  EXPECT_EQ(make()["spec"]["automountServiceAccountToken"], false);
  task.extras.edit().kubernetes->pod = R"({"spec": {"automountServiceAccountToken": true}})";
  EXPECT_EQ(make()["spec"]["automountServiceAccountToken"], true);
  task.extras.edit().kubernetes->pod = R"({"spec": {"serviceAccountName": "collector"}})";
  EXPECT_FALSE(make()["spec"].contains("automountServiceAccountToken"));
}

TEST_F(PodSpec, TheTasksKeysComeAfterTheConfigurationAndTheInitContainerAsksForTheSame) {
  settings.pod =
      R"({"spec": {"containers": [{"name": "task", "resources": {"limits": {"memory": "1Gi", "cpu": 2}}}]}})";
  task.memory = 100;
  task.millicores = 500;
  task.extras.edit().kubernetes->pod =
      R"({"spec": {"containers": [{"name": "task", "resources": {"limits": {"vendor/gpu": 1}}}]}})";
  Json resources =
      Json::parse(R"({"limits": {"memory": "100", "cpu": 2}, "requests": {"memory": "100", "cpu": "500m"}})");
  EXPECT_EQ(make()["spec"]["initContainers"][0]["resources"], resources);
  resources["limits"]["vendor/gpu"] = 1;
  EXPECT_EQ(container()["resources"], resources);
}

TEST_F(PodSpec, ListsAreMergedByWhatTellsTheirItemsApart) {
  settings.pod = R"({"metadata": {"labels": {"team": "a", "tier": "b"}}, "spec": {
    "tolerations": [{"key": "a"}], "volumes": [{"name": "data", "emptyDir": {}}],
    "containers": [{"name": "proxy", "image": "proxy", "args": ["a"]}]}})";
  task.extras.edit().kubernetes->pod = R"({"metadata": {"labels": {"tier": null}}, "spec": {
    "tolerations": [{"key": "a"}, {"key": "b"}], "volumes": [{"name": "data", "secret": {"secretName": "s"}}],
    "containers": [{"name": "proxy", "args": ["b"]}]}})";
  const Json pod = make();
  EXPECT_EQ(pod["metadata"]["labels"]["team"], "a");
  EXPECT_FALSE(pod["metadata"]["labels"].contains("tier"));
  EXPECT_EQ(pod["spec"]["tolerations"], Json::parse(R"([{"key": "a"}, {"key": "b"}])"));
  EXPECT_EQ(pod["spec"]["volumes"].size(), 3);
  EXPECT_EQ(pod["spec"]["volumes"][2], Json::parse(R"({"name": "data", "secret": {"secretName": "s"}})"));
  EXPECT_EQ(pod["spec"]["containers"][1], Json::parse(R"({"name": "proxy", "image": "proxy", "args": ["b"]})"));
}

TEST_F(PodSpec, OnlyAPodThatADaemonWillAdoptHasTheFinalizerAndNoDeadline) {
  EXPECT_EQ(make()["metadata"]["finalizers"], Json::array({"dagward/result"}));
  EXPECT_FALSE(make()["spec"].contains("activeDeadlineSeconds"));
  installation.is_temporary = true;
  EXPECT_FALSE(make()["metadata"].contains("finalizers"));
  EXPECT_GT(make()["spec"]["activeDeadlineSeconds"], 3600);
}

}  // namespace
}  // namespace dagward::test
