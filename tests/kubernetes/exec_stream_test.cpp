#include <malloc.h>

#include "dagward/os/scheduling.hpp"
#include "kubernetes/fake_api_server.hpp"

namespace dagward::test {
namespace {

using namespace std::string_literals;

constexpr int kCloseFrame = 8;
constexpr int kPingFrame = 9;
constexpr int kPongFrame = 10;
constexpr const char* kExecSuccess = "\3{\"status\": \"Success\"}";

class ExecStreams : public FakeCluster {
 protected:
  ApiCaller::Command& exec(const std::string& pod = "a") {
    if (!caller) connect();
    return caller->exec({"batch", pod, "task", {"sh", "-c", "a&b=$(c)+"}});
  }
};

TEST_F(ExecStreams, CarryBothOutputsAndTheExitStatus) {
  const std::string large(50'000, 'x');
  serve([&](const SeenRequest&, ApiPeer& peer) {
    peer.accept_web_socket();
    for (const std::string& frame : {"\1"s, ""s, "\1one "s, "\2trouble"s, "\1" + large, "\3"s}) peer.write_frame(frame);
    peer.write_frame(
        "\3"
        R"({"status": "Failure", "details": {"causes": [{"reason": "ExitCode", "message": "7"}]}})");
    peer.hang_up();
  });
  const auto& command = exec();
  EXPECT_EQ(caller->end_of(command), 7);
  EXPECT_EQ(command.output, "one " + large);
  EXPECT_EQ(command.error_output, "trouble");
  const SeenRequest request = server->requests().at(0);
  EXPECT_EQ(
      request.target,
      "/api/v1/namespaces/batch/pods/a/"
      "exec?container=task&stdin=true&stdout=true&stderr=true&command=sh&command=-c&command=a%26b%3D%24%28c%29%2B");
  EXPECT_EQ(request.headers.at("sec-websocket-protocol"), "v4.channel.k8s.io");
  EXPECT_THAT(authorizations(), ElementsAre("Bearer first-token"));
}

TEST_F(ExecStreams, SendAllOfTheirInputInOrder) {
  const std::string large(1'000'000, 'x');
  serve([&](const SeenRequest&, ApiPeer& peer) {
    peer.accept_web_socket();
    std::string input;
    while (!input.ends_with('.')) input += peer.read_frame().second.substr(1);
    peer.write_frame(input == "abc" + large + "." ? "\1whole" : "\1damaged");
    peer.write_frame(kExecSuccess);
  });
  auto& command = exec();
  caller->on_loop([&] {
    for (const std::string& piece : {"abc"s, large, "."s}) command.stream->write(piece);
  });
  EXPECT_EQ(caller->end_of(command), 0);
  EXPECT_EQ(command.output, "whole");
}

TEST_F(ExecStreams, GiveNoStatusUnlessTheServerHas) {
  serve([](const SeenRequest& request, ApiPeer& peer) {
    if (request.target.contains("/gone/"))
      return peer.answer(404, R"({"reason": "NotFound", "message": "no such pod"})");
    peer.accept_web_socket(request.target.contains("/old/") ? "channel.k8s.io" : "v4.channel.k8s.io");
    if (request.target.contains("/closed/")) peer.write_frame("\3\xE8", kCloseFrame);
    if (request.target.contains("/failed/"))
      peer.write_frame(
          "\3"
          R"({"status": "Failure", "message": "no such program"})");
    if (request.target.contains("/garbled/")) peer.write_frame("\3fine");
    peer.hang_up();
  });
  connect();
  const kubernetes::ApiFailure gone = caller->end_of(exec("gone")).error();
  EXPECT_EQ(gone.kind, kubernetes::ApiFailure::Kind::Refused);
  EXPECT_EQ(gone.reason, "NotFound");
  for (const auto& [pod, cause] : Variables{{"old", "unknown protocol"},
                                            {"closed", "was lost"},
                                            {"cut", "was lost"},
                                            {"failed", "no such program"},
                                            {"garbled", "cannot be read"}}) {
    const kubernetes::ApiFailure failure = caller->end_of(exec(pod)).error();
    EXPECT_EQ(failure.kind, kubernetes::ApiFailure::Kind::Uncertain) << pod;
    EXPECT_THAT(failure.message, HasSubstr(cause)) << pod;
  }
}

TEST_F(ExecStreams, AreOpenedAgainAfter429AndTakeTurns) {
  limits.handshakes = 1;
  serve([](const SeenRequest& request, ApiPeer& peer) {
    if (request.number == 1) return peer.answer(429);
    peer.accept_web_socket();
  });
  exec("a");
  const auto& second = exec("b");
  caller->await([&] { return second.is_open; });
  std::vector<bool> is_first;
  for (const SeenRequest& request : server->requests()) is_first.push_back(request.target.contains("/a/"));
  EXPECT_THAT(is_first, ElementsAre(true, true, false));
}

TEST_F(ExecStreams, LiveWhilePingsAreAnsweredAndNoLonger) {
  limits.silence = 3s;
  serve([&](const SeenRequest&, ApiPeer& peer) {
    peer.accept_web_socket();
    for (int i = 0; i < 2 && peer.read_frame().first == kPingFrame; ++i) peer.write_frame("", kPongFrame);
    peer.write_frame("\1alive");
    peer.hang();
  });
  const auto& command = exec();
  EXPECT_THAT(caller->end_of(command).error().message, EndsWith("nothing came for 3s"));
  EXPECT_EQ(command.output, "alive");
}

TEST_F(ExecStreams, CloseWhenACallbackDropsThem) {
  serve([&](const SeenRequest&, ApiPeer& peer) {
    peer.accept_web_socket();
    for (const char* frame : {"\1a", "\1b", kExecSuccess}) peer.write_frame(frame);
    peer.hang();
    box.write("closed", "");
  });
  std::unique_ptr<kubernetes::ExecStream> stream;
  int calls = 0;
  const auto drop = [&](const auto&) {
    stream.reset();
    ++calls;
  };
  connect().on_loop(
      [&] { stream = caller->client.exec({"batch", "a", "task", {"true"}}, {.on_output = drop, .on_end = drop}); });
  wait_until([&] { return box.has("closed"); });
  EXPECT_EQ(caller->on_loop([&] { return calls; }), 1);
}

TEST_F(ExecStreams, CostLittleWhileNothingComes) {
  const std::int64_t count = setting("EXEC_STREAMS", 200);
  os::raise_limit_on_open_files();
  serve([](const SeenRequest& request, ApiPeer& peer) {
    if (request.target == "/version") return peer.answer(200);
    peer.accept_web_socket();
    peer.read_frame();
    peer.write_frame("\4" + std::string(32'000, 'x'));
    peer.write_frame("\1ready");
  });
  ASSERT_TRUE(connect().get());
  const std::size_t before = ::mallinfo2().uordblks;
  std::vector<ApiCaller::Command*> commands;
  for (std::int64_t i = 0; i < count; ++i) {
    commands.push_back(&exec());
    caller->on_loop([&] { commands.back()->stream->write(std::string(8000, 'x')); });
  }
  for (const auto* command : commands) caller->await([&] { return command->output == "ready"; });
  if (::mallinfo2().uordblks == before) GTEST_SKIP() << "a sanitizer's allocator is not counted";
  const auto each = static_cast<Bytes>(::mallinfo2().uordblks - before) / count;
  std::cout << "Each stream holds " << each << " bytes.\n";
  // TLS takes most of it, and more with newer versions of OpenSSL.
  EXPECT_LT(each, 64 * kKiB);
}

}  // namespace
}  // namespace dagward::test
