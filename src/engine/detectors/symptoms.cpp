#include "engine/detectors/symptoms.hpp"

#include <algorithm>

#include "dagward/engine/usual_values.hpp"
#include "dagward/model/error_kinds.hpp"
#include "dagward/model/text.hpp"

namespace dagward::engine {
namespace {

constexpr int kSuccessesToLearn = 3;
constexpr std::size_t kMostSymptoms = 2 * kMostKindsInALog;
constexpr std::size_t kMostNumbers = 50;

// A symptom is forgotten once it has been absent for so many successes and for so long. The time keeps what happens
// every weekend usual for a task that runs every minute, and keeps what happens every month from being sent each time.
constexpr int kAbsencesToForget = 10;
constexpr Duration kLifeOfUsual = 15 * 24h;
constexpr Duration kLifeOfOccasional = 35 * 24h;

constexpr int kMostReports = 4;

/// How many successes in a row make an occasional symptom suspect. The number grows, so that one that comes and goes at
/// random is soon heard of no more.
int patience_with(const Symptom& symptom) {
  constexpr std::array<int, kMostReports + 1> kAfterReports{9, 3, 9, 27, 81};
  const bool has_stayed_so_far = symptom.reports == 0 && symptom.absent_since == Time();
  return has_stayed_so_far ? 3 : kAfterReports.at(static_cast<std::size_t>(symptom.reports));
}

void make_suspect(Symptom& symptom) {
  symptom.standing = Standing::Suspect;
  symptom.reports = std::min(symptom.reports + 1, kMostReports);
  symptom.streak = symptom.absences = 0;
}

/// Adds a symptom. If there are too many, it takes the place of the one that has been absent longest.
Symptom& add(std::vector<Symptom>& symptoms, const std::string& kind, Standing standing) {
  if (symptoms.size() >= kMostSymptoms) {
    symptoms.erase(std::ranges::max_element(symptoms, {}, [](const Symptom& each) {
      return std::pair(each.standing == Standing::Usual || each.standing == Standing::Occasional, each.absences);
    }));
  }
  return symptoms.emplace_back(kind, standing);
}

/// Notes a symptom in a success. `is_new` says that it is suspect at first sight.
std::optional<Suspicion> judge(Symptom& symptom, bool is_new) {
  const int earlier = symptom.streak;
  is_new = is_new || (symptom.standing == Standing::Occasional && earlier + 1 >= patience_with(symptom));
  if (is_new) make_suspect(symptom);
  if (symptom.standing != Standing::Suspect) return std::nullopt;
  return Suspicion{.kind = symptom.kind, .is_new = is_new, .earlier = earlier};
}

void age(std::vector<Symptom>& symptoms, const std::set<std::string>& seen, Time now) {
  for (Symptom& symptom : symptoms) {
    if (symptom.standing == Standing::Accepted) continue;
    if (seen.contains(symptom.kind)) {
      symptom.absences = 0;
      if (symptom.standing == Standing::Occasional) ++symptom.streak;
      continue;
    }
    if (symptom.absences == 0) symptom.absent_since = now;
    symptom.absences = std::min(symptom.absences + 1, kAbsencesToForget);
    symptom.streak = 0;
    if (symptom.standing == Standing::Suspect) symptom.standing = Standing::Occasional;
  }
  std::erase_if(symptoms, [&](const Symptom& symptom) {
    const Duration life = symptom.standing == Standing::Usual ? kLifeOfUsual : kLifeOfOccasional;
    return symptom.absences == kAbsencesToForget && now - symptom.absent_since >= life;
  });
}

Symptom* find_symptom(std::vector<Symptom>& symptoms, const LoggedError& error) {
  const auto found = find_kind(symptoms, error.kind);
  return found ? &symptoms[*found] : nullptr;
}

void note(std::vector<Suspicion>& suspicions, std::optional<Suspicion> suspicion, const LoggedError* error) {
  if (!suspicion || std::ranges::find(suspicions, suspicion->kind, &Suspicion::kind) != suspicions.end()) return;
  suspicions.emplace_back(std::move(*suspicion)).error = error;
}

/// Dagward reads the first three itself.
bool is_watched(const Task& spec, const std::string& output) {
  constexpr auto kOwn = names("cursor", "checkpoint", "progress");
  return std::ranges::find(kOwn, lower_ascii(output)) == kOwn.end() && !counts_trouble(output) &&
         std::ranges::find(spec.extras->expect, output, &Expectation::output) == spec.extras->expect.end();
}

}  // namespace

std::vector<Suspicion> judge_errors(Habits& habits, std::span<const LoggedError> errors, std::set<std::string>& seen) {
  const bool is_learning = habits.successes < kSuccessesToLearn;
  std::vector<Suspicion> suspicions;
  for (const LoggedError& error : errors) {
    Symptom* symptom = find_symptom(habits.errors, error);
    const bool is_unknown = symptom == nullptr;
    // A task with this many kinds words its errors freely, and another wording is no news.
    if (is_unknown && habits.errors.size() >= kMostKindsInALog && (error.is_transient || !has_marks(error.kind)))
      continue;
    if (is_unknown) symptom = &add(habits.errors, error.kind, is_learning ? Standing::Usual : Standing::Occasional);
    seen.insert(symptom->kind);
    note(suspicions, judge(*symptom, is_unknown && !is_learning && !error.is_transient), &error);
  }
  return suspicions;
}

std::vector<Suspicion> judge_errors_of_history(Habits& habits, std::span<const LoggedError> errors) {
  std::vector<Suspicion> suspicions;
  if (habits.successes < kSuccessesToLearn) return suspicions;
  for (const LoggedError& error : errors) {
    if (!error.is_transient && habits.errors.size() < kMostSymptoms && find_symptom(habits.errors, error) == nullptr)
      note(suspicions, judge(add(habits.errors, error.kind, Standing::Occasional), true), &error);
  }
  return suspicions;
}

void count_success(Habits& habits, const std::set<std::string>& seen, Time now) {
  habits.successes = std::min(habits.successes + 1, kSuccessesToLearn);
  age(habits.errors, seen, now);
}

std::vector<Suspicion> judge_outputs(Habits& habits, const Task& spec, const Variables& outputs, Time now) {
  std::erase_if(habits.numbers, [&](const auto& number) { return !is_watched(spec, number.first); });
  for (const auto& [name, value] : outputs) {
    if (habits.numbers.size() < kMostNumbers && !habits.numbers.contains(name) && parse_number(value) &&
        is_watched(spec, name))
      habits.numbers.emplace(name, 0);
  }
  std::vector<Suspicion> suspicions;
  std::set<std::string> empty;
  std::set<std::string> gone;
  for (auto& [name, successes] : habits.numbers) {
    const auto output = outputs.find(name);
    const auto number = output == outputs.end() ? std::nullopt : parse_number(output->second);
    const bool is_learning = successes < kSuccessesToLearn;
    successes = std::min(successes + 1, kSuccessesToLearn);
    if (number.value_or(0) != 0) continue;
    // An output whose name is new in each run must not keep a place.
    if (is_learning && !number) gone.insert(name);
    empty.insert(name);
    const auto known = std::ranges::find(habits.empty_outputs, name, &Symptom::kind);
    const bool is_unknown = known == habits.empty_outputs.end();
    Symptom& symptom = is_unknown ? add(habits.empty_outputs, name, Standing::Usual) : *known;
    note(suspicions, judge(symptom, is_unknown && !is_learning), nullptr);
  }
  for (const std::string& name : gone) habits.numbers.erase(name);
  age(habits.empty_outputs, empty, now);
  return suspicions;
}

void accept_suspect_symptoms(Habits& habits) {
  for (std::vector<Symptom>* symptoms : {&habits.errors, &habits.empty_outputs}) {
    for (Symptom& symptom : *symptoms) {
      if (symptom.standing == Standing::Suspect) symptom = {symptom.kind, Standing::Accepted};
    }
  }
}

}  // namespace dagward::engine
