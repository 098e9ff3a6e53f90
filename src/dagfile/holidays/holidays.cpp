#include "dagfile/holidays/holidays.hpp"

#include <fmt/core.h>

#include "dagfile/holidays/written_dates.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/file.hpp"

namespace dagward::dagfile {
namespace {

constexpr Bytes kLargestHolidaysFile = kMiB;
constexpr std::size_t kMostHolidays = 10'000;

/// Only the dates matter, so a name in another encoding, or with control characters, does no harm.
std::string readable_text(std::string_view bytes) {
  std::string text = storable(SourceFile("", bytes).text());
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' ' && byte != '\n' && byte != '\t'; }, ' ');
  return text;
}

/// Reads a file line by line. No line that may have been meant as a date is passed over in silence.
class LineReader {
 public:
  explicit LineReader(SourceFile& source) : source_(source) {}

  void read(std::string_view whole_line) {
    const auto offset = static_cast<std::size_t>(whole_line.data() - source_.text().data());
    const std::string_view line = whole_line.substr(0, whole_line.find('#'));
    const std::vector<WrittenDate> found = find_dates(line);
    if (found.empty() && !may_lack_date(line, whole_line.substr(line.size()))) {
      source_.report(offset, "this line has no date like 2026-01-31; if it is a note, start it with '#'");
    }
    for (const WrittenDate& each : found) {
      if (!each.date) {
        source_.report(offset + each.start, each.date.error());
      } else if (found.front().date && each.date != found.front().date) {
        source_.report(offset + each.start,
                       "this is a second date; write each holiday on a line of its own, and notes after a '#'");
      } else {
        dates_.insert(*each.date);
      }
    }
    if (!trim(line).empty() && std::ranges::count(whole_line, '"') % 2 == 1) is_in_quotes_ = !is_in_quotes_;
  }

  [[nodiscard]] const std::set<std::string>& dates() const { return dates_; }

 private:
  /// A header may, and so may an empty row of a spreadsheet, or the rest of a name that has a line break in it.
  bool may_lack_date(std::string_view line, std::string_view comment) {
    if (std::ranges::none_of(line, [](unsigned char byte) { return std::isalnum(byte) != 0 || byte >= 0x80; }))
      return true;
    if (has_number_besides_years(line) || !find_dates(comment).empty()) return false;
    if (dates_.empty()) headers_.insert(line);
    return is_in_quotes_ || headers_.contains(line);
  }

  SourceFile& source_;
  std::set<std::string> dates_;
  std::set<std::string_view> headers_;  ///< They come again where the files of several years were joined.
  bool is_in_quotes_ = false;
};

/// Returns the date, or why it is unclear, if the text is a date and nothing else.
std::optional<Result<std::string>> as_date(std::string_view text) {
  text = trim(text);
  const std::vector<WrittenDate> found = find_dates(text);
  if (found.empty() || found.front().start > 0 || found.front().end < text.size()) return std::nullopt;
  return found.front().date;
}

void read_listed_dates(const Value& list, Dag& dag) {
  std::set<std::string> dates;
  for (const Value& item : list.items()) {
    const auto date = as_date(item.node().text);
    if (!date) {
      item.report("each item of 'holidays' must be a date like 2026-01-31; a name can follow after a '#'");
    } else if (!*date) {
      item.report(date->error());
    } else {
      dates.insert(**date);
    }
  }
  if (dates.size() > kMostHolidays) list.report_must(fmt::format("have at most {} dates", kMostHolidays));
  dag.holidays.assign(dates.begin(), dates.end());
}

}  // namespace

std::expected<std::vector<std::string>, std::vector<Diagnostic>> read_holidays_file(const std::string& path,
                                                                                    std::string_view bytes) {
  const auto refuse_file = [&](std::string message) {
    return std::unexpected(std::vector<Diagnostic>{{.file = one_line(path, 4 * kKiB), .message = std::move(message)}});
  };
  if (std::ssize(bytes) > kLargestHolidaysFile)
    return refuse_file("a file of holidays may have at most " + format_size(kLargestHolidaysFile));
  if (bytes.starts_with("PK\x03\x04")) return refuse_file("this is a workbook or an archive; save the dates as CSV");
  SourceFile source(path, readable_text(bytes));
  LineReader reader(source);
  for (const std::string_view line : split(source.text(), '\n')) {
    if (!line.empty()) reader.read(line);
  }
  if (source.mistake_count() > 0) return std::unexpected(source.diagnostics());
  // An export that fails leaves such a file, and the DAG would then run on every holiday.
  if (reader.dates().empty())
    return refuse_file("the file has no date; if there are no holidays, take 'holidays' out of the DAG's file");
  if (reader.dates().size() > kMostHolidays)
    return refuse_file(fmt::format("a file of holidays may have at most {} dates", kMostHolidays));
  return std::vector(reader.dates().begin(), reader.dates().end());
}

std::vector<Diagnostic> read_holidays(const Value& value, Dag& dag, NamedFiles& files) {
  const Node& node = value.node();
  if (node.kind == Node::Kind::List || as_date(node.text)) {
    read_listed_dates(value, dag);
    return {};
  }
  if (node.null || trim(node.text).empty() || node.text.contains('\n') || find_dates(node.text).size() > 1) {
    value.report_must("be a list of dates, such as [2026-01-01, 2026-12-25], or the name of a file of them");
    return {};
  }
  dag.holidays_file = os::absolute(os::Path(dag.folder) / node.text);
  const FileBytes& bytes = files.use(dag.holidays_file);
  if (!bytes) {
    value.report(cannot_read("the holidays in " + one_line(dag.holidays_file, 4 * kKiB), bytes.error()));
    return {};
  }
  auto dates = read_holidays_file(dag.holidays_file, *bytes);
  if (!dates) return dates.error();
  dag.holidays = std::move(*dates);
  return {};
}

}  // namespace dagward::dagfile
