#include "kubernetes/transport/destination.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <span>

namespace dagward::kubernetes {
namespace {

using PemReader = std::unique_ptr<BIO, decltype(&::BIO_free)>;
using Certificate = std::unique_ptr<X509, decltype(&::X509_free)>;

PemReader reader_of(const std::string& pem) {
  return {::BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), ::BIO_free};
}

/// Without it, OpenSSL would ask at the terminal.
int give_no_passphrase(char*, int, int, void*) { return -1; }

std::vector<Certificate> certificates_in(const std::string& pem) {
  const PemReader reader = reader_of(pem);
  std::vector<Certificate> found;
  while (X509* next = ::PEM_read_bio_X509(reader.get(), nullptr, give_no_passphrase, nullptr))
    found.emplace_back(next, ::X509_free);
  ::ERR_clear_error();
  return found;
}

Result<void> demand_trust(SSL_CTX* tls, const ApiServer& server) {
  ::SSL_CTX_set_verify(tls, SSL_VERIFY_PEER, nullptr);
  X509_VERIFY_PARAM* demands = ::SSL_CTX_get0_param(tls);
  // Like kubectl, this trusts a listed certificate that is no root, and looks for the name only among the alternative
  // names.
  ::X509_VERIFY_PARAM_set_flags(demands, X509_V_FLAG_PARTIAL_CHAIN);
  ::X509_VERIFY_PARAM_set_hostflags(demands,
                                    X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  // To OpenSSL an empty name means any name, and one that starts with a dot means any name below it.
  const std::string& name = server.tls_name;
  if (name.empty() || name.starts_with('.') ||
      (::X509_VERIFY_PARAM_set1_ip_asc(demands, name.c_str()) != 1 &&
       ::X509_VERIFY_PARAM_set1_host(demands, name.c_str(), name.size()) != 1))
    return std::unexpected("the server's name cannot be that of a certificate");
  if (server.authorities.empty()) {
    ::SSL_CTX_set_default_verify_paths(tls);
    return {};
  }
  const std::vector<Certificate> authorities = certificates_in(server.authorities);
  if (authorities.empty()) return std::unexpected("the cluster's certificate authority is no certificate");
  for (const Certificate& each : authorities) ::X509_STORE_add_cert(::SSL_CTX_get_cert_store(tls), each.get());
  return {};
}

Result<void> offer_certificate(SSL_CTX* tls, const Credentials& credentials) {
  const std::vector<Certificate> chain = certificates_in(credentials.certificate);
  if (chain.empty()) return std::unexpected("the client certificate is no certificate");
  const std::unique_ptr<EVP_PKEY, decltype(&::EVP_PKEY_free)> key(
      ::PEM_read_bio_PrivateKey(reader_of(credentials.key).get(), nullptr, give_no_passphrase, nullptr),
      ::EVP_PKEY_free);
  if (!key) return std::unexpected("the client key is no private key, or has a passphrase");
  if (::SSL_CTX_use_cert_and_key(tls, chain.front().get(), key.get(), nullptr, 1) != 1)
    return std::unexpected("cannot use the client certificate with its key: " + take_tls_error());
  for (const Certificate& each : std::span(chain).subspan(1)) SSL_CTX_add1_chain_cert(tls, each.get());
  return {};
}

}  // namespace

std::string take_tls_error() {
  const char* reason = ::ERR_reason_error_string(::ERR_peek_last_error());
  ::ERR_clear_error();
  return reason != nullptr ? reason : "TLS failed";
}

Result<std::shared_ptr<const Destination>> make_destination(const ApiServer& server, const Credentials& credentials) {
  const std::shared_ptr<SSL_CTX> tls(::SSL_CTX_new(::TLS_client_method()), ::SSL_CTX_free);
  if (!tls) return std::unexpected(take_tls_error());
  SSL_CTX_set_min_proto_version(tls.get(), TLS1_2_VERSION);
  // HTTP and WebSocket both show by themselves whether a message is whole.
  ::SSL_CTX_set_options(tls.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  // An idle stream then holds no buffer.
  SSL_CTX_set_mode(tls.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  Result<void> prepared;
  if (server.is_verified) prepared = demand_trust(tls.get(), server);
  if (prepared && !credentials.certificate.empty()) prepared = offer_certificate(tls.get(), credentials);
  if (!prepared) return std::unexpected(prepared.error());
  return std::make_shared<const Destination>(server, tls);
}

}  // namespace dagward::kubernetes
