// openapi.json against the daemon: its routes, who may call each, and the shape of each answer.

#include <regex>

#include "dagward/api/routes.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/socket.hpp"
#include "support/receiver.hpp"
#include "support/served.hpp"

namespace dagward::test {
namespace {

struct Operation {
  std::string path;
  std::string method;
  Json spec;

  [[nodiscard]] std::string name() const { return upper_ascii(method) + " " + path; }
};

std::vector<Operation> described_operations() {
  std::vector<Operation> operations;
  const Json description = Json::parse(api::openapi());
  for (const auto& [path, methods] : description["paths"].items()) {
    for (const auto& [method, spec] : methods.items()) operations.push_back({path, method, spec});
  }
  return operations;
}

TEST(Description, ItHasEveryRouteWithItsArgumentsAndNoOther) {
  std::map<std::string, std::set<std::string>> served;
  for (const api::RouteOutline& route : api::list_routes())
    served[route.method + " " + route.path] = {route.arguments.begin(), route.arguments.end()};
  const Json description = Json::parse(api::openapi());
  std::map<std::string, std::set<std::string>> described;
  for (const Operation& operation : described_operations()) {
    std::set<std::string>& arguments = described[operation.name()];
    for (Json parameter : operation.spec.value("parameters", Json::array())) {
      if (parameter.contains("$ref"))
        parameter = description.at(Json::json_pointer(parameter.value("$ref", "").substr(1)));
      if (parameter.value("in", "") == "query") arguments.insert(parameter["name"].get<std::string>());
    }
    const Json fields =
        operation.spec.value("/requestBody/content/application~1json/schema/properties"_json_pointer, Json());
    for (const auto& [name, field] : fields.items()) arguments.insert(name);
  }
  EXPECT_THAT(described, ::testing::ContainerEq(served));
}

/// A daemon in which every operation has something to work on.
class Contract : public Served {
 protected:
  void SetUp() override {
    configure(fmt::format("pools: {{api: 2}}\nchannels: {{hook: {{type: webhook, url: '{}'}}}}", hook.url()));
    put("job", R"(
schedule: '@yearly'
params: {region: {default: eu, choices: [eu, us]}}
tasks:
  parts: {run: 'echo rows=1 >> $DAGWARD_OUTPUT', shards: 2}
  work: {run: 'echo oops; exit 1', needs: parts, cursor: {}})");
    put("asks", "schedule: '@yearly'\ntasks: {first: {approval: Go}, second: {approval: Go}, third: {approval: Go}}");
    start();
    json({"cursor", "set", "job", "work", "1"});
    run();
    run();
    trigger("asks");
    trigger("asks");
    backfill = json({"backfill", "asks", "--from", "2020-01-01", "--to", "2020-01-01"})["id"].dump();
    viewer = new_token("looks", "viewer");
    actor = new_token("acts", "operator");
    std::ignore = new_token("spare", "viewer");
  }

  /// A request that works, if its sender may make it.
  [[nodiscard]] api::Request request_for(const Operation& operation) const {
    const std::string verb(split(operation.path, '/').back());
    const std::map<std::string, std::pair<const char*, const char*>> tasks{
        {"mark", {"2", "work"}}, {"approve", {"3", "first"}}, {"reject", {"3", "second"}}, {"cancel", {"4", ""}}};
    const auto [run, task] = tasks.contains(verb) ? tasks.at(verb) : std::pair("1", "work");
    const Variables values{{"dag", "job"},   {"run", run},      {"task", task},        {"id", "1"},
                           {"subject", "1"}, {"name", "spare"}, {"backfill", backfill}};
    std::string target = operation.path;
    for (const auto& [name, value] : values)
      target = std::regex_replace(target, std::regex("\\{" + name + "\\}"), value);
    const Json bodies{{"session", {{"token", viewer}}},
                      {"tokens", {{"name", "new"}, {"role", "viewer"}}},
                      {"silence", {{"for", "1h"}}},
                      {"set", {{"value", "2"}}},
                      {"retries", {{"runs", {{"1", "2020-01-01T00:00:00Z"}}}}},
                      {"mark", {{"state", "success"}}},
                      {"backfills", {{"from", "2020-01-01"}, {"to", "2020-01-01"}, {"ignore_cursors", true}}}};
    const Json queries{{"dags", "?recent=5"}, {"logs", "?grep=oops"}};
    // Only a stream's head ever ends.
    return {verb == "events" ? "HEAD" : upper_ascii(operation.method), target + queries.value(verb, ""),
            operation.method == "post" && bodies.contains(verb) ? bodies[verb].dump() : ""};
  }

  [[nodiscard]] api::Response call(const Operation& operation, Headers headers) const {
    api::Request request = request_for(operation);
    request.headers = std::move(headers);
    return api::exchange(Wire(port()).socket(), request, 1min);
  }

  Receiver hook;
  std::string backfill;
  std::string viewer;
  std::string actor;
};

TEST_F(Contract, EveryRouteRefusesThoseThatItSaysItDoes) {
  const Json actions = get("actions");
  Headers browser = sign_in({{"token", viewer}});
  browser["content-type"] = "application/json";
  // What another server on the same host gets from an operator's browser.
  const Headers cookie_alone{{"cookie", sign_in({{"token", actor}}).at("cookie")},
                             {"content-type", "application/json"}};
  for (const Operation& operation : described_operations()) {
    SCOPED_TRACE(operation.name());
    const std::string access = operation.spec.at("x-access");
    // What the file says is held to these rules in turn.
    EXPECT_EQ(access == "anyone", operation.path == "/healthz" || operation.name() == "POST /api/v1/session");
    EXPECT_TRUE(access != "viewer" || operation.method == "get" || operation.path == "/api/v1/session");
    EXPECT_EQ(access == "socket",
              std::regex_search(operation.path, std::regex("stop|database|tokens|links|sessions|inputs")));

    const int for_strangers = access == "anyone" ? 200 : 401;
    EXPECT_EQ(call(operation, {}).status, for_strangers);
    EXPECT_EQ(call(operation, cookie_alone).status, for_strangers);
    EXPECT_EQ(call(operation, bearer(viewer + "0")).status, for_strangers);
    EXPECT_EQ(call(operation, bearer(viewer)).status, access == "anyone" || access == "viewer" ? 200 : 403);
    if (access != "operator" && access != "socket") continue;
    EXPECT_EQ(call(operation, browser).status, 403);
    EXPECT_TRUE(access != "socket" || call(operation, bearer(actor)).status == 403);
  }
  EXPECT_EQ(get("actions"), actions);
  EXPECT_THAT(get("tokens"), SizeIs(3));
  EXPECT_EQ(http("GET", "nowhere").status, 401);
  EXPECT_EQ(http("GET", "nowhere", bearer(viewer)).status, 404);
}

TEST_F(Contract, EveryRouteWorksForAnOperatorOrOnTheSocketAndAnswersAsDescribed) {
  std::vector<Operation> operations = described_operations();
  const auto last = std::ranges::find(operations, "/api/v1/daemon/stop", &Operation::path);
  std::rotate(last, last + 1, operations.end());
  Json answers = Json::array();
  for (const Operation& operation : operations) {
    const api::Response response =
        operation.spec["x-access"] == "socket"
            ? api::exchange(os::connect_to(home() / "control.sock").value(), request_for(operation), 1min)
            : call(operation, bearer(actor));
    ASSERT_EQ(response.status / 100, 2) << operation.name() << ": " << response.body;
    if (response.type == "application/json")
      answers.push_back({operation.path, operation.method, response.status, Json::parse(response.body)});
  }
  EXPECT_EQ(std::exchange(daemon, std::nullopt)->wait().status, 0);
  const Exited checked =
      run_program({"/usr/bin/python3", SOURCE_DIR "/tests/e2e/check_answers.py",
                   box.write("openapi.json", api::openapi()), box.write("answers.json", answers.dump())});
  EXPECT_EQ(checked.out, fmt::format("checked {}\n", answers.size())) << checked.err;
}

}  // namespace
}  // namespace dagward::test
