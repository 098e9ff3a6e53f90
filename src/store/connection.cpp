#include "store/connection.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <array>

#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "dagward/store/connection_limit.hpp"

namespace dagward::store {
namespace {

constexpr Duration kConnectPatience = 4s;
constexpr Duration kSuspiciousSilence = 5s;
/// A backend that is frozen in the middle of a statement looks busy for ever.
constexpr Duration kLongestStatement = 10min;

// No setting of the role or the server may weaken a commit or hide rows. `synchronous_commit` is set even where it is
// right, because a session follows a reload of the server's configuration in what it has not set itself.
// A backend must not outlive a client that has given up or that the network has lost: it would keep its place and its
// locks. Servers on some other systems refuse the setting that makes a busy backend look for its client.
constexpr const char* kSessionSettings = R"(
  SET search_path = dagward; SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET client_min_messages = error;
  SET statement_timeout = 0; SET lock_timeout = {}; SET idle_session_timeout = 0; SET jit = off;
  SET idle_in_transaction_session_timeout = 0;
  SET default_transaction_isolation = 'read committed'; SET row_security = off;
  SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
  SELECT set_config('client_connection_check_interval', '1s', false) WHERE version() LIKE '%-linux-%';
  SELECT set_config('synchronous_commit', coalesce(nullif(current_setting('synchronous_commit'), 'off'), 'on'), false);
  SELECT pg_backend_pid())";

constexpr const char* kSharedBackend =
    "a pooler shares its connections to the server between clients, as PgBouncer does in transaction mode, so "
    "Dagward's lock would not hold; connect to the server directly, or set 'pool_mode = session'";

std::string first_line(const char* message) { return one_line(trim(split(message, '\n').front())); }

/// Refuses a malformed URL before libpq can leak its password. libpq quotes a URL that it cannot read, and takes what
/// follows a stray `@` in a password for the host.
void check_url(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
      libpq().PQconninfoParse(url.c_str(), nullptr), libpq().PQconninfoFree);
  bool readable = options != nullptr;
  for (const PQconninfoOption* option = options.get(); readable && option->keyword != nullptr; ++option) {
    const std::string_view key = option->keyword;
    const std::string_view value = option->val != nullptr ? option->val : "";
    if (key == "host" || key == "dbname")
      readable = !value.contains('@') || value.starts_with('/') || value.starts_with('@');
    if (key == "port") readable = value.find_first_not_of("0123456789,") == std::string_view::npos;
  }
  if (readable) return;
  throw UnusableDatabase(
      "the 'database' setting is not a URL like postgresql://USER:PASSWORD@HOST:5432/NAME; "
      "in a password, write @ / : % as %40 %2F %3A %25");
}

void throw_if_failed(const Rows& rows) {
  if (libpq().PQresultStatus(rows.get()) != PGRES_FATAL_ERROR) return;
  const char* code = libpq().PQresultErrorField(rows.get(), PG_DIAG_SQLSTATE);
  const char* primary = libpq().PQresultErrorField(rows.get(), PG_DIAG_MESSAGE_PRIMARY);
  const std::string message = first_line(primary != nullptr ? primary : libpq().PQresultErrorMessage(rows.get()));
  const auto is_of = [&](std::initializer_list<const char*> classes) {
    return std::ranges::any_of(classes, [&](const char* each) { return std::string_view(code).starts_with(each); });
  };
  // A prepared statement that is there already, or is missing, is one of another client.
  if (code != nullptr && is_of({"42P05", "26000"})) throw Misconfigured(kSharedBackend);
  // These errors pass by themselves: a lost connection, a read-only server, a rollback, a lack of resources, a lock, a
  // cancel or a shutdown, and errors of the system or of the server.
  if (code == nullptr || is_of({"08", "25", "40", "53", "55", "57", "58", "XX"})) throw Unavailable(message);
  // Only these can come from the values sent: a row twice, a bad value, a constraint, and a value that is too large.
  if (is_of({"21", "22", "23", "54"})) throw Rejected(message);
  throw Misconfigured(message);
}

/// libpq gives no SQLSTATE for a connection that fails, so its words are all there is to go by.
[[noreturn]] void throw_for_failed_connection(const std::string& message) {
  if (message.starts_with("invalid ")) throw UnusableDatabase("the 'database' setting has an " + message);
  for (const char* refusal : {"authentication failed", "no password supplied", "pg_hba.conf", " does not exist"}) {
    if (message.contains(refusal)) throw Misconfigured(message);
  }
  throw Unavailable(message);
}

/// The copy of the socket lets the limit see when the server has closed its end.
void disconnect(const std::shared_ptr<ConnectionLimit>& limit, PGconn* connection) {
  os::Fd socket(limit ? ::fcntl(libpq().PQsocket(connection), F_DUPFD_CLOEXEC, 0) : -1);
  libpq().PQfinish(connection);
  if (limit) limit->release(std::move(socket));
}

}  // namespace

std::optional<std::string_view> Rows::cell(int row, int column) const {
  if (libpq().PQgetisnull(get(), row, column) != 0) return std::nullopt;
  return std::string_view(libpq().PQgetvalue(get(), row, column),
                          static_cast<std::size_t>(libpq().PQgetlength(get(), row, column)));
}

std::int64_t Rows::number(int row, int column) const { return parse_integer(text(row, column)).value_or(0); }

std::vector<std::string> Rows::column(int column) const {
  std::vector<std::string> texts;
  texts.reserve(static_cast<std::size_t>(size()));
  for (int row = 0; row < size(); ++row) texts.push_back(text(row, column));
  return texts;
}

Connection::Connection(Address address, const char* role, Duration patience)
    : address_(std::move(address)),
      patience_(patience),
      connection_(nullptr, std::bind_front(disconnect, address_.limit)) {
  check_url(address_.url);
  const std::string name = fmt::format("dagward {}", role);
  const std::string seconds = std::to_string(std::min(patience, kConnectPatience) / 1s);
  // The keys before `dbname` are defaults that the URL may override.
  const std::array<const char*, 8> keys{
      "connect_timeout",  "keepalives_idle", "keepalives_interval", "keepalives_count",
      "application_name", "dbname",          "client_encoding",     nullptr};
  const std::array<const char*, 8> values{seconds.c_str(),      "10",   "5",    "3", name.c_str(),
                                          address_.url.c_str(), "UTF8", nullptr};
  if (address_.limit && !address_.limit->acquire(address_.give_up.get()))
    throw Unavailable("it has not let go of earlier connections that it did not answer");
  connection_.reset(libpq().PQconnectdbParams(keys.data(), values.data(), 1));
  if (!connection_) disconnect(address_.limit, nullptr);
  if (libpq().PQstatus(get()) != CONNECTION_OK) throw_for_failed_connection(first_line(libpq().PQerrorMessage(get())));
  expect(static_cast<int>(libpq().PQsetnonblocking(get(), 1) == 0));
  libpq().PQsetNoticeProcessor(get(), [](void*, const char*) {}, nullptr);
  if (libpq().PQserverVersion(get()) < 140000) throw UnusableDatabase("Dagward needs PostgreSQL 14 or later");
  // The server gives up on a lock a little sooner than this side does, so that the error says what was wrong.
  const std::string settings = fmt::format(kSessionSettings, patience * 9 / 10 / 1ms);
  const char* newer_settings = libpq().PQserverVersion(get()) >= 170000 ? "SET transaction_timeout = 0;" : "";
  backend_pid_ = static_cast<int>(script(newer_settings + settings).back().number(0, 0));
}

// A pooler hands out the backend that was used last, so another connection gets this one's unless it is reserved.
void Connection::refuse_shared_backend(const Address& address) {
  if (backend_pid_ == libpq().PQbackendPID(get())) return;
  const Connection other(address, "probe", patience_);
  if (other.backend_pid_ == backend_pid_ || script("SELECT pg_backend_pid()").back().number(0, 0) != backend_pid_)
    throw Misconfigured(kSharedBackend);
}

void Connection::fail() const { throw Unavailable(first_line(libpq().PQerrorMessage(get()))); }

void Connection::expect(int succeeded) const {
  if (succeeded == 0) fail();
}

bool Connection::is_ready_within(Duration span, bool to_write) {
  if (fd() < 0) fail();
  std::array<pollfd, 2> waits{{{fd(), static_cast<short>(to_write ? POLLIN | POLLOUT : POLLIN), 0},
                               {address_.give_up ? address_.give_up->fd() : -1, POLLIN, 0}}};
  if (::poll(waits.data(), waits.size(), os::poll_timeout(os::now().steady + span)) == 0) return false;
  if (waits[1].revents != 0) throw Unavailable("the daemon is stopping");
  if ((waits[0].revents & ~POLLOUT) != 0) expect(libpq().PQconsumeInput(get()));
  return true;
}

void Connection::wait_for_server(bool to_write) {
  const SteadyTime start = os::now().steady;
  while (!is_ready_within(watch_ ? kSuspiciousSilence : patience_, to_write)) {
    const std::optional<std::string> obstacle = watch_ ? watch_->find_obstacle(backend_pid_) : std::nullopt;
    // The answer may have come while `find_obstacle` was asking the server.
    if (is_ready_within({}, to_write)) return;
    const Duration silence = os::now().steady - start;
    if (!watch_ || silence >= (obstacle ? patience_ : std::max(patience_, kLongestStatement)))
      throw Unavailable(obstacle.value_or(fmt::format("it has not answered for {}", brief(silence))));
    if (obstacle || silence >= patience_)
      watch_->stalled(obstacle.value_or(fmt::format("a statement has taken over {}", brief(patience_))));
  }
}

void Connection::flush() {
  for (int left = libpq().PQflush(get()); left != 0; left = libpq().PQflush(get())) {
    if (left < 0) fail();
    wait_for_server(true);
  }
}

std::optional<Rows> Connection::next_result() {
  while (libpq().PQisBusy(get()) != 0) wait_for_server(false);
  PGresult* result = libpq().PQgetResult(get());
  return result == nullptr ? std::nullopt : std::optional<Rows>(result);
}

/// Reads every result, so that the connection can go on after an error.
std::vector<Rows> Connection::finish_command() {
  flush();
  std::vector<Rows> results;
  while (auto result = next_result()) results.push_back(std::move(*result));
  for (const Rows& result : results) throw_if_failed(result);
  return results;
}

std::vector<Rows> Connection::pipeline(std::span<const Statement> statements) {
  for (const Statement& statement : statements) {
    if (prepared_.contains(statement.sql)) continue;
    const std::string name = fmt::format("s{}", prepared_.size());
    expect(libpq().PQsendPrepare(get(), name.c_str(), statement.sql.c_str(), 0, nullptr));
    finish_command();
    prepared_.emplace(statement.sql, name);
  }
  expect(libpq().PQenterPipelineMode(get()));
  for (const Statement& statement : statements) {
    std::vector<const char*> values;
    values.reserve(statement.parameters.size());
    Bytes size = 0;
    for (const Cell& cell : statement.parameters) {
      values.push_back(cell ? cell->c_str() : nullptr);
      size += cell ? std::ssize(*cell) : 0;
    }
    expect(libpq().PQsendQueryPrepared(get(), prepared_.at(statement.sql).c_str(), static_cast<int>(values.size()),
                                       values.data(), nullptr, nullptr, 0));
    // libpq's buffer would grow to hold a whole large batch, and never shrink.
    if (size > 64 * kKiB) flush();
  }
  expect(libpq().PQpipelineSync(get()));
  flush();
  std::vector<Rows> results;
  while (true) {
    auto result = next_result();
    if (result && libpq().PQresultStatus(result->get()) == PGRES_PIPELINE_SYNC) break;
    if (result) results.push_back(std::move(*result));
    if (libpq().PQstatus(get()) != CONNECTION_OK) fail();
  }
  expect(libpq().PQexitPipelineMode(get()));
  for (const Rows& result : results) throw_if_failed(result);
  return results;
}

Rows Connection::query(std::string sql, std::vector<Cell> parameters) {
  const Statement statement{std::move(sql), std::move(parameters)};
  return std::move(pipeline({&statement, 1}).at(0));
}

std::vector<Rows> Connection::script(const std::string& sql) {
  expect(libpq().PQsendQuery(get(), sql.c_str()));
  return finish_command();
}

void Connection::copy_out(const std::string& sql, const std::function<void(std::string_view)>& take) {
  expect(libpq().PQsendQuery(get(), sql.c_str()));
  flush();
  if (const auto start = next_result()) throw_if_failed(*start);
  while (true) {
    char* line = nullptr;
    const int size = libpq().PQgetCopyData(get(), &line, 1);
    const std::unique_ptr<char, decltype(&PQfreemem)> owned(line, libpq().PQfreemem);
    if (size == -1) break;
    if (size < 0) fail();
    if (size == 0) wait_for_server(false);
    if (size > 0) take({line, static_cast<std::size_t>(size)});
  }
  finish_command();
}

void Connection::copy_in(const std::string& sql, const std::function<std::optional<std::string>()>& next) {
  expect(libpq().PQsendQuery(get(), sql.c_str()));
  flush();
  if (const auto start = next_result()) throw_if_failed(*start);
  while (const auto data = next()) {
    expect(static_cast<int>(libpq().PQputCopyData(get(), data->data(), static_cast<int>(data->size())) == 1));
    flush();
  }
  expect(static_cast<int>(libpq().PQputCopyEnd(get(), nullptr) == 1));
  finish_command();
}

// It reads twice, because a server that shuts down sends a last message before it closes the connection.
bool Connection::is_alive() const { return libpq().PQconsumeInput(get()) != 0 && libpq().PQconsumeInput(get()) != 0; }

}  // namespace dagward::store
