#include "dagward/crontab/crontab.hpp"

#include "dagward/dagfile/dagfile.hpp"
#include "dagward/model/text.hpp"
#include "target.hpp"

void try_input(std::string_view input) {
  using namespace dagward;
  std::ignore = crontab::read_environment_file(input);
  // Chance seldom spells a schedule, so the input is tried as a command, and as variables, too.
  for (const std::string& text : {std::string(input), "@daily ./" + std::string(input) + "\n@hourly ./job\n"}) {
    auto crontab = crontab::read_crontab(text, {.user = "root", .timezone = "UTC"});
    if (!crontab) continue;
    std::set<std::string> ids;
    crontab::ImportTarget target;
    for (const crontab::ImportedDag& each : crontab::dags_of(*crontab, {})) {
      const DagPtr dag = dagfile::check_text(each.id + ".yaml", each.text.value(), "UTC").dag;
      invariant(dag != nullptr && dag->id == each.id && ids.insert(each.id).second, "a file is valid, with its own id");
      const Task& task = dag->tasks.at(0);
      invariant(task.argv.empty() || task.argv.back() == each.entry->command, "a command keeps its bytes");
      invariant(task.extras->user == each.entry->user && dag->description == each.entry->description,
                "text stays text");
      Variables env = each.entry->env;
      env.emplace("PSQLRC", "");
      for (const auto& [name, value] : task.env) invariant(env.at(name) == value, "a value stays as it is");
      target.add(each.id, *each.text);
    }
    for (const crontab::ImportedDag& each : crontab::dags_of(*crontab, target))
      invariant(!each.text, "a second import writes nothing");
    for (const crontab::Remark& remark : crontab->remarks)
      invariant(find_unstorable(remark.message) == std::string::npos, "a remark is text");
  }
}
