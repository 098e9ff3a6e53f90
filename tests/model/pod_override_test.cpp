#include "dagward/model/definition/pod_override.hpp"

#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

std::string override_problem(const char* json) {
  const auto problem = pod_override_problem(Json::parse(json));
  return problem ? problem->text() : "";
}

TEST(PodOverride, AddsToThePodAndHasItsOwnContainersAsItLikes) {
  EXPECT_EQ(override_problem(R"({"metadata": {"labels": {"team": "data"}}, "spec": {"serviceAccountName": "a",
    "initContainers": [{"name": "dagward", "resources": {}}, {"name": "proxy", "restartPolicy": "Always"}],
    "containers": [{"name": "task", "env": [{"name": "A", "value": "1"}]}, {"name": "side", "command": ["a"]}]}})"),
            "");
}

TEST(PodOverride, CannotTakeOverOrRemoveDagwardsPart) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {R"({"serviceAccountName": "a"})", "'pod.serviceAccountName' cannot be set"},
      {R"({"metadata": {"name": "a"}})", "'pod.metadata.name' cannot be set"},
      {R"({"metadata": {"finalizers": null}})", "'pod.metadata.finalizers' cannot be set"},
      {R"({"metadata": {"labels": null}})", "'pod.metadata.labels' must be a map"},
      {R"({"metadata": {"labels": {"dagward/installation": "a"}}})", "finds its pods by these"},
      {R"({"metadata": {"labels": {"version": 1}}})", "put it in quotes"},
      {R"({"spec": null})", "'pod.spec' must be a map"},
      {R"({"spec": {"restartPolicy": "OnFailure"}})", "use 'retries'"},
      {R"({"spec": {"containers": null}})", "must be a list"},
      {R"({"spec": {"containers": [{"image": "a"}]}})", "'pod.spec.containers[0]' must be a map with a 'name'"},
      {R"({"spec": {"containers": [{"name": "a"}, {"name": "a"}]}})", "containers[1].name' is the same"},
      {R"({"spec": {"containers": [{"name": "a"}, {"name": "task", "command": null}]}})", "containers[1].command'"},
      {R"({"spec": {"containers": [{"name": "task", "env": [{"name": "DAGWARD_POD_UID"}]}]}})", "Dagward sets"},
      {R"({"spec": {"containers": [{"name": "task", "volumeMounts": [{"mountPath": "/.dagward/work"}]}]}})",
       "its files"},
      {R"({"spec": {"initContainers": [{"name": "dagward", "command": []}]}})", "takes only resources"},
      {R"({"spec": {"volumes": [{"name": "dagward-work"}]}})", "Dagward's own volumes"}};
  for (const auto& [json, words] : cases) EXPECT_THAT(override_problem(json), HasSubstr(words)) << json;
}

TEST(PodOverride, ANamespaceIsALabelOfTheDns) {
  EXPECT_FALSE(namespace_problem("batch-2"));
  for (const char* wrong : {"", "Batch", "-a", "a-", "a/b", "a.b"}) EXPECT_TRUE(namespace_problem(wrong)) << wrong;
}

}  // namespace
}  // namespace dagward::test
