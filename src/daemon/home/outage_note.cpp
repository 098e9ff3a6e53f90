#include "daemon/home/outage_note.hpp"

#include <fmt/core.h>

#include <system_error>

#include "daemon/host/log.hpp"
#include "dagward/model/text.hpp"

namespace dagward::daemon {
namespace {

os::Path last_incident_path(const Home& home) { return home.root() / "last_incident"; }

}  // namespace

void write_outage_note(const os::Path& path, const UnstoredIncidents& incidents) try {
  std::string lines;
  for (const auto& [key, incident] : incidents) {
    lines += fmt::format("{}\t{}\t{}\t{}\n", name_of(incident.kind), incident.id,
                         incident.opened_at.time_since_epoch() / 1us, incident.trouble.summary);
  }
  if (lines.empty()) {
    std::filesystem::remove(path);
  } else {
    os::replace_file(path, lines);
  }
} catch (const std::system_error& error) {
  log::warning(error.what());
}

UnstoredIncidents read_outage_note(const os::Path& path) {
  UnstoredIncidents incidents;
  const std::string lines = os::try_read_file(path, kKiB).value_or("");
  for (const std::string_view line : split(lines, '\n')) {
    const auto fields = split(line, '\t');
    if (fields.size() != 4) continue;
    const auto kind = from_name<IncidentKind>(fields[0]);
    const IncidentId id = parse_integer(fields[1]).value_or(0);
    if (!kind) continue;
    Incident incident{
        .id = id, .kind = *kind, .opened_at = Time(parse_integer(fields[2]).value_or(0) * 1us), .told = true};
    incident.trouble.summary = fields[3];
    incidents.emplace(incident.key(), incident);
  }
  return incidents;
}

void write_last_incident(const Home& home, IncidentId id) try {
  if (read_last_incident(home) != id) os::replace_file(last_incident_path(home), fmt::format("{}\n", id));
} catch (const std::system_error&) {
  std::error_code absent;
  std::filesystem::remove(last_incident_path(home), absent);
}

std::optional<IncidentId> read_last_incident(const Home& home) {
  if (const auto text = os::try_read_file(last_incident_path(home), kKiB)) return parse_integer(trim(*text));
  return std::nullopt;
}

}  // namespace dagward::daemon
