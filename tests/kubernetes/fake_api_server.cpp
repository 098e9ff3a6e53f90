#include "kubernetes/fake_api_server.hpp"

#include <openssl/sha.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <csignal>

#include "dagward/model/text.hpp"
#include "kubernetes/access/encodings.hpp"
#include "support/process.hpp"

namespace dagward::test {
namespace {

/// Returns fewer bytes only if the connection has ended.
std::string read_exactly(SSL* tls, std::size_t size) {
  std::string bytes(size, '\0');
  std::size_t filled = 0;
  for (std::size_t got = 0; filled < size && ::SSL_read_ex(tls, &bytes[filled], size - filled, &got) == 1;)
    filled += got;
  bytes.resize(filled);
  return bytes;
}

std::string read_head(const std::function<std::string()>& read_byte) {
  std::string head;
  while (!head.ends_with("\r\n\r\n")) {
    const std::string byte = read_byte();
    if (byte.empty()) return "";
    head += byte;
  }
  return head;
}

std::string receive_byte(int socket, int flags) {
  char byte = 0;
  return ::recv(socket, &byte, 1, flags) == 1 ? std::string(1, byte) : "";
}

bool read_request(SSL* tls, SeenRequest& request) {
  const std::string head = read_head([&] { return read_exactly(tls, 1); });
  if (head.empty()) return false;
  const auto words = split_words(head);
  request.method = words.at(0);
  request.target = words.at(1);
  request.headers.clear();
  for (const std::string_view line : split(head, '\n')) {
    if (const std::size_t colon = line.find(": "); colon != std::string_view::npos)
      request.headers[lower_ascii(line.substr(0, colon))] = trim(line.substr(colon + 2));
  }
  request.body = request.headers.contains("content-length")
                     ? read_exactly(tls, std::stoul(request.headers["content-length"]))
                     : "";
  return true;
}

}  // namespace

void write_certificate(const Sandbox& box, const std::string& name, const std::string& signer,
                       const std::string& hosts) {
  const std::string script = fmt::format(
      "cd {0} && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={1} -keyout {1}.key "
      "-out {1}.crt {2} {3}",
      box.root().string(), name, signer.empty() ? "" : fmt::format("-CA {0}.crt -CAkey {0}.key", signer),
      hosts.empty() ? "" : "-addext subjectAltName=" + hosts);
  if (const Exited made = run_program({"/bin/sh", "-c", script}); made.status != 0) throw std::runtime_error(made.err);
}

void ApiPeer::write(std::string_view bytes) { ::SSL_write(tls_, bytes.data(), static_cast<int>(bytes.size())); }

void ApiPeer::answer(int status, std::string_view body, std::string_view headers) {
  write(fmt::format("HTTP/1.1 {} Words\r\nContent-Length: {}\r\n{}\r\n{}", status, body.size(), headers, body));
}

void ApiPeer::hang_up() const { ::shutdown(socket_, SHUT_RDWR); }

void ApiPeer::hang() {
  while (!read_exactly(tls_, 1).empty()) {
  }
}

void ApiPeer::write_chunk(std::string_view bytes) {
  const char* head = std::exchange(is_chunking_, true) ? "" : "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
  write(fmt::format("{}{:x}\r\n{}\r\n", head, bytes.size(), bytes));
}

void ApiPeer::accept_web_socket(std::string_view protocol) {
  const std::string key = request_.headers.at("sec-websocket-key") + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  std::string digest(SHA_DIGEST_LENGTH, '\0');
  ::SHA1(reinterpret_cast<const unsigned char*>(key.data()), key.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  write(
      fmt::format("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                  "Sec-WebSocket-Accept: {}\r\nSec-WebSocket-Protocol: {}\r\n\r\n",
                  kubernetes::to_base64(digest), protocol));
}

void ApiPeer::write_frame(std::string_view payload, int opcode) {
  const std::size_t size = payload.size();
  std::string frame{static_cast<char>(0x80 | opcode), static_cast<char>(std::min<std::size_t>(size, 126))};
  if (size >= 126) frame += {static_cast<char>(size >> 8U), static_cast<char>(size)};
  write(frame.append(payload));
}

std::pair<int, std::string> ApiPeer::read_frame() {
  const std::string head = read_exactly(tls_, 2);
  if (head.size() < 2) return {8, ""};
  EXPECT_NE(head[0] & 0x80, 0) << "Kubernetes takes no message in several frames";
  std::size_t size = static_cast<unsigned char>(head[1]) & 0x7FU;
  if (size == 126) {
    size = 0;
    for (const char byte : read_exactly(tls_, 2)) size = size * 256 + static_cast<unsigned char>(byte);
  }
  const std::string mask = read_exactly(tls_, 4);
  std::string payload = read_exactly(tls_, size);
  for (std::size_t i = 0; i < payload.size(); ++i) payload[i] = static_cast<char>(payload[i] ^ mask[i % 4]);
  return {head[0] & 0x0F, payload};
}

FakeApiServer::FakeApiServer(const Sandbox& box, Handler handler)
    : handler_(std::move(handler)),
      tls_(::SSL_CTX_new(::TLS_server_method()), ::SSL_CTX_free),
      listener_(os::listen_on({"127.0.0.1", 0}).value()) {
  ::SSL_CTX_use_certificate_chain_file(tls_.get(), (box / "server.crt").c_str());
  ::SSL_CTX_use_PrivateKey_file(tls_.get(), (box / "server.key").c_str(), SSL_FILETYPE_PEM);
  ::SSL_CTX_load_verify_file(tls_.get(), (box / "authority.crt").c_str());
  ::SSL_CTX_set_verify(tls_.get(), SSL_VERIFY_PEER, nullptr);
  acceptor_ = std::jthread([this](const std::stop_token& stop) { accept_all(stop); });
}

FakeApiServer::~FakeApiServer() {
  acceptor_ = {};
  for (const os::Fd& socket : sockets_) ::shutdown(socket.get(), SHUT_RDWR);
  threads_.clear();
}

std::vector<SeenRequest> FakeApiServer::requests() const {
  const std::scoped_lock lock(mutex_);
  return requests_;
}

void FakeApiServer::accept_all(const std::stop_token& stop) {
  sigset_t broken_pipe;
  ::sigemptyset(&broken_pipe);
  ::sigaddset(&broken_pipe, SIGPIPE);
  ::pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
  while (!stop.stop_requested()) {
    pollfd wait{listener_.socket.get(), POLLIN, 0};
    ::poll(&wait, 1, 20);
    os::Fd socket(::accept4(listener_.socket.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!socket) continue;
    threads_.emplace_back(&FakeApiServer::serve, this, socket.get(), static_cast<int>(sockets_.size()) + 1);
    sockets_.push_back(std::move(socket));
  }
}

void FakeApiServer::serve(int socket, int connection) {
  SeenRequest request{.connection = connection};
  if (receive_byte(socket, MSG_PEEK) == "C") {
    request.tunnel = read_head([&] { return receive_byte(socket, 0); });
    const std::string answer =
        fmt::format("HTTP/1.1 {} Words\r\n\r\n", request.tunnel.contains("Proxy-Authorization") ? 200 : 407);
    ::send(socket, answer.data(), answer.size(), 0);
  }
  const std::unique_ptr<SSL, decltype(&::SSL_free)> tls(::SSL_new(tls_.get()), ::SSL_free);
  ::SSL_set_fd(tls.get(), socket);
  if (::SSL_accept(tls.get()) != 1) return;
  if (const char* name = ::SSL_get_servername(tls.get(), TLSEXT_NAMETYPE_host_name)) request.tls_name = name;
  if (const X509* certificate = ::SSL_get0_peer_certificate(tls.get())) {
    std::array<char, 100> name{};
    request.certificate_name = ::X509_NAME_oneline(::X509_get_subject_name(certificate), name.data(), name.size());
  }
  while (!request.headers.contains("upgrade") && read_request(tls.get(), request)) {
    {
      const std::scoped_lock lock(mutex_);
      request.number = static_cast<int>(requests_.size()) + 1;
      requests_.push_back(request);
    }
    ApiPeer peer(tls.get(), socket, request);
    handler_(request, peer);
  }
}

FakeCluster::FakeCluster() {
  write_certificate(box, "authority");
  write_certificate(box, "server", "authority", "IP:127.0.0.1,DNS:api.test,DNS:localhost");
}

void FakeCluster::serve(FakeApiServer::Handler handler) { server.emplace(box, std::move(handler)); }

void FakeCluster::write_kubeconfig(const std::string& user, const std::string& cluster) {
  os::replace_file(source.kubeconfig,
                   fmt::format("current-context: a\ncontexts: [{{name: a, context: {{cluster: c, user: u}}}}]\n"
                               "clusters: [{{name: c, cluster: {{{}}}}}]\nusers: [{{name: u, user: {{{}}}}}]\n",
                               fmt::format(fmt::runtime(cluster), server->endpoint().text()), user));
}

ApiCaller& FakeCluster::connect(const std::string& user, const std::string& cluster) {
  write_kubeconfig(user, cluster);
  return caller.emplace(source, limits);
}

std::vector<std::string> FakeCluster::authorizations() const {
  std::vector<std::string> found;
  for (SeenRequest& request : server->requests()) found.push_back(request.headers["authorization"]);
  return found;
}

}  // namespace dagward::test
