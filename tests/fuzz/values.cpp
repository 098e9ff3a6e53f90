#include "dagward/model/definition/instances.hpp"
#include "dagward/model/definition/reference.hpp"
#include "dagward/model/json.hpp"
#include "target.hpp"

void try_input(std::string_view input) {
  using namespace dagward;
  const auto written_out = [](const Reference& reference) { return reference.text(); };
  if (const auto once = substitute(input, written_out))
    invariant(substitute(*once, written_out) == once, "a reference reads back");
  const auto items = parse_axis(input);
  if (!items) return;
  const Json array = Json::parse(input.substr(input.find('[')), nullptr, false);
  invariant(array.size() == items->size(), "an axis has each item of its array");
  for (std::size_t index = 0; index < array.size(); ++index)
    invariant(!array[index].is_string() || array[index] == (*items)[index], "a string arrives as it is");
}
