#include "kubernetes/fake_api_server.hpp"

namespace dagward::test {
namespace {

/// The first letter of the uid is the pod's name.
Json watched_pod(const std::string& uid, const std::string& version = "1") {
  return {{"metadata", {{"name", uid.substr(0, 1)}, {"uid", uid}, {"resourceVersion", version}}}};
}

std::string pod_page(const std::vector<std::string>& uids, const std::string& version, const std::string& next = "") {
  Json page{
      {"kind", "PodList"}, {"metadata", {{"resourceVersion", version}, {"continue", next}}}, {"items", Json::array()}};
  for (const std::string& uid : uids) page["items"].push_back(watched_pod(uid));
  return page.dump();
}

std::string watch_event(const std::string& type, const Json& object) {
  return Json{{"type", type}, {"object", object}}.dump() + "\n";
}

constexpr const char* kExpired = R"({"kind": "Status", "code": 410, "reason": "Expired", "message": "too old"})";

class PodWatches : public FakeCluster {
 protected:
  using Step = std::function<void(ApiPeer&)>;

  /// Each request gets the next step. Those after the last get a watch with no events.
  void watch_through(const std::vector<Step>& steps) {
    serve([steps](const SeenRequest& request, ApiPeer& peer) {
      if (request.number <= std::ssize(steps)) return steps.at(static_cast<std::size_t>(request.number) - 1)(peer);
      peer.write_chunk("\n");
      peer.hang();
    });
    connect().watch("batch");
  }

  static Step answer(int status, const std::string& body, const std::string& headers = "") {
    return [=](ApiPeer& peer) { peer.answer(status, body, headers); };
  }

  static Step chunks(const std::vector<std::string>& pieces) {
    return [=](ApiPeer& peer) {
      for (const std::string& piece : pieces) peer.write_chunk(piece);
    };
  }

  /// Returns the end of each request's query, from its last `&`.
  std::vector<std::string> query_ends(std::size_t count) {
    wait_until([&] { return server->requests().size() >= count; });
    std::vector<std::string> ends;
    for (const SeenRequest& request : server->requests())
      ends.push_back(request.target.substr(request.target.rfind('&') + 1));
    ends.resize(count);
    return ends;
  }
};

TEST_F(PodWatches, ListInPagesAndResumeFromTheLastEventOrBookmark) {
  const std::string added = watch_event("ADDED", watched_pod("c1", "11"));
  watch_through({answer(200, pod_page({"a1"}, "10", "page+2")), answer(200, pod_page({"b1"}, "10")),
                 chunks({added.substr(0, 20), added.substr(20) + watch_event("DELETED", watched_pod("a1", "12")), ""}),
                 chunks({watch_event("BOOKMARK", {{"metadata", {{"resourceVersion", "40"}}}}), ""}),
                 chunks({watch_event("MODIFIED", watched_pod("b1", "41"))})});
  EXPECT_THAT(caller->news_until("gone"), ElementsAre("pod a", "pod b", "in step", "pod c", "pod a", "gone a a1"));
  EXPECT_THAT(caller->news_until("pod"), ElementsAre("pod b"));
  EXPECT_THAT(query_ends(5), ElementsAre("limit=200", "continue=page%2B2", "resourceVersion=10", "resourceVersion=12",
                                         "resourceVersion=40"));
  EXPECT_EQ(server->requests().back().target,
            "/api/v1/namespaces/batch/"
            "pods?labelSelector=app%3Dx&watch=true&allowWatchBookmarks=true&timeoutSeconds=30&resourceVersion=40");
}

TEST_F(PodWatches, ListAgainAfter410AndTellWhatWentOrWasReplacedMeanwhile) {
  watch_through({answer(200, pod_page({"a1", "b1"}, "10")), answer(410, kExpired),
                 answer(200, pod_page({"b2", "c1"}, "20")), chunks({watch_event("ERROR", Json::parse(kExpired))}),
                 answer(200, pod_page({"b2"}, "30", "next")), answer(410, kExpired),
                 answer(200, pod_page({"c1"}, "40"))});
  EXPECT_THAT(caller->news_until("in step"),
              ElementsAre("pod a", "pod b", "out of step: too old", "gone b b1", "pod b", "pod c", "gone a a1",
                          "out of step: too old", "pod b", "out of step: too old", "pod c", "gone b b2", "in step"));
  EXPECT_EQ(query_ends(8).back(), "resourceVersion=40");
}

TEST_F(PodWatches, TakeNoOtherAnswerForAnEmptyList) {
  watch_through({answer(200, pod_page({"a1"}, "10")), chunks({"not JSON\n"}), answer(200, "{}"),
                 answer(200, pod_page({"a1"}, "20"))});
  EXPECT_THAT(caller->news_until("in step"), ElementsAre("pod a", EndsWith("event cannot be read"),
                                                         EndsWith("list of pods cannot be read"), "pod a", "in step"));
}

TEST_F(PodWatches, SayWhyTheyAreOutOfStepAndResumeWithoutAList) {
  const Step cut_in_an_event = [](ApiPeer& peer) {
    peer.write_chunk(watch_event("ADDED", watched_pod("a1", "11")) + R"({"type": "ADD)");
    peer.hang_up();
  };
  watch_through({answer(200, pod_page({}, "10")), cut_in_an_event,
                 answer(429, R"({"message": "busy"})", "Retry-After: 0\r\n"),
                 answer(403, R"({"message": "forbidden"})"), chunks({watch_event("ADDED", watched_pod("b1", "12"))})});
  EXPECT_THAT(caller->news_until("pod b"), ElementsAre("pod a", "in step", HasSubstr("was lost"), "out of step: busy",
                                                       "out of step: forbidden", "pod b"));
  EXPECT_THAT(caller->news_until(""), ElementsAre("in step"));
  EXPECT_EQ(query_ends(5).back(), "resourceVersion=11");
}

TEST_F(PodWatches, NoticeASilentConnection) {
  limits.silence = 300ms;
  watch_through({answer(200, pod_page({}, "10"))});
  caller->news_until("in step");
  EXPECT_THAT(caller->news_until(""), ElementsAre(EndsWith("no answer came within 300ms")));
  caller->news_until("in step");
}

TEST_F(PodWatches, TellNothingMoreOnceACallbackHasDroppedThem) {
  serve([](const SeenRequest&, ApiPeer& peer) { peer.answer(200, pod_page({"a1", "b1"}, "10")); });
  int calls = 0;
  const auto drop = [&](const auto&...) {
    caller->handles.clear();
    ++calls;
  };
  connect().on_loop(
      [&] { caller->handles.push_back(caller->client.watch_pods("batch", "a=b", {drop, drop, drop, drop})); });
  caller->await([&] { return calls > 0; });
  ASSERT_TRUE(caller->get());
  EXPECT_EQ(calls, 1);
  EXPECT_THAT(server->requests(), SizeIs(2));
}

}  // namespace
}  // namespace dagward::test
