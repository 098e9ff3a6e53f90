#include "daemon/history/log_search_service.hpp"

#include <algorithm>

#include "dagward/logscan/log_searcher.hpp"
#include "dagward/model/definition/instances.hpp"
#include "dagward/model/text.hpp"
#include "dagward/store/history_queries.hpp"

namespace dagward::daemon {
namespace {

/// Searches take turns on one thread page by page, and one whose client has gone ends with its page.
constexpr Duration kPageTime = 200ms;
constexpr std::size_t kMostUnsearched = 1000;

/// The log that a search has come to, and the place in it.
struct Bookmark {
  AttemptKey log;
  logscan::SearchPlace place;
};

std::string text_of(const Bookmark& mark) {
  return fmt::format("{}.{}.{}.{}.{}", mark.log.run, mark.log.task, mark.log.number, mark.place.offset,
                     std::to_underlying(mark.place.line));
}

Answer<Bookmark> parse_bookmark(const std::string& text) {
  using Line = logscan::SearchPlace::Line;
  std::vector<std::int64_t> numbers;
  for (const std::string_view part : split(text, '.')) numbers.push_back(parse_integer(part).value_or(-1));
  if (numbers.size() != 5 || std::ranges::min(numbers) < 0 ||
      std::cmp_greater(numbers[4], std::to_underlying(Line::Reported)))
    return refuse(Refusal::Kind::Invalid, "'after' must be the 'next' of the page before");
  return Bookmark{{numbers[0], static_cast<TaskIndex>(numbers[1]), static_cast<int>(numbers[2])},
                  {numbers[3], static_cast<Line>(numbers[4])}};
}

class LogSearchServiceImpl : public api::LogSearchService {
 public:
  explicit LogSearchServiceImpl(const ServiceParts& parts)
      : access_(parts.access), reader_(parts.reader), queries_(parts.web_connection), home_(parts.home) {}

  Answer<LogSearchPage> search(const std::string& pattern, const LogChoice& choice, std::size_t limit,
                               const std::optional<std::string>& after) override {
    const auto searcher = logscan::LogSearcher::for_pattern(pattern);
    if (!searcher) return refuse(Refusal::Kind::Invalid, searcher.error());
    auto from = after ? parse_bookmark(*after) : Bookmark{{.run = std::numeric_limits<RunId>::max()}};
    if (!from) return std::unexpected(from.error());
    if (choice.run && from->log.run > *choice.run) from = Bookmark{{.run = *choice.run}};
    const auto dags = access_.chosen_dags(choice.selectors);
    if (!dags) return std::unexpected(dags.error());
    auto page = access_.read([&] {
      LogSearchPage found;
      if (const auto next = fill_page(**searcher, choice, *dags, *from, limit, found)) found.next = text_of(*next);
      if (const auto removed = queries_.removed_until(); !choice.run && removed >= choice.selectors.since)
        found.removed_until = removed;
      return found;
    });
    const bool has_chosen_nothing = page && !after && !page->next && page->logs == 0;
    if (const auto known = has_chosen_nothing ? check_names(choice) : Answer<>(); !known)
      return std::unexpected(known.error());
    return page;
  }

 private:
  /// Returns where the search goes on, unless it has ended.
  std::optional<Bookmark> fill_page(logscan::LogSearcher& searcher, const LogChoice& choice, const ChosenDags& dags,
                                    Bookmark from, std::size_t limit, LogSearchPage& page) {
    const SteadyTime deadline = os::now().steady + kPageTime;
    const auto is_full = [&] {
      return page.matches.size() >= limit || page.unsearched.size() >= kMostUnsearched || os::now().steady >= deadline;
    };
    while (true) {
      const store::StoredLogs stored = queries_.logs(choice, dags, from.log);
      for (const store::StoredLog& log : stored.logs) {
        const AttemptKey key = log.name.attempt;
        if (page.logs > 0 && is_full()) return Bookmark{key};
        const os::Path path = log.is_of_pod ? home_.pod_log(log.run_folder, key, log.name.task)
                                            : home_.log(log.run_folder, key, log.name.task);
        logscan::SearchedStretch searched =
            searcher.search(path, log.final_size, key == from.log ? from.place : logscan::SearchPlace(),
                            limit - page.matches.size(), deadline);
        for (FoundLine& line : searched.lines) page.matches.emplace_back(log.name, std::move(line));
        if (!searched.omission.empty()) page.unsearched.emplace_back(log.name, std::move(searched.omission));
        if (searched.next) return Bookmark{key, *searched.next};
        ++page.logs;
      }
      if (!stored.next) return std::nullopt;
      from = {*stored.next};
      if (is_full()) return from;
    }
  }

  /// Refuses a DAG, a run or a task that does not exist. This waits until a search has chosen no log, since a task that
  /// has left its DAG's file still has its logs.
  Answer<> check_names(const LogChoice& choice) {
    const auto dag = choice.dag ? access_.dag_view(*choice.dag) : DagView();
    if (!dag) return std::unexpected(dag.error());
    if (choice.run) {
      const auto run = found_run(access_.read([&] { return reader_.run(*choice.run); }), *choice.run);
      if (!run) return std::unexpected(run.error());
      const auto task = choice.task ? find_task(run->run, *choice.task) : 0;
      return task ? Answer<>() : std::unexpected(task.error());
    }
    if (!choice.task || !dag->definition) return {};
    std::vector<std::string_view> tasks;
    for (const Task& task : dag->definition->tasks) tasks.push_back(task.id);
    if (std::ranges::count(tasks, family_of(*choice.task)) > 0) return {};
    return refuse(Refusal::Kind::NotFound, fmt::format("{} has no task {}{}", dag->record.id, in_quotes(*choice.task),
                                                       did_you_mean(*choice.task, tasks)));
  }

  DaemonProxy& access_;
  store::Reader& reader_;
  store::HistoryQueries queries_;
  Home home_;
};

}  // namespace

std::unique_ptr<api::LogSearchService> make_log_search_service(const ServiceParts& parts) {
  return std::make_unique<LogSearchServiceImpl>(parts);
}

}  // namespace dagward::daemon
