// The JSON Schema. Its keys come from the checker's own tables; only the shapes of values are written here.

#include "dagfile/keys/keys.hpp"
#include "dagward/dagfile/dagfile.hpp"
#include "dagward/model/json.hpp"

namespace dagward::dagfile {
namespace {

// Text stays as written, so what YAML takes for a number or a boolean is text too, and the reverse for quoted numbers.
constexpr const char* kShapes = R"json({
  "text": {"type": ["string", "number", "boolean", "null"]},
  "texts": {"anyOf": [{"$ref": "text"}, {"type": "array", "items": {"$ref": "text"}}]},
  "dates": {"anyOf": [{"$ref": "text"}, {"type": "array", "items": {"$ref": "text"}}]},
  "id": {"type": ["string", "number", "boolean"], "maxLength": 128,
         "pattern": "^(?![.-])([A-Za-z0-9_.-]|[^\\x00-\\x7f])+$"},
  "ids": {"anyOf": [{"type": "null"}, {"$ref": "id"}, {"type": "array", "items": {"$ref": "id"}}]},
  "variable": {"type": "string", "pattern": "^(?!DAGWARD_)[A-Za-z_][A-Za-z0-9_]*$"},
  "secrets": {"anyOf": [{"type": "null"}, {"$ref": "variable"}, {"type": "array", "items": {"$ref": "variable"}},
                        {"type": "object", "propertyNames": {"$ref": "variable"},
                         "additionalProperties": {"$ref": "variable"}}]},
  "base": {"type": "string", "pattern": "^[^/].*\\.[Yy][Aa]?[Mm][Ll]$"},
  "bases": {"anyOf": [{"$ref": "base"}, {"type": "array", "minItems": 1, "items": {"$ref": "base"}}]},
  "boolean": {"enum": [true, false, "true", "false", "yes", "no", "on", "off"]},
  "integer": {"type": ["integer", "string"], "minimum": -1000000, "maximum": 1000000, "pattern": "^-?[0-9]+$"},
  "count": {"type": ["integer", "string"], "minimum": 1, "maximum": 1000000, "pattern": "^0*[1-9][0-9]*$"},
  "count_or_zero": {"type": ["integer", "string"], "minimum": 0, "maximum": 1000000, "pattern": "^[0-9]+$"},
  "number": {"type": ["number", "string"], "pattern": "^ *[-+]?[0-9.]+([eE][-+]?[0-9]+)? *$"},
  "percent": {"type": "string", "pattern": "^ *[0-9.]+ *% *$"},
  "duration": {"type": "string", "pattern": "^ *([0-9.]+ *(ms|s|m|h|d) *)+$", "examples": ["90s", "1h30m", "7d"]},
  "size": {"type": "string", "pattern": "^ *[0-9.]+ *([KkMmGgTt][Ii]?)?[Bb] *$", "examples": ["512MiB", "2GB"]},
  "exit_code": {"type": ["integer", "string"], "minimum": 1, "maximum": 255, "pattern": "^[0-9]+$"},
  "exit_codes": {"anyOf": [{"type": "null"}, {"$ref": "exit_code"}, {"type": "array", "items": {"$ref": "exit_code"}}]},
  "env": {"type": ["object", "null"], "propertyNames": {"$ref": "variable"}, "additionalProperties": {"$ref": "text"}},
  "run": {"anyOf": [{"type": ["string", "number", "boolean"], "pattern": "^(?![\\s\\S]*\\$\\{\\{)\\s*\\S"},
                    {"type": "array", "minItems": 1, "items": {"$ref": "text"}}]},
  "pool": {"anyOf": [{"type": "null"}, {"$ref": "id"},
                     {"type": "object", "propertyNames": {"$ref": "id"}, "additionalProperties": {"$ref": "count"}}]},
  "name": {"pattern": "^[A-Za-z_][A-Za-z0-9_]*$"},
  "call_params": {"type": ["object", "null"], "propertyNames": {"$ref": "name"}, "additionalProperties": {"$ref": "text"}},
  "map_item": {"type": "object", "minProperties": 1, "propertyNames": {"$ref": "name"},
               "additionalProperties": {"$ref": "text"}},
  "axis": {"anyOf": [{"$ref": "text"}, {"type": "array", "items": {"anyOf": [{"$ref": "text"}, {"$ref": "map_item"}]}}]},
  "matrix": {"type": ["object", "null"], "propertyNames": {"$ref": "name"}, "additionalProperties": {"$ref": "axis"}},
  "params": {"type": ["object", "null"], "propertyNames": {"$ref": "name"},
             "additionalProperties": {"anyOf": [{"$ref": "text"}, {"$ref": "param"}]}},
  "cursor": {"anyOf": [{"type": "boolean"}, {"$ref": "cursor_keys"}]},
  "kubernetes": {"anyOf": [{"$ref": "boolean"}, {"$ref": "pod_keys"}]},
  "pod": {"type": ["object", "null"]},
  "cpu": {"type": ["number", "string"], "exclusiveMinimum": 0, "pattern": "^ *[0-9.]+m? *$"},
  "expect": {"type": ["object", "null"], "propertyNames": {"$ref": "id"}, "additionalProperties": {"$ref": "expectation"}},
  "tasks": {"type": "object", "minProperties": 1, "propertyNames": {"$ref": "id"}, "additionalProperties": {"$ref": "task"}}
})json";

std::string pointer_to(std::string_view shape) { return "#/definitions/" + std::string(shape); }

Json shapes() {
  bool names_shape = false;
  return Json::parse(kShapes, [&](int, Json::parse_event_t event, Json& parsed) {
    if (std::exchange(names_shape, event == Json::parse_event_t::key && parsed == "$ref"))
      parsed = pointer_to(parsed.get<std::string>());
    return true;
  });
}

template <class Target>
Json map_of(std::span<const Key<Target>> table) {
  Json map{{"type", {"object", "null"}}, {"additionalProperties", false}};
  // Draft 7 passes over whatever stands beside a `$ref`.
  for (const Key<Target>& key : table) {
    map["properties"][std::string(key.name)] = {{"description", key.help},
                                                {"allOf", Json::array({{{"$ref", pointer_to(key.shape)}}})}};
  }
  return map;
}

/// Returns the shape for a file that is merged with others, where any entry of a map may be null. It adds the shapes
/// that the result refers to. Lists are not merged, so their items keep their shapes.
Json partial(Json shape, Json& definitions) {  // NOLINT(misc-no-recursion): no shape refers to itself.
  if (shape.contains("$ref")) {
    const std::string name = shape["$ref"].get<std::string>().substr(pointer_to("").size());
    Json loosened = partial(definitions.at(name), definitions);
    if (loosened == definitions.at(name)) return shape;
    definitions["partial_" + name] = std::move(loosened);
    return {{"$ref", pointer_to("partial_" + name)}};
  }
  shape.erase("minProperties");
  std::vector<Json*> values;
  for (auto& [keyword, content] : shape.get_ref<Json::object_t&>()) {
    if (keyword == "additionalProperties" && content.is_object()) values.push_back(&content);
    if (keyword == "properties") {
      for (Json& each : content) values.push_back(&each);
    } else if (keyword == "anyOf" || keyword == "allOf") {
      for (Json& each : content) each = partial(each, definitions);
    }
  }
  for (Json* value : values) *value = {{"anyOf", Json::array({{{"type", "null"}}, partial(*value, definitions)})}};
  return shape;
}

}  // namespace

std::string json_schema() {
  Json definitions = shapes();
  definitions.update({{"alerts", map_of(alert_keys())},
                      {"param", map_of(param_keys())},
                      {"task", map_of(task_keys())},
                      {"cursor_keys", map_of(cursor_keys())},
                      {"pod_keys", map_of(pod_keys())},
                      {"expectation", map_of(expectation_keys())},
                      {"when", {{"enum", names_of(When{})}}},
                      {"leftovers", {{"enum", names_of(Leftovers{})}}},
                      {"catchup", {{"enum", names_of(Catchup{})}}},
                      {"order", {{"enum", names_of(CursorOrder{})}}}});
  Json schema = map_of(dag_keys());
  const Json whole{{"properties", schema["properties"]}};
  Json part = partial(whole, definitions);
  part["properties"]["extends"] = whole["properties"]["extends"];
  for (Json& property : schema["properties"]) property.erase("allOf");
  // A file without `tasks` can only be a base.
  schema.update({{"$schema", "http://json-schema.org/draft-07/schema#"},
                 {"title", "Dagward DAG file"},
                 {"type", "object"},
                 {"minProperties", 1},
                 {"patternProperties", {{"^x-", true}}},
                 {"if", {{"required", Json::array({"tasks"})}, {"not", {{"required", Json::array({"extends"})}}}}},
                 {"then", whole},
                 {"else", part},
                 {"definitions", definitions}});
  return json_text(schema, 2);
}

}  // namespace dagward::dagfile
