#pragma once

// Writes and reads CBOR directly from and to structs that list their fields with `each_field`. Going through a JSON
// tree would make a task's five messages a tenth of all that a short task costs.

#include <concepts>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dagward/model/fields.hpp"
#include "dagward/model/states.hpp"
#include "dagward/model/time.hpp"

namespace dagward::worker {

enum class CborKind : std::uint8_t { Unsigned, Negative, Bytes, Text, Array, Map, Tag, Simple };

inline constexpr std::uint64_t kCborFalse = 20;
inline constexpr std::uint64_t kCborTrue = 21;
inline constexpr std::size_t kAnyNumberOfPairs = std::numeric_limits<std::size_t>::max();

class CborWriter {
 public:
  explicit CborWriter(std::string& bytes) : bytes_(bytes) {}

  void write(std::string_view text);
  void write(Time time) { write(format_time(time)); }
  void write(Duration duration) { write(duration.count()); }
  void write(SteadyTime time) { write(time.time_since_epoch()); }
  void write(Named auto value) { write(name_of(value)); }

  template <std::integral T>
  void write(T number) {
    if constexpr (std::same_as<T, bool>) {
      head(CborKind::Simple, number ? kCborTrue : kCborFalse);
    } else if (std::cmp_less(number, 0)) {
      head(CborKind::Negative, ~static_cast<std::uint64_t>(number));
    } else {
      head(CborKind::Unsigned, static_cast<std::uint64_t>(number));
    }
  }

  /// An empty optional is never written, because that is its field's initial value.
  template <class T>
  void write(const std::optional<T>& value) {
    if (value) write(*value);
  }

  template <class T>
  void write(const std::vector<T>& items) {
    head(CborKind::Array, items.size());
    for (const T& item : items) write(item);
  }

  template <class Order>
  void write(const std::map<std::string, std::string, Order>& pairs) {
    head(CborKind::Map, pairs.size());
    for (const auto& [name, value] : pairs) {
      write(name);
      write(value);
    }
  }

  /// Fields at their initial value are left out.
  template <Described T>
  void write(const T& value) {
    static_assert(kIsFullyDescribed<T>, "each_field must list every field once");
    [[maybe_unused]] static const T initial{};
    std::size_t count = 0;
    each_field(static_cast<T*>(nullptr),
               [&](const char*, auto member) { count += value.*member != initial.*member ? 1U : 0U; });
    head(CborKind::Map, count);
    each_field(static_cast<T*>(nullptr), [&](std::string_view name, auto member) {
      if (value.*member == initial.*member) return;
      write(name);
      write(value.*member);
    });
  }

 private:
  void head(CborKind kind, std::uint64_t argument);

  std::string& bytes_;
};

/// Throws `std::exception` at anything but the CBOR of the wanted type.
class CborReader {
 public:
  /// A pair of a map takes far more memory than bytes, so a reader that cannot trust the writer sets `most_pairs`. It
  /// limits the items of an array too.
  explicit CborReader(std::string_view bytes, std::size_t most_pairs = kAnyNumberOfPairs)
      : rest_(bytes), most_pairs_(most_pairs) {}

  void read(std::string& value) { value = text(); }
  void read(Time& time) { time = present(parse_time(text())); }
  void read(Duration& duration) { duration = Duration(next<std::int64_t>()); }
  void read(SteadyTime& time) { time = SteadyTime(next<Duration>()); }
  void read(bool& value) { value = argument_of(CborKind::Simple) == kCborTrue; }

  template <Named E>
  void read(E& value) {
    value = present(from_name<E>(text()));
  }

  template <std::integral T>
  void read(T& number) {
    const auto [kind, argument] = head();
    require(kind == CborKind::Unsigned || kind == CborKind::Negative);
    number = static_cast<T>(kind == CborKind::Negative ? ~argument : argument);
  }

  template <class T>
  void read(std::optional<T>& value) {
    value = next<T>();
  }

  template <class T>
  void read(std::vector<T>& items) {
    for (auto left = argument_of(CborKind::Array); left > 0; --left) {
      require(items.size() < most_pairs_);
      items.push_back(next<T>());
    }
  }

  template <class Order>
  void read(std::map<std::string, std::string, Order>& pairs) {
    for (auto left = argument_of(CborKind::Map); left > 0; --left) {
      require(pairs.size() < most_pairs_);
      const std::string_view name = text();
      pairs.emplace_hint(pairs.end(), name, text());
    }
  }

  /// Unknown fields are passed over, so a format can gain fields.
  template <Described T>
  void read(T& value) {
    for (auto left = argument_of(CborKind::Map); left > 0; --left) {
      const std::string_view wanted = text();
      bool is_known = false;
      each_field(&value, [&](std::string_view name, auto member) {
        if (name != wanted) return;
        is_known = true;
        read(value.*member);
      });
      if (!is_known) skip();
    }
  }

  template <class T>
  T next() {
    T value{};
    read(value);
    return value;
  }

 private:
  static void require(bool holds);

  template <class T>
  static T present(const std::optional<T>& value) {
    require(value.has_value());
    return value.value_or(T{});
  }

  std::string_view take(std::uint64_t size);
  std::pair<CborKind, std::uint64_t> head();
  std::uint64_t argument_of(CborKind wanted);
  std::string_view text() { return take(argument_of(CborKind::Text)); }
  void skip();

  std::string_view rest_;
  std::size_t most_pairs_;
};

}  // namespace dagward::worker
