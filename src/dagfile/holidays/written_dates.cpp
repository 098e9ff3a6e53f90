#include "dagfile/holidays/written_dates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "dagward/model/states.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

constexpr auto kMonths = names("january", "february", "march", "april", "may", "june", "july", "august", "september",
                               "october", "november", "december");
constexpr auto kOrdinalEndings = names("st", "nd", "rd", "th");
constexpr auto kRangeMarks = names("-", "–", "~", "..", "/", "&", "+");
constexpr auto kJoiningWords = names("and", "to", "through", "thru", "till", "until");
/// A year outside these is more likely a slip than a plan.
constexpr int kFirstYear = 1900;
constexpr int kLastYear = 2199;

/// A run of digits, or of ASCII letters.
struct Word {
  std::string_view text;
  std::string_view gap;  ///< What stands between the word before and this one.
  std::size_t start = 0;
  std::size_t end = 0;

  [[nodiscard]] bool is_number() const { return text.front() <= '9'; }
  [[nodiscard]] bool is_short_number() const { return is_number() && text.size() <= 2; }
  [[nodiscard]] bool has_digits(std::size_t count) const { return is_number() && text.size() == count; }
  [[nodiscard]] int number() const { return static_cast<int>(parse_integer(text).value_or(0)); }
};

bool is_among(std::span<const std::string_view> texts, std::string_view text) {
  return std::ranges::find(texts, text) != texts.end();
}

std::vector<Word> words_of(std::string_view line) {
  constexpr std::string_view kBoth = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  std::vector<Word> words;
  for (std::size_t end = 0, start = 0; (start = line.find_first_of(kBoth, end)) != std::string_view::npos;) {
    const std::string_view gap = line.substr(end, start - end);
    end = std::min(line.find_first_not_of(line[start] <= '9' ? kBoth.substr(0, 10) : kBoth.substr(10), start),
                   line.size());
    const Word word{line.substr(start, end - start), gap, start, end};
    if (gap.empty() && !words.empty() && is_among(kOrdinalEndings, lower_ascii(word.text))) {
      words.back().end = end;
    } else {
      words.push_back(word);
    }
  }
  return words;
}

/// Returns 0 for a word that names no month.
int month_named(const Word& word) {
  const std::string name = lower_ascii(word.text);
  const auto* month = std::ranges::find_if(kMonths, [&](std::string_view each) { return each.starts_with(name); });
  return name.size() < 3 || month == kMonths.end() ? 0 : static_cast<int>(month - kMonths.begin()) + 1;
}

Result<std::string> date_of(int year, int month, int day) {
  std::string date = fmt::format("{:04}-{:02}-{:02}", year, month, day);
  if (year < kFirstYear || year > kLastYear)
    return std::unexpected(fmt::format("is not in the years from {} to {}", kFirstYear, kLastYear));
  if (!parse_time(date)) return std::unexpected("is no day of the calendar; write dates like 2026-01-31");
  return date;
}

/// Dots are used only where the day comes first. With other marks, either may.
Result<std::string> date_with_year_last(int first, int second, int year, bool has_dots) {
  auto day_first = date_of(year, second, first);
  auto month_first = date_of(year, first, second);
  if (has_dots || !month_first || day_first == month_first) return day_first;
  if (!day_first) return month_first;
  return std::unexpected(fmt::format("could be {} or {}; write the one that you mean", *day_first, *month_first));
}

/// Whether the gap is short, and within one cell of a table.
bool joins(std::string_view gap) { return gap.size() <= 4 && gap.find_first_of(";\t|\":") == std::string_view::npos; }

std::optional<Result<std::string>> date_in(const Word& first, const Word& second, const Word& third) {
  if (!joins(second.gap) || !joins(third.gap) || second.gap.contains(',')) return std::nullopt;
  if (third.has_digits(4) && first.is_short_number() && month_named(second) > 0)
    return date_of(third.number(), month_named(second), first.number());
  if (third.has_digits(4) && month_named(first) > 0 && second.is_short_number())
    return date_of(third.number(), month_named(first), second.number());
  // Numbers with only blanks between them may be of different columns, as in `2026 03.04.2026`.
  if (third.gap.contains(',') || trim(second.gap).empty() || trim(third.gap).empty() || !second.is_short_number())
    return std::nullopt;
  if (first.has_digits(4) && third.is_short_number()) return date_of(first.number(), second.number(), third.number());
  if (first.is_short_number() && third.has_digits(4) && trim(second.gap) == trim(third.gap))
    return date_with_year_last(first.number(), second.number(), third.number(), trim(third.gap) == ".");
  return std::nullopt;
}

bool starts_cell(const Word& word) { return word.gap.find_first_of(",;\t|\"") != std::string_view::npos; }

bool is_part_of_date(const Word& word) { return word.is_short_number() || month_named(word) > 0; }

/// Whether the date, whose first word is `first`, ends something like `24-26 Dec 2026` or `1 and 2 April 2027`.
bool follows_other_day(std::span<const Word> before, const Word& first) {
  if (before.empty()) return false;
  if (before.back().is_short_number() && is_among(kRangeMarks, trim(first.gap))) return true;
  // Days share only a year that comes last. A number at the start of the line may be that of the row.
  if (!first.is_short_number() && first.is_number()) return false;
  if (first.gap == ", " && first.is_number() && before.back().is_short_number()) return true;
  if (before.size() == 1 && (first.gap == ". " || first.gap == ") ")) return false;
  for (const Word* later = &first; !before.empty() && !starts_cell(*later); before = before.first(before.size() - 1)) {
    later = &before.back();
    if (later->is_short_number()) return true;
  }
  return false;
}

/// Whether these words continue a date as in `2026-12-24/26` or `2027-04-01 and 02`.
bool leads_to_other_day(std::span<const Word> after) {
  if (after.empty() || starts_cell(after[0])) return false;
  if (is_among(kJoiningWords, lower_ascii(after[0].text))) return after.size() > 1 && is_part_of_date(after[1]);
  if (!after[0].is_short_number() || !is_among(kRangeMarks, trim(after[0].gap))) return false;
  // A name may begin with a number, as in `2026-12-26 - 2nd day of Christmas`.
  return !after[0].gap.contains(' ') || after.size() == 1 || starts_cell(after[1]) || is_part_of_date(after[1]);
}

/// Returns what is wrong with the words around a date, if they make it mean anything but that one whole day.
std::optional<std::string> problem_around(std::span<const Word> before, const Word& first,
                                          std::span<const Word> after) {
  if (!after.empty() && after.front().text == "T") after = after.subspan(1);
  if (after.size() > 1 && after[0].is_short_number() && after[1].gap == ":") {
    if (!trim(after[0].gap).empty() || after[0].number() + after[1].number() == 0) return std::nullopt;
    return "has a time of day, but a holiday is a whole day in the DAG's zone; write the date alone";
  }
  if (follows_other_day(before, first) || leads_to_other_day(after))
    return "seems to be part of a range or a list of days; write each day in full, on a line of its own";
  return std::nullopt;
}

}  // namespace

std::vector<WrittenDate> find_dates(std::string_view line) {
  const std::vector<Word> all = words_of(line);
  const std::span<const Word> words(all);
  std::vector<WrittenDate> dates;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const Word& first = words[at];
    const bool is_compact = first.has_digits(8);
    std::optional<Result<std::string>> date;
    if (is_compact) {
      date = date_of(first.number() / 10'000, first.number() / 100 % 100, first.number() % 100);
    } else if (at + 2 < words.size()) {
      date = date_in(first, words[at + 1], words[at + 2]);
    }
    if (!date) continue;
    const std::span<const Word> before = words.first(at);
    at += is_compact ? 0 : 2;
    const std::string_view written = line.substr(first.start, words[at].end - first.start);
    const auto problem = *date ? problem_around(before, first, words.subspan(at + 1)) : date->error();
    if (problem) date = std::unexpected(in_quotes(written) + " " + *problem);
    dates.push_back({first.start, words[at].end, std::move(*date)});
  }
  return dates;
}

bool has_number_besides_years(std::string_view line) {
  return std::ranges::any_of(words_of(line), [](const Word& word) {
    return word.is_number() && (!word.has_digits(4) || word.number() < kFirstYear || word.number() > kLastYear);
  });
}

}  // namespace dagward::dagfile
