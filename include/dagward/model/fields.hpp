#pragma once

// A struct that is stored, or sent to a worker, has a list that gives each of its fields a name. A field that was left
// out of that list would vanish at a restart or on the way, so the code that uses a list first checks it here.

#include <boost/pfr/tuple_size.hpp>

#include <concepts>
#include <cstddef>
#include <string_view>

namespace dagward {

/// Whether the list has each of T's fields exactly once, and no name twice. `list(visit)` must call
/// `visit(name, &T::field)` for each of its entries.
template <class T>
consteval bool has_every_field(auto list) {
  std::size_t entries = 0;
  std::size_t matches = 0;
  list([&](std::string_view name, auto field) {
    ++entries;
    list([&](std::string_view other_name, auto other_field) {
      bool is_same = name == other_name;
      if constexpr (std::same_as<decltype(field), decltype(other_field)>) is_same = is_same || field == other_field;
      matches += is_same ? 1 : 0;
    });
  });
  return entries == boost::pfr::tuple_size_v<T> && matches == entries;
}

/// A struct can be serialised once it has a constexpr `each_field(T*, visit)` that lists its fields.
template <class T>
concept Described = requires { each_field(static_cast<T*>(nullptr), [](const char*, auto) {}); };

template <Described T>
inline constexpr bool kIsFullyDescribed =
    has_every_field<T>([](auto visit) { each_field(static_cast<T*>(nullptr), visit); });

}  // namespace dagward
