#pragma once

#include <openssl/types.h>

#include <atomic>
#include <list>
#include <mutex>
#include <thread>

#include "dagward/os/tcp.hpp"
#include "support/api_caller.hpp"

namespace dagward::test {

/// Writes `NAME.crt` and `NAME.key`. The certificate is signed by that of `signer`, or by itself if that is empty.
void write_certificate(const Sandbox& box, const std::string& name, const std::string& signer = "",
                       const std::string& hosts = "");

/// A request that has come to a `FakeApiServer`.
struct SeenRequest {
  std::string method;
  std::string target;
  std::map<std::string, std::string> headers;  ///< By their names in lower case.
  std::string body;
  std::string certificate_name;  ///< That of the client's certificate.
  std::string tls_name;          ///< The name that the client asked for.
  std::string tunnel;            ///< The CONNECT request that came before TLS.
  int connection = 0;            ///< Connections and requests are both numbered from 1.
  int number = 0;
};

/// The server's end of a connection. Its calls block.
class ApiPeer {
 public:
  ApiPeer(SSL* tls, int socket, const SeenRequest& request) : tls_(tls), socket_(socket), request_(request) {}

  void write(std::string_view bytes);
  /// `headers` are whole lines.
  void answer(int status, std::string_view body = "{}", std::string_view headers = "");
  void hang_up() const;
  /// Says nothing until the client hangs up.
  void hang();

  /// The first call also writes the head of a chunked answer. An empty chunk ends that.
  void write_chunk(std::string_view bytes);

  void accept_web_socket(std::string_view protocol = "v4.channel.k8s.io");
  void write_frame(std::string_view payload, int opcode = 2);
  /// Returns the next frame's opcode and payload, or the opcode 8 if the client has gone.
  std::pair<int, std::string> read_frame();

 private:
  SSL* tls_;
  int socket_;
  const SeenRequest& request_;
  bool is_chunking_ = false;
};

/// A TLS server on loopback, for what a real API server does not do on demand. It is also an HTTP proxy to itself.
class FakeApiServer {
 public:
  /// It is called for each request, on the connection's own thread. After a WebSocket's request the connection stays
  /// open, with nothing but its descriptor.
  using Handler = std::function<void(const SeenRequest&, ApiPeer&)>;

  /// It uses `server.crt`, and accepts clients' certificates that `authority.crt` has signed.
  FakeApiServer(const Sandbox& box, Handler handler);
  ~FakeApiServer();

  [[nodiscard]] const os::Endpoint& endpoint() const { return listener_.endpoint; }
  [[nodiscard]] std::vector<SeenRequest> requests() const;

 private:
  void accept_all(const std::stop_token& stop);
  void serve(int socket, int connection);

  Handler handler_;
  std::shared_ptr<SSL_CTX> tls_;
  os::TcpListener listener_;
  mutable std::mutex mutex_;
  std::vector<SeenRequest> requests_;
  std::list<os::Fd> sockets_;
  std::list<std::jthread> threads_;
  std::jthread acceptor_;
};

/// A client with a kubeconfig for a fake server.
class FakeCluster : public ::testing::Test {
 protected:
  FakeCluster();

  void serve(FakeApiServer::Handler handler = [](const SeenRequest&, ApiPeer& peer) { peer.answer(200); });
  /// Both are the insides of a map in YAML's flow style. `{}` in `cluster` stands for the server's host and port.
  void write_kubeconfig(const std::string& user, const std::string& cluster = kUsualCluster);
  ApiCaller& connect(const std::string& user = "token: first-token", const std::string& cluster = kUsualCluster);
  /// Returns the `Authorization` of each request so far.
  [[nodiscard]] std::vector<std::string> authorizations() const;

  static constexpr const char* kUsualCluster = "server: 'https://{}', certificate-authority: authority.crt";

  Sandbox box;
  kubernetes::AccessSource source{.kubeconfig = box / "kubeconfig", .environment = {{"PATH", "/usr/bin:/bin"}}};
  kubernetes::ClientLimits limits;
  std::optional<FakeApiServer> server;
  std::optional<ApiCaller> caller;
};

}  // namespace dagward::test
