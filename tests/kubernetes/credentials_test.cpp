#include "kubernetes/fake_api_server.hpp"
#include "support/process.hpp"

namespace dagward::test {
namespace {

class ApiCredentials : public FakeCluster {
 protected:
  /// The server accepts only the token in the file `accepted`, or any while there is no such file.
  ApiCredentials() {
    serve([this](const SeenRequest& request, ApiPeer& peer) {
      const bool is_accepted =
          !box.has("accepted") || request.headers.at("authorization") == "Bearer " + box.read("accepted");
      peer.answer(is_accepted ? 200 : 401);
    });
  }

  /// The script runs in the box. `$RUN` counts its runs, and `issue FIELDS` prints a credential with that status.
  ApiCaller& connect_with_plugin(const std::string& script, const std::string& keys = "") {
    box.write("plugin", fmt::format(R"(#!/bin/sh
cd {}; echo $$ >> runs; RUN=$(wc -l < runs)
issue() {{ printf '{{"kind": "ExecCredential", "apiVersion": "client.authentication.k8s.io/v1", "status": {{%s}}}}' "$1"; }}
{})",
                                    box.root().string(), script));
    return connect("exec: {apiVersion: client.authentication.k8s.io/v1, command: ./plugin, " + keys + "}");
  }

  std::string plugin_failure(const std::string& script, const std::string& keys = "") {
    const kubernetes::ApiFailure failure = connect_with_plugin(script, keys).get().error();
    EXPECT_EQ(failure.kind, kubernetes::ApiFailure::Kind::NotSent);
    return failure.message;
  }

  static constexpr const char* kIssueNumberedToken = R"(issue "\"token\": \"token-$RUN\"")";
};

TEST_F(ApiCredentials, APodsTokenIsReadAgainWhenItIsRefusedAndWhenItIsOld) {
  box.write("account/token", "first\n");
  box.write("account/ca.crt", box.read("authority.crt"));
  box.write("account/namespace", "batch");
  source = {.environment = {{"KUBERNETES_SERVICE_HOST", "127.0.0.1"},
                            {"KUBERNETES_SERVICE_PORT", std::to_string(*server->endpoint().port)}},
            .service_account = box / "account"};
  EXPECT_EQ(kubernetes::read_access(source).value().name_space, "batch");
  ASSERT_TRUE(caller.emplace(source, limits).get());
  box.write("account/token", "second");
  box.write("accepted", "second");
  EXPECT_TRUE(caller->create());
  EXPECT_THAT(authorizations(), ElementsAre("Bearer first", "Bearer first", "Bearer second"));

  std::filesystem::remove(box / "accepted");
  limits.credentials = 0s;
  ASSERT_TRUE(caller.emplace(source, limits).get());
  box.write("account/token", "");
  ASSERT_TRUE(caller->get());
  EXPECT_EQ(authorizations().back(), "Bearer second");
  box.write("account/token", "third");
  ASSERT_TRUE(caller->get());
  EXPECT_EQ(authorizations().back(), "Bearer third");
  EXPECT_EQ(server->requests().back().connection, 2);
}

TEST_F(ApiCredentials, ARefusedTokenIsNotSentTwiceAndAMendedKubeconfigIsUsed) {
  box.write("accepted", "mended");
  const kubernetes::ApiFailure failure = connect().create().error();
  EXPECT_EQ(failure.kind, kubernetes::ApiFailure::Kind::Refused);
  EXPECT_THAT(failure.message, EndsWith("does not accept the credentials"));
  EXPECT_THAT(server->requests(), SizeIs(1));

  write_kubeconfig("token: mended", "server: 'https://{}/another', certificate-authority: authority.crt");
  EXPECT_FALSE(caller->get());
  EXPECT_THAT(authorizations(), Each("Bearer first-token"));
  write_kubeconfig("token: mended");
  EXPECT_TRUE(caller->get());
}

TEST_F(ApiCredentials, AClientCertificateIsShownAndItsSuccessorGetsANewConnection) {
  limits.credentials = 0s;
  write_certificate(box, "old", "authority");
  write_certificate(box, "new", "authority");
  ASSERT_TRUE(connect("client-certificate: old.crt, client-key: old.key").get());
  write_kubeconfig("client-certificate: new.crt, client-key: new.key");
  ASSERT_TRUE(caller->get());
  EXPECT_EQ(server->requests().at(0).certificate_name, "/CN=old");
  EXPECT_EQ(server->requests().at(1).certificate_name, "/CN=new");
  EXPECT_THAT(authorizations(), Each(""));

  EXPECT_THAT(connect("client-certificate: old.crt, client-key: new.key").get().error().message,
              StartsWith("cannot use the client certificate with its key"));
  run_program(
      {"/bin/sh", "-c", "openssl pkey -in $0/old.key -aes128 -passout pass:word -out $0/locked.key", box.root()});
  EXPECT_THAT(connect("client-certificate: old.crt, client-key: locked.key").get().error().message,
              EndsWith("has a passphrase"));
}

TEST_F(ApiCredentials, APluginRunsOnceForManyCallsAndOnceMoreAfterARefusal) {
  connect_with_plugin(std::string("until [ -e go ]; do sleep 0.01; done\n") + kIssueNumberedToken);
  const auto get_many = [&] {
    std::vector<std::future<kubernetes::ApiAnswer>> answers;
    for (int i = 0; i < 20; ++i) answers.push_back(caller->begin_get("/version"));
    // The loop has taken all of those calls while the plugin waits.
    box.write("go", "");
    for (auto& answer : answers) EXPECT_TRUE(answer.get());
  };
  get_many();
  EXPECT_THAT(box.lines("runs"), SizeIs(1));
  box.write("accepted", "token-2");
  get_many();
  EXPECT_THAT(box.lines("runs"), SizeIs(2));

  box.write("accepted", "none");
  EXPECT_EQ(caller->get().error().status, 401);
  EXPECT_THAT(box.lines("runs"), SizeIs(3));
}

TEST_F(ApiCredentials, APluginRunsAgainBeforeItsTokenExpires) {
  connect_with_plugin(R"sh(left=$((RUN == 1 ? 9 : 900))
issue "\"token\": \"token-$RUN\", \"expirationTimestamp\": \"$(date -u -d "$left seconds" +%FT%TZ)\"")sh");
  wait_until([&] { return caller->get() && authorizations().back() == "Bearer token-2"; });
  ASSERT_TRUE(caller->get());
  EXPECT_THAT(box.lines("runs"), SizeIs(2));
}

TEST_F(ApiCredentials, APluginGetsItsArgumentsAndVariablesAndMayIssueACertificate) {
  write_certificate(box, "issued", "authority");
  box.write("fields", fmt::format(R"("clientCertificateData": {}, "clientKeyData": {})",
                                  Json(box.read("issued.crt")).dump(), Json(box.read("issued.key")).dump()));
  source.environment["HOME"] = "/home/daemon";
  ASSERT_TRUE(
      connect_with_plugin(R"sh(echo "$1|$2|$PROFILE|$HOME|$KUBERNETES_EXEC_INFO" > given; issue "$(cat fields)")sh",
                          "args: [a b, 7], env: [{name: PROFILE, value: live}]")
          .get());
  EXPECT_EQ(server->requests().at(0).certificate_name, "/CN=issued");
  EXPECT_EQ(
      box.read("given"),
      R"(a b|7|live|/home/daemon|{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","spec":{"interactive":false}})"
      "\n");
}

TEST_F(ApiCredentials, AFailedPluginSaysWhyAndShowsNoCredential) {
  EXPECT_THAT(
      plugin_failure("echo 'Unable to locate credentials for arn:aws:iam::123456789012:role/batch' >&2; exit 255"),
      EndsWith("failed: it exited with 255: Unable to locate credentials for arn:aws:iam::123456789012:role/batch"));
  EXPECT_THAT(
      plugin_failure(
          "echo \"error: $1 $3 $A_TOKEN http://me:word@proxy eyJhbGciOiJSUzI1NiJ9.eyJpc3MiOiJ0ZXN0In0\" >&2; exit 1",
          "args: [--client-secret=hunter-one, --password, hunter-two], env: [{name: A_TOKEN, value: hunter-three}]"),
      EndsWith("error: --client-secret=*** *** *** http://***@proxy ***"));
  EXPECT_THAT(plugin_failure("echo bare-token"), EndsWith("failed: what it printed is not an ExecCredential in JSON"));
  EXPECT_THAT(plugin_failure(std::string(kIssueNumberedToken) + " | sed s/v1/v1beta1/"), HasSubstr("apiVersion"));
  EXPECT_THAT(plugin_failure("issue"), EndsWith("neither a token nor a certificate"));
  EXPECT_THAT(plugin_failure(R"(issue '"token": "a\r\nX: b"')"), HasSubstr("its token has a blank"));
  EXPECT_THAT(plugin_failure(R"(issue '"token": "a", "expirationTimestamp": "soon"')"), EndsWith("is not a time"));
  EXPECT_THAT(plugin_failure("head -c 2000000 /dev/zero"), EndsWith("it printed more than 1MiB"));
  EXPECT_THAT(
      connect(
          R"(exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: absent-plugin, installHint: "Install\n it."})")
          .get()
          .error()
          .message,
      AllOf(HasSubstr("cannot run 'absent-plugin'"), EndsWith(". Install it.")));
  EXPECT_THAT(server->requests(), IsEmpty());
}

TEST_F(ApiCredentials, APluginThatHangsIsKilledAtItsLimitOrWithTheClient) {
  connect_with_plugin("sleep 600 & echo $! > pid; mv pid child; wait").begin_get("/version");
  wait_until([&] { return box.has("child"); });
  caller.reset();
  wait_until([&] { return is_gone(std::stoi(box.read("child"))); });

  limits.plugin = 200ms;
  EXPECT_THAT(plugin_failure("sleep 600"), EndsWith("it took over 200ms"));
}

}  // namespace
}  // namespace dagward::test
