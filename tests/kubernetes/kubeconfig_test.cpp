#include "dagward/model/text.hpp"
#include "kubernetes/access/cluster_access.hpp"
#include "kubernetes/access/encodings.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

using kubernetes::ClusterAccess;

constexpr const char* kSomePem = "-----BEGIN CERTIFICATE-----\nAA==\n-----END CERTIFICATE-----\n";

class Kubeconfigs : public ::testing::Test {
 protected:
  Result<ClusterAccess> read(const std::string& text) {
    source.kubeconfig = box.write("kube/config", text);
    return kubernetes::read_access(source);
  }

  /// Both are the insides of a map in YAML's flow style.
  Result<ClusterAccess> read_with(const std::string& cluster, const std::string& user = "token: a") {
    return read(
        fmt::format("contexts: [{{name: a, context: {{cluster: c, user: u}}}}]\n"
                    "clusters: [{{name: c, cluster: {{{}}}}}]\nusers: [{{name: u, user: {{{}}}}}]\n",
                    cluster, user));
  }

  std::string user_error(const std::string& user) { return read_with("server: api.test", user).error(); }

  Sandbox box;
  kubernetes::AccessSource source;
};

TEST_F(Kubeconfigs, GiveTheCurrentContextHoweverTheyAreSaved) {
  box.write("kube/certs/ca.pem", kSomePem);
  box.write("token", "\uFEFFfrom-file\r\n");
  const std::string text = R"(apiVersion: v1
kind: Config
preferences: {}
current-context: live
contexts:
- context: {cluster: old, user: old}
  name: old
- context:
    cluster: live
    namespace: batch
    user: live
  name: live
clusters:
- cluster: {server: "http://old.test"}
  name: old
- cluster:
    certificate-authority: certs/ca.pem
    server: https://Rancher.test/k8s/clusters/c-1/
  name: live
users:
- name: old
  user: {auth-provider: {name: gcp}}
- name: live
  user:
    as-user-extra: {}
    token: stale
    tokenFile: ../token
)";
  const ClusterAccess expected{.server = {.url = "https://rancher.test/k8s/clusters/c-1",
                                          .endpoint = {"rancher.test", 443},
                                          .path_prefix = "/k8s/clusters/c-1",
                                          .tls_name = "rancher.test",
                                          .authorities = kSomePem},
                               .context = "live",
                               .name_space = "batch",
                               .credentials = {.token = "from-file"}};
  const std::string windows = fmt::to_string(fmt::join(split(text, '\n'), "\r\n"));
  std::string wide = "\xFF\xFE";
  for (const char each : windows) wide += {each, '\0'};
  const Json json = Json::parse(R"({"current-context": "live", "note": "🙂",
    "contexts": [{"name": "live", "context": {"cluster": "c", "user": "u", "namespace": "batch"}}],
    "clusters": [{"name": "c", "cluster": {"server": "https://rancher.test/k8s/clusters/c-1", "certificate-authority": "certs/ca.pem"}}],
    "users": [{"name": "u", "user": {"token": "from-file", "exec": null}}]})");
  for (const std::string& form :
       {text, windows, "\uFEFF" + windows, wide, "---\n" + text, json.dump(-1, ' ', true), json.dump(1, '\t')}) {
    const auto access = read(form);
    ASSERT_TRUE(access) << access.error();
    EXPECT_TRUE(*access == expected) << form;
  }

  source.context = "old";
  EXPECT_THAT(read(text).error(), HasSubstr("'server' must start with https://"));
  source.context = "new";
  EXPECT_THAT(read(text).error(), EndsWith("kube/config: there is no context 'new'; it has 'old', 'live'"));
}

TEST_F(Kubeconfigs, TakeDataInPlaceOfFiles) {
  for (const std::string& pem : {std::string(kSomePem), kSomePem + std::string("a"), kSomePem + std::string("ab")}) {
    const std::string data = kubernetes::to_base64(pem).insert(8, "\n  ");
    const ClusterAccess access =
        read_with("server: 'https://[::1]:6443', certificate-authority: absent, certificate-authority-data: " + data,
                  fmt::format("client-certificate-data: {0}, client-key-data: {0}", data))
            .value();
    EXPECT_THAT((std::vector{access.server.authorities, access.credentials.certificate, access.credentials.key}),
                Each(pem));
    EXPECT_EQ(access.server.endpoint.text(), "[::1]:6443");
    EXPECT_EQ(access.server.tls_name, "::1");
    EXPECT_EQ(access.name_space, "default");
  }
}

TEST_F(Kubeconfigs, DescribePluginsAsEksAndGkeDo) {
  source.environment = {{"PATH", "/bin"}, {"AWS_PROFILE", "default"}};
  const auto eks =
      read_with("server: api.test", R"(exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: aws,
      args: [--region, eu-west-1, eks, get-token], env: [{name: AWS_PROFILE, value: live}], interactiveMode: IfAvailable,
      provideClusterInfo: false})")
          .value()
          .plugin.value();
  EXPECT_THAT(eks.argv, ElementsAre("aws", "--region", "eu-west-1", "eks", "get-token"));
  EXPECT_EQ(eks.env.at("AWS_PROFILE"), "live");
  EXPECT_EQ(Json::parse(eks.env.at("KUBERNETES_EXEC_INFO"))["spec"].dump(), R"({"interactive":false})");

  const std::string authority = kubernetes::to_base64(kSomePem);
  const auto gke = read_with(
                       "server: 'https://10.0.0.2', extensions: [{name: client.authentication.k8s.io/exec, extension: "
                       "{a: [1, '2', b]}}], "
                       "certificate-authority-data: " +
                           authority,
                       "exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: ../bin/gke, args: null, env: "
                       "null, provideClusterInfo: true}")
                       .value()
                       .plugin.value();
  EXPECT_THAT(gke.argv, ElementsAre(box / "bin/gke"));
  EXPECT_EQ(Json::parse(gke.env.at("KUBERNETES_EXEC_INFO"))["spec"]["cluster"],
            (Json{{"server", "https://10.0.0.2"},
                  {"certificate-authority-data", authority},
                  {"config", {{"a", {1, "2", "b"}}}}}));
}

TEST_F(Kubeconfigs, AreRefusedByNameAndWithoutTheirSecrets) {
  const std::string plugin = "exec: {command: a, apiVersion: client.authentication.k8s.io/";
  const Variables users{{"auth-provider: {name: oidc, config: {id-token: hunter}}", "'auth-provider' is not supported"},
                        {"username: me, password: hunter", "'username' is not supported"},
                        {"token: hunter, as: other", "'as' is not supported"},
                        {"token: hunter two", "'token' has a blank"},
                        {"token: [hunter]", "'token' must be a text"},
                        {"token: hunter, token: b", "'token' is there twice, on line 3"},
                        {"token: \"hunter\\q\"", "line 3 is not YAML"},
                        {"<<: {token: hunter}", "'<<' is not supported"},
                        {"tokenFile: absent", "kube/absent"},
                        {"client-key-data: hunter", "'client-key-data' is not PEM in base64"},
                        {"client-key: '-----BEGIN hunter'", "'client-key' must name a file"},
                        {"client-key: " + kubernetes::to_base64(kSomePem) + "hunter", "'client-key' must name a file"},
                        {"client-key-data: " + kubernetes::to_base64(kSomePem), "needs both"},
                        {plugin + "v1alpha1}", "must be client.authentication.k8s.io/v1 or v1beta1"},
                        {plugin + "v1, interactiveMode: Always}", "the daemon has no terminal"}};
  for (const auto& [user, cause] : users)
    EXPECT_THAT(user_error(user), AllOf(HasSubstr(cause), Not(HasSubstr("hunter"))));

  const Variables clusters{
      {"", "the cluster has no 'server'"},
      {"server: 'https://me:hunter@api.test'", "has a user or a password"},
      {"server: 'https://api.test:port'", "'server' is not a URL"},
      {"server: a, proxy-url: 'socks5://me:hunter@b'", "'proxy-url' names a proxy of the kind 'socks5'"},
      {"server: a, proxy-url: 'http://me:1/hunter@b'", "'proxy-url' is not a URL"},
      {"server: a, insecure-skip-tls-verify: maybe", "must be true or false"},
      {"server: a, insecure-skip-tls-verify: true, certificate-authority-data: " + kubernetes::to_base64(kSomePem),
       "remove one"}};
  for (const auto& [cluster, cause] : clusters)
    EXPECT_THAT(read_with(cluster).error(), AllOf(HasSubstr(cause), Not(HasSubstr("hunter"))));

  EXPECT_THAT(read("").error(), EndsWith("'current-context' must name a context; it has none"));
  EXPECT_THAT(read("hunter").error(), EndsWith("a kubeconfig must be a map"));
  EXPECT_THAT(read("{current-context: a, contexts: [{name: a}, {name: a}]}").error(),
              EndsWith("more than one context is named 'a'"));
  EXPECT_THAT(kubernetes::read_access({}).error(), EndsWith("so this is no pod; name a kubeconfig"));
}

TEST_F(Kubeconfigs, FollowTheProxyVariables) {
  const auto is_proxied = [&](const std::string& server, const std::string& exempt) {
    source.environment = {{"https_proxy", "proxy.test:3128"}, {"NO_PROXY", "other.test, " + exempt}};
    return read_with("server: '" + server + "'").value().server.proxy.has_value();
  };
  for (const char* exempt : {"*", "api.team.test", "team.test", ".team.test", "*.team.test", "TEAM.test:443"})
    EXPECT_FALSE(is_proxied("api.team.test", exempt)) << exempt;
  for (const char* exempt : {"", "eam.test", ".api.team.test", "team.test:80", "0.0.0.0/0"})
    EXPECT_TRUE(is_proxied("api.team.test", exempt)) << exempt;
  for (const char* exempt : {"10.96.0.1", "10.96.0.1:443", "10.0.0.0/8", "10.64.0.0/10"})
    EXPECT_FALSE(is_proxied("10.96.0.1", exempt)) << exempt;
  for (const char* exempt : {"10.96.0.2", "0.1", "10.64.0.0/11", "10.0.0.0/99", "::/0"})
    EXPECT_TRUE(is_proxied("10.96.0.1", exempt)) << exempt;
  EXPECT_FALSE(is_proxied("[fd00::1]", "fd00::/8"));
  EXPECT_FALSE(is_proxied("127.0.0.1", ""));

  EXPECT_EQ(read_with("server: a.test").value().server.proxy.value().endpoint.text(), "proxy.test:3128");
  EXPECT_EQ(read_with("server: other.test, proxy-url: 'http://own.test/'").value().server.proxy.value().endpoint.text(),
            "own.test:80");
}

}  // namespace
}  // namespace dagward::test
