#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>

#include "dagward/api/caller.hpp"
#include "dagward/api/http.hpp"
#include "dagward/model/answers/views.hpp"
#include "dagward/model/json.hpp"

namespace dagward::api {

/// Ends a request with a refusal.
struct Refused : std::runtime_error {
  explicit Refused(const Refusal& why)
      : std::runtime_error(why.message), refusal(std::make_shared<const Refusal>(why)) {}
  /// It is shared, since copying an exception must not throw.
  std::shared_ptr<const Refusal> refusal;
};

/// Gives the value of an answer, and throws `Refused` if it is a refusal.
template <class T>
T granted(Answer<T>&& answer) {
  if (!answer) throw Refused(answer.error());
  if constexpr (!std::is_void_v<T>) return std::move(*answer);
}

/// A request's arguments, from its path, its query and its JSON body alike. Each reader throws `Refused` for a value
/// of the wrong kind.
class RequestArguments {
 public:
  /// An argument that is not among `known` is refused, so that none is ever passed over in silence.
  RequestArguments(const Request& request, const Caller& caller, std::map<std::string, std::string> from_path,
                   std::span<const std::string_view> known);

  [[nodiscard]] std::optional<std::string> text(const std::string& name) const;
  [[nodiscard]] std::string required_text(const std::string& name) const;
  [[nodiscard]] std::optional<std::int64_t> number(const std::string& name, std::int64_t least,
                                                   std::int64_t most) const;
  [[nodiscard]] bool flag(const std::string& name) const;
  [[nodiscard]] std::optional<Duration> duration(const std::string& name) const;
  /// Reads an argument that is a JSON object of single values.
  [[nodiscard]] Variables variables(const std::string& name) const;

  /// Reads a time, or a duration that stands for so long ago.
  [[nodiscard]] std::optional<Time> past_time(const std::string& name) const;
  /// Reads `tag`, `owner`, `failed`, `since`, `cause` and `group`.
  [[nodiscard]] Selectors selectors() const;

  template <Named E>
  [[nodiscard]] std::optional<E> choice(const std::string& name) const {
    const auto written = text(name);
    const auto chosen = written ? from_name<E>(*written) : std::nullopt;
    if (written && !chosen) refuse_choice(name, names_of(E{}));
    return chosen;
  }

  /// The id in the argument named `thing`, such as "run". One that is not a number is refused as not found.
  [[nodiscard]] std::int64_t id_of(const std::string& thing) const;
  [[nodiscard]] RunId run() const { return id_of("run"); }
  [[nodiscard]] std::string dag() const { return required_text("dag"); }
  [[nodiscard]] const Caller& caller() const { return caller_; }
  /// The name of who calls. On the control socket it looks the user up, which may block.
  [[nodiscard]] std::string actor() const;

 private:
  [[noreturn]] static void refuse_choice(const std::string& name, std::span<const std::string_view> choices);

  Json arguments_ = Json::object();
  const Caller& caller_;
};

}  // namespace dagward::api
