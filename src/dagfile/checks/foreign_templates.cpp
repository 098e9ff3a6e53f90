// A file that was moved over from Airflow may still have its templates. Those of Go, dbt and Ansible look alike, and
// are for the task's program to fill in, so only Airflow's own names count.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "dagfile/checks/run_checks.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

constexpr std::size_t kLongestTemplate = 300;
constexpr int kMostPerValue = 20;

struct TemplateName {
  std::string_view names;       ///< A name that ends in a dot counts only if a member follows it.
  std::string_view shell_text;  ///< What to write instead in `run` text.
  std::string_view advice;      ///< What to do instead, if there is no `shell_text`.
};

// clang-format off
constexpr auto kTemplateNames = std::to_array<TemplateName>({
    {"ds", "${DAGWARD_INTERVAL_START%T*}"},
    {"ds_nodash", "$(date -d \"$DAGWARD_INTERVAL_START\" +%Y%m%d)"},
    {"ts_nodash ts_nodash_with_tz", "$(date -d \"$DAGWARD_INTERVAL_START\" +%Y%m%dT%H%M%S)"},
    {"ts data_interval_start logical_date execution_date", "$DAGWARD_INTERVAL_START"},
    {"next_ds", "${DAGWARD_INTERVAL_END%T*}"},
    {"data_interval_end next_execution_date", "$DAGWARD_INTERVAL_END"},
    {"prev_data_interval_end_success prev_data_interval_start_success prev_execution_date_success "
     "prev_start_date_success prev_end_date_success", "$DAGWARD_SINCE"},
    {"macros. yesterday_ds yesterday_ds_nodash tomorrow_ds tomorrow_ds_nodash prev_ds prev_ds_nodash next_ds_nodash "
     "prev_execution_date", "", "work it out in 'run' text, as in $(date -d \"$DAGWARD_INTERVAL_START 1 day ago\" +%F)"},
    {"run_id dag_run.run_id ti.run_id", "$DAGWARD_RUN"},
    {"dag.dag_id dag_run.dag_id ti.dag_id", "$DAGWARD_DAG"},
    {"task.task_id ti.task_id task_instance.task_id task_instance_key_str", "$DAGWARD_TASK"},
    {"ti.try_number task_instance.try_number", "$DAGWARD_ATTEMPT"},
    {"ti.xcom_pull task_instance.xcom_pull", "",
     "have that task report an output, and put ${{ tasks.TASK.OUTPUT }} under 'env'"},
    {"params. dag_run.conf", "",
     "list it under 'params', and write \"$PARAM_NAME\" in 'run' text or ${{ params.NAME }} elsewhere"},
    {"var.value var.json conn.", "", "list it under 'env' or 'secrets', and write \"$NAME\" in 'run' text"},
    {"dag_run. task_instance.", "", "use the variables that a task gets, such as $DAGWARD_RUN, in 'run' text"},
});
// clang-format on

/// Returns the entry for the name at which `start` begins, or null if that is not one of Airflow's names.
const TemplateName* find_template_name(std::string_view start) {
  const std::string_view name = leading_name(start);
  const std::string_view rest = start.substr(name.size());
  // This is a key of an object, or an assignment, in a language whose braces are doubled.
  if (const std::string_view after = trim(rest);
      after.starts_with(':') || (after.starts_with('=') && !after.starts_with("==")))
    return nullptr;
  const bool has_member = rest.starts_with('.') || rest.starts_with('[');
  const std::string with_dot = has_member ? std::string(name) + "." : "";
  const std::string with_member = has_member ? with_dot + std::string(leading_name(rest.substr(1))) : "";
  const auto* found = std::ranges::find_if(kTemplateNames, [&](const TemplateName& each) {
    return is_listed(name, each.names) || is_listed(with_member, each.names) || is_listed(with_dot, each.names);
  });
  return found == kTemplateNames.end() ? nullptr : found;
}

/// Returns the expression from its first Airflow name on, or an empty text. Quoted text and members do not count as
/// names.
std::string_view from_template_name(std::string_view expression) {
  for (std::size_t at = 0; at < expression.size();) {
    const std::string_view rest = expression.substr(at);
    if (rest.starts_with('\'') || rest.starts_with('"')) {
      at += std::min(rest.find(rest.front(), 1), rest.size()) + 1;
      continue;
    }
    const bool is_member = at > 0 && std::string_view(".$").contains(expression[at - 1]);
    if (!is_member && find_template_name(rest) != nullptr) return rest;
    at += std::max<std::size_t>(leading_name(rest).size(), 1);
  }
  return "";
}

/// Whether the task looks for this very text, as in `sed "s/{{ ds }}/$day/"`, to fill it in by itself.
bool is_searched_for(std::string_view line_before) {
  const std::string_view bare = line_before.substr(0, line_before.find_last_not_of("'\"\\") + 1);
  if (bare.ends_with("replace(") || bare.ends_with("sub(") || bare.ends_with("sub(/") || bare.ends_with("sub(r"))
    return true;
  const std::string_view command = bare.substr(bare.find_last_of("|;&") + 1);
  if (command.contains("grep ") || (bare.contains("${") && bare.substr(bare.rfind("${")).ends_with("//"))) return true;
  if (bare.size() < 2 || !std::string_view("/|#@,~!").contains(bare.back()) || bare[bare.size() - 2] != 's')
    return false;
  return bare.size() == 2 || std::string_view(" '\";").contains(bare[bare.size() - 3]);
}

bool is_in_comment(std::string_view line_before) {
  char quote = 0;
  for (char last = ' '; const char each : line_before) {
    if (quote == 0 && each == '#' && (last == ' ' || last == '\t')) return true;
    if (each == '\'' || each == '"') quote = quote == each ? '\0' : (quote == 0 ? each : quote);
    last = each;
  }
  return false;
}

std::string refusal_for(std::string_view written, std::string_view start, bool is_run_text) {
  const std::string refused = in_quotes(written) + " is a template of Airflow's, which nothing fills in here; ";
  const std::string_view param = start.starts_with("params.") ? leading_name(start.substr(7)) : "";
  if (!param.empty()) {
    return refused + (is_run_text ? fmt::format("write \"$PARAM_{}\"", upper_ascii(param))
                                  : fmt::format("write ${{{{ params.{} }}}}", param));
  }
  const TemplateName& name = *find_template_name(start);
  if (name.shell_text.empty()) return refused + std::string(name.advice);
  return refused + fmt::format("write {}{}", name.shell_text,
                               is_run_text ? ", outside of single quotes" : " in 'run' text, where a shell expands it");
}

/// Returns the `{{ }}` or `{% %}` that starts at this offset. The text is empty if none does, or if it is a reference.
std::string_view template_at(std::string_view text, std::size_t offset) {
  const std::string_view rest = text.substr(offset, kLongestTemplate);
  const bool opens = (rest.starts_with("{{") || rest.starts_with("{%")) && !rest.substr(2).starts_with('{');
  if (!opens || text.substr(0, offset).ends_with('$')) return "";
  const std::size_t end = rest.find(rest[1] == '{' ? "}}" : "%}", 2);
  return end == std::string_view::npos ? "" : rest.substr(0, end + 2);
}

void check_templates_in(SourceFile& source, const Node& node, bool is_run, bool is_run_text) {
  const std::string_view text = node.text;
  // A task that runs Jinja itself may give it any names.
  if ((!text.contains("{{") && !text.contains("{%")) || lower_ascii(text).contains("jinja")) return;
  const SourceMappedText placed(source, node);
  int found = 0;
  for (std::size_t at = text.find('{'); at != std::string_view::npos && found < kMostPerValue;
       at = text.find('{', at + 1)) {
    const std::string_view written = template_at(text, at);
    if (written.empty()) continue;
    const std::string_view expression = trim(written.substr(2, written.size() - 4));
    const bool lacks_dollar = expression.starts_with("matrix.") || expression.starts_with("tasks.");
    const std::string_view start = from_template_name(expression);
    if (start.empty() && !lacks_dollar) continue;
    ++found;
    const std::string_view line_before = text.substr(0, at).substr(text.rfind('\n', at) + 1);
    const bool may_have_comments = is_run_text || (is_run && text.contains('\n'));
    if ((is_run && is_searched_for(line_before)) || (may_have_comments && is_in_comment(line_before))) continue;
    placed.report(at, lacks_dollar ? fmt::format("without its '$' this is plain text; write ${{{{ {} }}}}{}",
                                                 one_line(expression), is_run_text ? " under 'env'" : "")
                                   : refusal_for(written, start, is_run_text));
  }
}

}  // namespace

void check_foreign_templates(SourceFile& source, const Node& value, std::string_view key) {
  // A pattern may well look for a template that some program has left in its log.
  if (key == "fail_if_log_matches") return;
  for (std::vector nodes{&value}; !nodes.empty();) {
    const Node& node = *nodes.back();
    nodes.pop_back();
    check_templates_in(source, node, key == "run", key == "run" && &node == &value);
    nodes.insert(nodes.end(), node.items.begin(), node.items.end());
    for (const Entry& entry : node.entries) nodes.push_back(entry.value);
  }
}

}  // namespace dagward::dagfile
