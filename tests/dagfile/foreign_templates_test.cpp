#include "dagfile/scripts.hpp"

namespace dagward::test {
namespace {

TEST(ForeignTemplates, AirflowsAreRefusedWithWhatToWrite) {
  EXPECT_THAT(script_mistakes("cd /\ndbt run --vars \"day: {{ ds }}\""),
              one_mistake("6:28", "write ${DAGWARD_INTERVAL_START%T*}"));
  for (const auto& [script, words] :
       Variables{{"x {{ds_nodash}}", "+%Y%m%d)"},
                 {"x /logs/{{ data_interval_end | ds }}/a", "$DAGWARD_INTERVAL_END"},
                 {"x {{ (logical_date - a).strftime('%Y') }}", "$DAGWARD_INTERVAL_START"},
                 {"x '#a {{ run_id }}'", "$DAGWARD_RUN"},
                 {"x {{ params.table }}", "\"$PARAM_TABLE\""},
                 {"x {{ dag_run.conf['a'] }}", "under 'params'"},
                 {"x {{ var.value.key }}", "'secrets'"},
                 {"x {{ conn.db.host }}", "'secrets'"},
                 {"x {{ macros.ds_add(ds, -1) }}", "date -d"},
                 {"x {{ ti.xcom_pull(task_ids='a') }}", "tasks.TASK.OUTPUT"},
                 {"x {% if params['a'] %}-a{% endif %}", "under 'params'"},
                 {"x {{ matrix.os }}", "${{ matrix.os }}"},
                 {"#!/usr/bin/env python3\nprint('{{ ts }}')", "$DAGWARD_INTERVAL_START"}}) {
    EXPECT_THAT(script_mistakes(script), says(words)) << script;
  }
}

TEST(ForeignTemplates, TheyAreRefusedInEveryValueThatReachesATask) {
  for (const char* keys : {"env: {A: '{{ ds }}'}", "workdir: /a/{{ ds }}", "approval: Load {{ ds }}?",
                           "matrix: {a: ['{{ ds }}']}", "cursor: {initial: '{{ ds }}'}"})
    EXPECT_THAT(script_mistakes("x", keys), says("Airflow")) << keys;
  for (const char* file :
       {"tasks: {a: {run: [x, '{{ ds }}']}}", "env: {A: '{{ ds }}'}\ntasks: {a: {run: x}}",
        "params: {a: '{{ ds }}'}\ntasks: {a: {run: x}}", "defaults: {run: 'x {{ ds }}'}\ntasks: {a: , b: }",
        "tasks: {a: {image: x, volumes: '/{{ ds }}:/a'}}", "tasks: {a: {image: x, container_args: '-eA={{ds}}'}}"})
    EXPECT_THAT(mistakes(file), says("Airflow")) << file;
  EXPECT_THAT(mistakes("tasks: {a: {image: 'x:{{ params.tag }}'}}"), Contains(HasSubstr("write ${{ params.tag }}")));
}

TEST(ForeignTemplates, ThoseOfOtherProgramsPass) {
  for (const char* script :
       {"docker inspect -f '{{.Id}} {{ json .params.a }} {{ range $ts := .A }}{{ $ts }}{{ end }}' a",
        "dbt show --inline \"select * from {{ ref('ds') }} where a = {{ var('ds') }} {{ target.name }} {{ this }}\"",
        "ansible all -a 'echo {{ inventory_hostname }} {{ item.ts }}'", "python3 -c 'print(f\"{{ts: {a}}}\")'",
        "x # It was {{ ds }}.", "sed \"s/{{ ds }}/$day/\" a.sql", "x \"${sql//'{{ ds }}'/$day}\"",
        "! grep -F '{{ ds }}' a", "python3 -c 'a.replace(\"{{ ds }}\", b)'", "echo '{{ ds }}' | jinja2 -D ds=1",
        "x '{''{ ds }}'", "date +{%F}"}) {
    EXPECT_THAT(script_mistakes(script), IsEmpty()) << script;
  }
  EXPECT_THAT(script_mistakes("x", "fail_if_log_matches: '{{ ds }}'"), IsEmpty());
}

}  // namespace
}  // namespace dagward::test
