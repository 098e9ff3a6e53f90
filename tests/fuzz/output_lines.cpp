#include "dagward/model/text.hpp"
#include "dagward/worker/outputs.hpp"
#include "target.hpp"

void try_input(std::string_view input) {
  using namespace dagward;
  const worker::Job job{.secrets = {"hunter2"}, .has_cursor = true, .cursor_order = CursorOrder::Number, .cursor = "5"};
  worker::OutputLines whole(job);
  worker::OutputLines in_pieces(job);
  whole.feed(input);
  for (std::size_t from = 0; from < input.size(); from += 3) in_pieces.feed(input.substr(from, 3));
  whole.finish_normally();
  in_pieces.finish_normally();
  invariant(whole.values() == in_pieces.values() && whole.problem() == in_pieces.problem(),
            "how a file is read changes nothing");
  std::string stored = whole.problem();
  for (const auto& [name, value] : whole.values()) stored.append("\n").append(name).append("=").append(value);
  invariant(find_unstorable(stored) == std::string::npos && !stored.contains("hunter2"),
            "only text, and no secret, is stored");
}
