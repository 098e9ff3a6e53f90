// The API's answers about cursors.

#include "daemon/service/service_parts.hpp"

namespace dagward::daemon {
namespace {

class CursorServiceImpl : public api::CursorService {
 public:
  explicit CursorServiceImpl(const ServiceParts& parts) : access_(parts.access), reader_(parts.reader) {}

  Answer<std::vector<CursorView>> cursors(const std::string& dag) override {
    return access_.ask([&](engine::Engine& engine, Instant) { return engine.cursors(dag); });
  }

  Answer<CursorView> move_cursor(const std::string& dag, const std::string& name,
                                 const std::optional<std::string>& value, CursorSource source,
                                 const std::string& actor) override {
    if (const auto seen = access_.load_saved_dags(); !seen) return std::unexpected(seen.error());
    return access_.ask(
        [&](engine::Engine& engine, Instant now) { return engine.move_cursor(dag, name, value, source, actor, now); });
  }

  Answer<std::vector<CursorChange>> cursor_history(const std::string& dag, const std::string& name,
                                                   std::int64_t limit) override {
    const auto present = cursors(dag);
    if (!present) return std::unexpected(present.error());
    auto changes = access_.read([&] { return reader_.cursor_history(dag, name, limit); });
    if (!changes || !changes->empty() || name.empty()) return changes;
    const auto cursor = find_cursor(*present, dag, name);
    return cursor ? changes : std::unexpected(cursor.error());
  }

 private:
  DaemonProxy& access_;
  store::Reader& reader_;
};

}  // namespace

std::unique_ptr<api::CursorService> make_cursor_service(const ServiceParts& parts) {
  return std::make_unique<CursorServiceImpl>(parts);
}

}  // namespace dagward::daemon
