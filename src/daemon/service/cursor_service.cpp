// The API's answers about cursors.

#include "daemon/service/service_parts.hpp"
#include "dagward/model/text.hpp"

namespace dagward::daemon {
namespace {

class CursorServiceImpl : public api::CursorService {
 public:
  explicit CursorServiceImpl(const ServiceParts& parts) : access_(parts.access), reader_(parts.reader) {}

  Answer<std::vector<CursorView>> cursors(const std::string& dag) override {
    return access_.ask([&](engine::Engine& engine, Instant) { return engine.cursors(dag); });
  }

  Answer<CursorView> move_cursor(const std::string& dag, const std::string& name,
                                 const std::optional<std::string>& value, CursorSource source, const Variables& seen,
                                 const std::string& actor) override {
    if (const auto loaded = access_.load_saved_dags(); !loaded) return std::unexpected(loaded.error());
    return access_.ask([&](engine::Engine& engine, Instant now) -> Answer<CursorView> {
      const auto present = seen.empty() ? std::vector<CursorView>() : engine.cursors(dag);
      for (const auto& [each, earlier] : seen) {
        auto cursor = present ? find_cursor(*present, dag, each) : std::unexpected(present.error());
        if (!cursor) return cursor;
        if (cursor->value == earlier) continue;
        return refuse(Refusal::Kind::Conflict,
                      fmt::format("the cursor {} has moved to {} meanwhile, so nothing was changed", in_quotes(each),
                                  in_quotes(cursor->value)));
      }
      return engine.move_cursor(dag, name, value, source, actor, now);
    });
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
